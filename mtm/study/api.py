"""`mtm.write_report`: the files of `experiment=own`, for a model that was fitted in Python."""

import hashlib
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.context import get_column, get_columns
from mtm.analysis.labels import update_topic_names
from mtm.corpus import Corpus
from mtm.corpus.python_input import add_columns
from mtm.errors import InputError
from mtm.evaluation.evaluators import Frames, get_vocabulary
from mtm.evaluation.frames import merge_frames
from mtm.evaluation.hyperparameters import collect_hyperparameters
from mtm.files import write_text
from mtm.inference.kernels.thread_pool import limit_blas_threads
from mtm.layout import OccupiedDirectoryError, OutputLayout, expand_home
from mtm.models.protocols import get_capabilities
from mtm.report.results import Fit, Results
from mtm.report.results_csv import write_results_csv
from mtm.serialization.optional import save_if_supported
from mtm.study.config import Stage, StudyConfig
from mtm.study.data import Study, build_study
from mtm.study.findings import compute_findings
from mtm.study.output import MODEL_FILE, StudyReport, parse_topic_names
from mtm.study.quality import evaluate_quality


def write_report(
    model: Any, corpus: Corpus, output_directory: str | os.PathLike[str], **settings: Any
) -> Path:
    """Write the report, tables, figures and saved model that `mtm experiment=own` writes.

    Args:
        model: A fitted topic model. It is not changed.
        corpus: The documents to describe. Its environment, id, cluster and time columns are used.
        output_directory: A directory without results, or one that this function filled for the
            same model, corpus, outcome and controls.
        **settings: `outcome` is the column on which each topic's effect is estimated, and
            `controls` are the columns to adjust for, by name or as values. `topic_names` maps
            topic indices to names, or lists the names in order. `merge_topics` and `hide_topics`
            are as in the model's methods. `cluster` replaces the corpus's:
            a column, or False to use no author column. `prevalence_formula` is the formula of
            `mtm.estimate_prevalence`, and `figure_formats` lists the figures' file types.

    Returns:
        The path of report.html.

    Raises:
        InputError: An argument is invalid, or another run's files would be overwritten.
    """
    if not isinstance(corpus, Corpus):
        raise InputError(f"corpus must be an mtm.Corpus; got {type(corpus).__name__}.")
    if isinstance(model, type) or not get_capabilities(model).has_topics:
        raise InputError(f"model must be a fitted topic model; got {model!r:.60}.")
    corpus, settings = _add_value_columns(corpus, settings)
    config = StudyConfig.from_settings(settings, [Stage.ANALYSIS, Stage.REGRESSION, Stage.REPORT])
    vocabulary = get_vocabulary(model, corpus)
    report = StudyReport(**config.get_settings(Stage.REPORT), tokenizer=vocabulary.tokenizer.split)
    study = build_study(corpus, config)
    topic_word = model.topic_word()
    if topic_word.shape[1] != len(vocabulary):
        raise InputError(
            f"model has {topic_word.shape[1]:,} words, and corpus has {len(vocabulary):,}. "
            "Pass the corpus that the model was fitted on."
        )
    topics = pd.DataFrame(topic_word.astype(np.float32), columns=list(vocabulary.words))
    update_topic_names([""] * len(topics), parse_topic_names(config.topic_names))  # validates them

    layout = OutputLayout(expand_home(output_directory))
    digest = _compute_report_digest(model, topics, study)
    _check_directory(layout, digest)
    with limit_blas_threads():  # as in a sweep, so that both give the same numbers
        evaluations = [evaluate_quality(model, study), compute_findings(model, study)]
    frames = merge_frames([*evaluations, collect_hyperparameters(model, {})])
    results = _build_results(model, frames)
    with layout.create_directory_lock(), tempfile.TemporaryDirectory() as directory:
        _check_directory(layout, digest)  # another process may have claimed it in the meantime
        write_text(layout.report_digest_file, digest)
        model_file = Path(directory, MODEL_FILE)
        save_if_supported(model, model_file)
        write_results_csv(results, results.cells.drop(columns="state"), layout.results_file)
        report.write(layout, [Fit("", frames, model_file, [topics], lambda: study)], results, {})
    return layout.page_file


def _add_value_columns(corpus: Corpus, settings: dict[str, Any]) -> tuple[Corpus, dict[str, Any]]:
    """Add an outcome and controls that are values to `corpus`, and name them in `settings`.

    A `cluster` moves from `settings` to `corpus`.
    """
    frame, settings = corpus.frame, dict(settings)

    def add_column(role: str, values: pd.Series) -> str:
        nonlocal frame
        frame, names = add_columns(frame, **{role: values.set_axis(frame.index)})
        return names[role]

    if pd.api.types.is_list_like(outcome := settings.get("outcome")):
        settings["outcome"] = add_column("outcome", get_column(corpus, outcome, len(corpus)))
    controls = settings.get("controls")
    is_name_list = isinstance(controls, list | tuple) and all(isinstance(c, str) for c in controls)
    if pd.api.types.is_list_like(controls) and not is_name_list:
        columns = get_columns(corpus, controls, len(corpus))
        settings["controls"] = [add_column("control", column) for column in columns]
    cluster = settings.pop("cluster", None)
    if cluster is False:
        corpus = replace(
            corpus, columns=replace(corpus.columns, cluster=None), detects_authors=False
        )
    elif cluster is not None:
        name = add_column("cluster", get_column(corpus, cluster, len(corpus)))
        corpus = replace(corpus, columns=replace(corpus.columns, cluster=name))
    return replace(corpus, frame=frame), settings


def _compute_report_digest(model: Any, topics: pd.DataFrame, study: Study) -> str:
    """Hash everything that the files depend on, except for the formula and the REPORT stage."""
    arguments = [
        type(model).__name__,
        study.is_training_data_of(model),
        study.digest(),
        study.corpus.columns,
        study.config.get_settings(Stage.ANALYSIS) | {"controls": study.config.control_columns},
        list(topics.columns),
    ]
    return hashlib.sha256(repr(arguments).encode() + topics.to_numpy().tobytes()).hexdigest()


def _check_directory(layout: OutputLayout, digest: str) -> None:
    if layout.root.is_file():
        raise InputError(f"output_directory must be a directory; {layout.root} is a file.")
    layout.check_links(StudyReport.output_names)
    if layout.plan_file.exists():
        raise OccupiedDirectoryError(layout.root, f"a sweep ({layout.plan_file.name})")
    existing = layout.list_existing_results(StudyReport.output_names)
    if not existing:
        return
    if not layout.report_digest_file.exists():
        raise OccupiedDirectoryError(layout.root, existing[0].name)
    if layout.report_digest_file.read_text("utf-8", "replace") != digest:
        raise OccupiedDirectoryError(layout.root, "the report of another model, corpus or outcome")


def _build_results(model: Any, frames: Frames) -> Results:
    """Label the scores with the same columns as a sweep's."""
    seed = getattr(model, "random_state", None)
    labels = {
        "experiment": "own",
        "source": "own",
        "cell": "",
        "model": type(model).__name__,
        "seed": seed if isinstance(seed, int) else "",
    }
    return Results(
        frames={"scores": frames["scores"].assign(**labels)},
        cells=pd.DataFrame([labels | {"state": "done"}]),
    )
