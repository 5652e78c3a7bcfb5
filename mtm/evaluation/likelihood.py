"""Held-out likelihood, computed in the same way for every model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mtm.corpus import Splits
from mtm.inference import mixture
from mtm.models.protocols import get_capabilities

# (observed counts, scored counts, observed share of the tokens) -> each document's log likelihood
# of its scored tokens.
type LikelihoodFunction = Callable[[sparse.csr_array, sparse.csr_array, float], np.ndarray]

TUNING_SAMPLE_SIZE = 1000  # documents


def compute_perplexity(log_likelihood: np.ndarray, scored: sparse.csr_array) -> float:
    """Return exp(-sum of `log_likelihood` / tokens in `scored`), or NaN if it has no tokens."""
    if not scored.nnz:
        return np.nan
    return float(np.exp(-log_likelihood.sum() / scored.sum()))


def build_likelihood_function(
    model: Any, environment: Any, validation: sparse.csr_array
) -> LikelihoodFunction | None:
    """Return the likelihood function of `model` in `environment`, or None if it has none.

    A mixture is scored by the shared fold-in, with its smoothing tuned on the `validation` counts.
    """
    capabilities = get_capabilities(model)
    if not capabilities.has_likelihood:
        return None
    if capabilities.log_likelihood is not None:
        return partial(capabilities.log_likelihood, environment=environment)
    topic_word = model.topic_word(environment)
    alpha = tune_smoothing(topic_word, validation)
    return lambda observed, scored, _: mixture.score_completion(topic_word, observed, scored, alpha)


def select_tuning_counts(splits: Splits) -> sparse.csr_array:
    """Return the validation counts of `splits`, or a sample of training counts if it has none."""
    if len(splits.validation):
        return splits.validation.counts
    return splits.train.counts[:: max(1, len(splits.train) // TUNING_SAMPLE_SIZE)]


def tune_smoothing(topic_word: np.ndarray, validation: sparse.csr_array) -> float:
    """Return the fold-in alpha at which `topic_word` best completes the `validation` counts."""
    observed, scored = mixture.split_document_tokens(validation)
    return mixture.select_smoothing(
        lambda alpha: mixture.score_completion(topic_word, observed, scored, alpha)
    )


def estimate_unigram(counts: sparse.csr_array) -> np.ndarray:
    """Return each word's probability in `counts`, with add-one smoothing."""
    word_counts = counts.sum(axis=0) + 1.0
    return word_counts / word_counts.sum()
