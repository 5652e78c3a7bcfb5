"""Minka's (2000) fixed-point updates of the Dirichlet priors, and the score of an iteration."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from mtm.inference.documents import Documents
from mtm.inference.gibbs.backends.protocol import SufficientStatistics

INITIAL_ALPHA = 0.1
ETA_BOUNDS = (0.01, 10)


class LengthHistogram(NamedTuple):
    """The number of documents of each group and length that occurs."""

    group: np.ndarray
    length: np.ndarray
    n_documents: np.ndarray


def count_lengths(documents: Documents) -> LengthHistogram:
    """Return the histogram of `documents`, which is all that the updates need of them."""
    stride = documents.lengths.max() + 1
    keys, n_documents = np.unique(documents.group * stride + documents.lengths, return_counts=True)
    return LengthHistogram(*np.divmod(keys, stride), n_documents)


def update_alpha(
    alpha: np.ndarray, statistics: SufficientStatistics, histogram: LengthHistogram
) -> np.ndarray:
    """Return the next groups x topics `alpha`, from an iteration's `statistics`.

        alpha_k <- alpha_statistic_k / sum_d (digamma(sum(alpha) + n_d) - digamma(sum(alpha)))

    The lengths n_d come from `histogram`. Each group is shrunk towards the estimate of the whole
    corpus, with a weight of one token per topic, which stabilises small groups.
    """
    group, length, n_documents = histogram
    concentration = alpha.sum(axis=1, dtype=float)[group]
    terms = n_documents * (digamma(concentration + length) - digamma(concentration))
    numerator, denominator = np.asarray(statistics.alpha_statistic), np.bincount(group, terms)
    pooled = (numerator.sum(axis=0) + 1) / (denominator.sum() + 1 / INITIAL_ALPHA)
    weight = 1 / pooled.mean()
    return ((numerator + weight * pooled) / (denominator[:, None] + weight)).astype(np.float32)


def update_eta(eta: float, statistics: SufficientStatistics) -> float:
    """Return the next `eta`, by a leave-one-out step on the counts of `statistics`.

    eta <- eta * f(word_topic, eta) / f(topic sizes, eta * words), f(n, a) = sum n a / (n - 1 + a)
    """

    def sum_prior_tokens(counts: np.ndarray, prior: float) -> float:
        return float((counts / (np.maximum(counts - 1, 0) + prior)).sum(dtype=float) * prior)

    word_topic, topic_sizes = statistics.word_topic, statistics.topic_sizes.sum(axis=0)
    ratio = sum_prior_tokens(word_topic, eta) / sum_prior_tokens(topic_sizes, eta * len(word_topic))
    return float(np.clip(eta * ratio, *ETA_BOUNDS))


def compute_log_probability(
    alpha: np.ndarray, statistics: SufficientStatistics, histogram: LengthHistogram
) -> float:
    """Return the mean leave-one-out log probability per token, up to a constant.

    It is the log weight in `statistics`, less log(n_d - 1 + sum(`alpha`)) for each token of a
    document of length n_d in `histogram`.
    """
    group, length, n_documents = histogram
    concentration, n_tokens = alpha.sum(axis=1, dtype=float)[group], n_documents * length
    log_normalizer = n_tokens @ np.log(length - 1 + concentration)
    return float((statistics.log_weight - log_normalizer) / n_tokens.sum())
