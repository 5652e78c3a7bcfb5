"""Evaluators of the scores on which settings may be chosen. None reads a test document."""

from typing import Any

import numpy as np
import pandas as pd

from mtm.corpus import Splits
from mtm.evaluation.evaluators import VALIDATION_SPLIT, Frames, build_score_rows
from mtm.evaluation.likelihood import build_likelihood_function, compute_perplexity
from mtm.evaluation.prediction import cross_validate
from mtm.inference.mixture import split_document_tokens
from mtm.models.protocols import get_capabilities


def evaluate_validation(model: Any, splits: Splits) -> Frames:
    """Compute the completion perplexity of `model` on `splits.validation`, if it has documents.

    With gamma="none" the global topics score every document. With gamma="own" each document gets
    its environment's gamma, or the global topics if the model has none for it.
    """
    capabilities, validation = get_capabilities(model), splits.validation
    if not (capabilities.has_topics and capabilities.has_likelihood and len(validation)):
        return {}
    observed, scored = split_document_tokens(validation.counts)

    def score_rows(environment: Any, rows: np.ndarray) -> np.ndarray:
        likelihood = build_likelihood_function(model, environment, validation.counts)
        assert likelihood is not None
        return likelihood(observed[rows], scored[rows], 0.5)

    log_likelihood = score_rows(None, np.arange(len(validation)))
    perplexities = {"none": compute_perplexity(log_likelihood, scored)}
    labels = validation.environment
    if labels.shape[1] == 1:  # with more columns, a document has several of the model's gammas
        for environment in capabilities.environments:
            if len(rows := np.flatnonzero(labels.iloc[:, 0] == environment)):
                log_likelihood[rows] = score_rows(environment, rows)
        perplexities["own"] = compute_perplexity(log_likelihood, scored)
    columns = {"gamma": list(perplexities), "value": list(perplexities.values())}
    keys = {"split": VALIDATION_SPLIT, "metric": "perplexity", "reason": "too few known words"}
    return {"scores": pd.DataFrame(keys | columns)}


def evaluate_cross_validation(model: Any, splits: Splits) -> Frames:
    """Refit `model` on each of `splits.folds`, and return its mean score. Higher is better."""
    if not splits.folds:
        return {}
    values = {"cross_validation_score": cross_validate(model, splits)}
    return {"scores": pd.DataFrame(build_score_rows(values, split=VALIDATION_SPLIT))}
