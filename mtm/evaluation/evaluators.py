"""The evaluator interface, and the helpers that evaluators share.

An evaluator is a function of a fitted `model` and the `splits` that returns named frames. It
returns no frames if the model lacks the capability that it measures.

The frame `scores` goes into results.csv. It has the columns `metric` and `value`, and key columns
such as `split` and `gamma`. An undefined score is NaN, and the column `reason` explains it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mtm.corpus import Corpus, Vocabulary
from mtm.models.protocols import get_capabilities

type Frames = dict[str, pd.DataFrame]

VALIDATION_SPLIT = "validation"  # its scores are for choosing settings, and are in no test table


def build_score_rows(values: Mapping[str, Any], **columns: Any) -> list[dict[str, Any]]:
    """Return a row of `scores` for each metric in `values`, with `columns` repeated in each."""
    return [columns | {"metric": metric, "value": value} for metric, value in values.items()]


def get_gamma_options(model: Any) -> dict[str, Any]:
    """Map each value of the `gamma` column to the environment to pass to `model.topic_word`.

    "none" selects the global topics, so an environment with that name is quoted.
    """
    environments = get_capabilities(model).environments
    return {"none": None} | {
        '"none"' if environment == "none" else str(environment): environment
        for environment in environments
    }


def get_deviations(model: Any) -> dict[str, np.ndarray]:
    """Map each environment's value in the `gamma` column to its slice of `model.gamma_`."""
    if not get_capabilities(model).has_deviations:
        return {}
    names = list(get_gamma_options(model))[1:]
    return dict(zip(names, model.gamma_, strict=False))


def get_vocabulary(model: Any, train: Corpus) -> Vocabulary:
    """Return the vocabulary of `model`, or that of `train` if the model stores none.

    The two differ when the model was loaded from a file.
    """
    return get_capabilities(model).vocabulary or train.vocabulary


def format_environments(corpus: Corpus) -> np.ndarray:
    """Return the environment of each document in `corpus` as one string."""
    return np.array(
        [" ".join(map(str, row)) for row in corpus.environment.to_numpy()], dtype=object
    )


def encode_clusters(corpus: Corpus) -> np.ndarray:
    """Return an integer for each document's cluster. Without clusters, each document is one."""
    if not corpus.columns.cluster:
        return np.arange(len(corpus))
    return pd.factorize(corpus.frame[corpus.columns.cluster], use_na_sentinel=False)[0]
