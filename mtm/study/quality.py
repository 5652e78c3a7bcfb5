"""Scores for choosing the number of topics, when the fit may have used every document."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mtm.errors import InputError
from mtm.evaluation.evaluators import Frames, build_score_rows
from mtm.evaluation.topic_count import (
    score_held_out,
    score_top_words,
    split_for_selection,
    supports_held_out_scores,
)
from mtm.models.protocols import get_capabilities
from mtm.models.seed_words import SeedWordWarning
from mtm.study.data import Study


def evaluate_quality(model: Any, study: Study) -> Frames:
    """Return the scores of `mtm.select_topic_count` for `model` on `study`."""
    if not get_capabilities(model).has_topics:
        raise InputError(f"A study requires a topic model; got {type(model).__name__}.")
    try:
        scores, reason = _score_held_out_documents(model, study), "not a consensus fit"
    except InputError as error:
        scores, reason = {"perplexity": np.nan}, str(error).removesuffix(".")
    rows = [
        *build_score_rows(scores, split="held_out", gamma="own", reason=reason),
        *build_score_rows(score_top_words(model, study.train), reason="only one word"),
    ]
    return {"scores": pd.DataFrame(rows)}


def _score_held_out_documents(model: Any, study: Study) -> dict[str, float]:
    """If the study holds out no documents, fit a clone of the model on a subset and score that."""
    if not supports_held_out_scores(model):
        raise InputError("the model has no likelihood")
    if not study.is_training_data_of(model):
        raise InputError("a model that was fitted earlier may have seen these documents")
    if "held_out" in study.tests:
        return score_held_out(model, study.train, study.tests["held_out"])
    train, held_out = split_for_selection(study.train)
    with warnings.catch_warnings(action="ignore", category=SeedWordWarning):  # as the fit warned
        return score_held_out(clone(model).fit(train), train, held_out)
