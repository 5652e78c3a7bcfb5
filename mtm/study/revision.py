"""Findings that are computed again from a stored fit, for another formula or for edited topics.

They are stored beside the fit, so `mtm gather` reads them, and evaluates no formula.
"""

import shutil
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mtm.errors import InputError
from mtm.files import write_atomically
from mtm.inference.kernels.thread_pool import limit_blas_threads
from mtm.report.results import Fit
from mtm.study.data import Study
from mtm.study.findings import compute_findings
from mtm.study.regression import REGRESSION_FRAMES

EDITED_MODEL_FILE = "model.mtm"
TOPICS_FILE = "topics.npy"


def has_other_formula(fit: Fit, study: Study) -> bool:
    """Return True if the findings of `fit` are not for the formula of `study` and its columns."""
    stored_digest = fit.frames["facts"].iloc[0].get("formula_digest", "")
    return "prevalence" in fit.frames and stored_digest != study.compute_formula_digest()


def write_revision(fit: Fit, study: Study, model: Any, is_edited: bool) -> None:
    """Store the findings on `study` of `model`, which is that of `fit` unless it `is_edited`."""
    if not fit.frames["facts"].is_loaded[0]:
        model.vocabulary_ = study.train.vocabulary  # see `Study.is_training_data_of`
    with limit_blas_threads():
        frames = compute_findings(model, study)
    with write_atomically(fit.revision_directory) as directory:
        directory.mkdir()
        for name, frame in frames.items():
            frame.to_parquet(directory / f"{name}.parquet", index=False)
        if is_edited:
            model.save(directory / EDITED_MODEL_FILE)
            np.save(directory / TOPICS_FILE, model.topic_word().astype(np.float32))


def remove_revision(fit: Fit) -> None:
    """Remove what `write_revision` stored for `fit`, if anything."""
    shutil.rmtree(fit.revision_directory, ignore_errors=True)


def apply_revision(fit: Fit) -> Fit:
    """Return `fit` with its stored revision, if it has one.

    The scores stay those of the fit, because a held-out score would require fitting again.
    """
    directory = fit.revision_directory
    if not directory.is_dir():
        return fit
    try:
        frames = {file.stem: pd.read_parquet(file) for file in directory.glob("*.parquet")}
        kept = {name: each for name, each in fit.frames.items() if name not in REGRESSION_FRAMES}
        fit = replace(fit, frames=kept | frames)
        if not (directory / EDITED_MODEL_FILE).exists():
            return fit
        topic_word = np.load(directory / TOPICS_FILE, allow_pickle=False)
        topics = pd.DataFrame(topic_word, columns=fit.topics[0].columns)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{directory} is damaged: {error}. Rerun the sweep's command, which refits nothing."
        ) from error
    return replace(fit, model_file=directory / EDITED_MODEL_FILE, topics=[topics, *fit.topics[1:]])
