"""The solver for sparse additive deviations in a softmax.

Given its normalizer, a softmax is a set of Poisson rates, and a deviation is a factor on a rate:

    count[level, word, topic] ~ Poisson(exposure * rate[word, topic] * shift * gamma)

A level is one label of an environment column. All arrays are float32.
"""

from typing import Any, NamedTuple

import numpy as np

from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.simd import (
    RowWidth,
    fill_row,
    get_row_width,
    load_row,
    store_row,
    sum_row,
)
from mtm.inference.kernels.thread_pool import ThreadPool

# The chi-square statistic above which a factor is shrunk less than its prior would shrink it.
SHIFT_THRESHOLD = 4.0
GAMMA_THRESHOLD = 2.0
# The shift's estimate allows for this variance between topics, so that the gamma of a word's
# main topic is not mistaken for a shift.
TOPIC_OVERDISPERSION = 0.6
WORDS_PER_TASK = 512  # fixed, so that sums do not depend on the thread count
_ONE, _EPSILON = np.float32(1), np.float32(1e-12)


class Deviations(NamedTuple):
    """Factors on the rates, and the variances of their priors: near 0 if few words deviate."""

    shift: np.ndarray  # levels x words
    gamma: np.ndarray  # levels x words x topics
    variances: np.ndarray  # of the shifts and of the gammas


class PoissonData(NamedTuple):
    """Observed counts and their exposures, as two arrays of the same shape."""

    counts: np.ndarray
    exposure: np.ndarray


class _Options(NamedTuple):
    rate_prior: np.float32  # pseudo-count and pseudo-exposure that pull each rate towards 1
    with_gamma: bool


def solve_deviations(
    deviations: Deviations,
    data: PoissonData,
    thread_pool: ThreadPool,
    with_gamma: bool = True,
    known_rates: bool = False,
) -> PoissonData:
    """Update the factors and their variances by one step, in place.

    Args:
        deviations: The levels of one environment column.
        data: Levels x words x topics.
        thread_pool: Runs blocks of words in parallel.
        with_gamma: If False, only the shifts are updated.
        known_rates: Whether the exposure includes the rates. Otherwise they are estimated from
            all levels pooled, so that the size-weighted mean of the factors is 1.

    Returns:
        Words x topics: the counts, and the exposure times the factors, summed over the levels.
    """
    _, n_words, n_topics = data.counts.shape
    pooled = PoissonData(*(np.empty((n_words, n_topics), np.float32) for _ in range(2)))
    starts = range(0, n_words, WORDS_PER_TASK)
    newton_terms = np.zeros((len(starts), 2, 2))
    options = _Options(np.float32(1e12) if known_rates else _EPSILON, with_gamma)
    width = get_row_width(n_topics)

    def solve_block(start: int) -> None:
        block_terms = newton_terms[start // WORDS_PER_TASK]
        _solve_words(start, data, options, deviations, pooled, block_terms, width)

    thread_pool.run_each(solve_block, starts)
    score, information = newton_terms.sum(axis=0).T
    deviations.variances[:] = np.maximum(deviations.variances + score / (information + 1), 0)
    return pooled


@compile_kernel
def _shrink_factor(
    observed: Any, expected: Any, noise: Any, freedom: Any, variance: float, threshold: float
) -> Any:
    """Return a factor between 1 and `observed` / `expected`, for scalars or rows.

    The factor moves from 1 by the larger of two fractions: the posterior's under a Gamma prior
    with `variance`, and 1 - `threshold` / chi-square. `noise` is the variance of `observed`.
    `freedom` is the share of the pooled rate that the other levels determine.

    The factor's score and information for a Newton step on `variance` are returned too. There a
    squared standard score is capped at 2, so that outliers cannot inflate the variance. Under a
    Normal distribution the capped square has mean 0.742.
    """
    residual, sensitivity, noise = observed - expected, expected * freedom, noise * freedom
    signal = sensitivity * sensitivity
    total_variance = noise + signal * variance + _EPSILON
    thresholded = _ONE - (noise + _ONE) * threshold / (residual * residual + _EPSILON)
    fraction = max(signal * variance / total_variance, thresholded)
    factor = _ONE + fraction * residual / (expected + _EPSILON)
    is_informative = min(max(signal / (noise + np.float32(1e-3)) - np.float32(3), _EPSILON), _ONE)
    weight = is_informative * signal / total_variance + np.float32(1e-6)
    capped_square = min(residual * residual / total_variance, np.float32(2))
    excess = (capped_square - np.float32(0.742)) * np.float32(2)
    return max(factor, np.float32(1e-3)), weight * excess, weight * weight


@compile_kernel
def _solve_words(
    start: int,
    data: PoissonData,
    options: _Options,
    deviations: Deviations,
    pooled: PoissonData,
    newton_terms: np.ndarray,
    width: RowWidth,
) -> None:
    """Update a block of words. `newton_terms` is (shift, gamma) x (score, information)."""
    counts, exposure = data
    shift, gamma, variances = deviations
    rate_prior, with_gamma = options
    n_levels, n_words = shift.shape
    zero = gamma_score = gamma_information = fill_row(0, width)
    overdispersion = np.float32(TOPIC_OVERDISPERSION if with_gamma else 0)
    for word in range(start, min(start + WORDS_PER_TASK, n_words)):
        # The word's rates, pooled over the levels under the previous shifts.
        pooled_counts = unshifted = pooled_exposure = zero
        for level in range(n_levels):
            level_exposure = load_row(exposure, (level, word), width)
            pooled_counts = pooled_counts + load_row(counts, (level, word), width)
            unshifted = unshifted + level_exposure
            pooled_exposure = pooled_exposure + level_exposure * shift[level, word]
        rate = (pooled_counts + rate_prior) / (pooled_exposure + rate_prior)
        word_count = sum_row(pooled_counts) + rate_prior
        rate = rate * (word_count / (sum_row(unshifted * rate) + rate_prior))

        pooled_exposure = zero
        for level in range(n_levels):
            level_exposure = load_row(exposure, (level, word), width)
            expected = level_exposure * rate
            weight = _ONE / (expected * overdispersion + _ONE)
            shift[level, word], score, information = _shrink_factor(
                sum_row(weight * load_row(counts, (level, word), width)),
                sum_row(weight * expected),
                sum_row(weight * weight * expected),
                max(_ONE - sum_row(expected) / word_count, _EPSILON),
                variances[0],
                np.float32(SHIFT_THRESHOLD),
            )
            newton_terms[0, 0] += score
            newton_terms[0, 1] += information
            pooled_exposure = pooled_exposure + level_exposure * shift[level, word]

        if with_gamma:
            inverse_exposure, pooled_exposure = _ONE / (pooled_exposure + rate_prior), zero
            for level in range(n_levels):
                level_exposure = load_row(exposure, (level, word), width) * shift[level, word]
                expected = level_exposure * inverse_exposure * (pooled_counts + rate_prior)
                factor, scores, informations = _shrink_factor(
                    load_row(counts, (level, word), width),
                    expected,
                    expected,
                    max(_ONE - level_exposure * inverse_exposure, _EPSILON),
                    variances[1],
                    np.float32(GAMMA_THRESHOLD),
                )
                store_row(gamma, (level, word), factor)
                gamma_score = gamma_score + scores
                gamma_information = gamma_information + informations
                pooled_exposure = pooled_exposure + level_exposure * factor
        store_row(pooled.counts, word, pooled_counts)
        store_row(pooled.exposure, word, pooled_exposure)
    newton_terms[1, 0], newton_terms[1, 1] = sum_row(gamma_score), sum_row(gamma_information)
