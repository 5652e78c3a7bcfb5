"""SAGE's deviations: facets that add in a softmax, each entry under a Normal-Jeffreys prior.

    log p(word | source) = background[word] + sum over facets of eta[its level, word] - log Z

A source is one word distribution: a class, or a topic in one group. As in `deviation_solver`, its
counts are Poisson given Z, and a deviation is a factor computed from an observed and an expected
count.
"""

import math
from typing import NamedTuple

import numpy as np

from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.thread_pool import ThreadPool

SMOOTHING = 0.01
# After these iterations a deviation of 0 stays 0, as in EM. Otherwise some would oscillate.
UNCONSTRAINED_ITERATIONS = 5
TOLERANCE = 1e-5  # of an iteration's steps, in chi-square per token
MAX_ITERATIONS = 500
WORDS_PER_TASK = 512  # fixed, so that sums do not depend on the thread count
ENTRIES_PER_THREAD = 50_000


class _Facets(NamedTuple):
    levels: np.ndarray  # facets x sources: columns of the factors
    starts: np.ndarray  # each facet's first column, then the number of columns


class _WordBlock(NamedTuple):
    counts: np.ndarray  # words x sources
    background: np.ndarray  # words
    factors: np.ndarray  # words x levels: exp(eta)


class _Exposure(NamedTuple):
    by_source: np.ndarray
    # Smoothing acts as one more source, which has no deviations and this count of every word.
    smoothing_count: float
    smoothing_exposure: float


class JeffreysSolver:
    """Maximises the log likelihood minus log|eta| for each non-zero eta, by coordinate ascent.

    The background starts at the geometric mean of the sources' rates, if that is below their
    pooled rate. A word specific to a few sources then deviates in those, and not in the others.

    Args:
        levels: Facets x sources: each source's level, numbered from 0 in each facet.
        counts: Sources x words, for the initial background.
        smoothing: The pseudo-count of each word in the background.
    """

    def __init__(
        self, levels: np.ndarray, counts: np.ndarray, smoothing: float = SMOOTHING
    ) -> None:
        starts = np.append(0, np.cumsum(levels.max(axis=1) + 1))
        # Unsigned, so that numba omits its check for negative indices.
        self._facets = _Facets((levels + starts[:-1, None]).astype(np.uint32), starts)
        sizes = counts.sum(axis=1) + SMOOTHING
        log_rates = np.log(counts + SMOOTHING) - np.log(sizes)[:, None]
        pooled_rates = (counts.sum(axis=0) + smoothing) / sizes.sum()
        self._background = np.minimum(np.exp(sizes @ log_rates / sizes.sum()), pooled_rates)
        self._factors = np.ones((counts.shape[1], starts[-1]))
        self._normalizers, self._smoothing = np.ones(len(counts)), float(smoothing)

    def fit(self, counts: np.ndarray, tolerance: float = TOLERANCE) -> None:
        """Iterate on sources x words `counts` until the steps fall below `tolerance`.

        A later call continues from this solution.
        """
        by_word, sizes = np.ascontiguousarray(counts.T, float), counts.sum(axis=1) + 1e-9
        with ThreadPool(max_threads=counts.size // ENTRIES_PER_THREAD) as thread_pool:
            for iteration in range(MAX_ITERATIONS):
                update_zeros = iteration < UNCONSTRAINED_ITERATIONS
                step_size = self._run_iteration(by_word, sizes, update_zeros, thread_pool)
                if not update_zeros and step_size < tolerance * sizes.sum():
                    return

    @property
    def background(self) -> np.ndarray:
        """Each word's log probability in a source without deviations."""
        return np.log(self._background / self._background.sum())

    @property
    def deviations(self) -> list[np.ndarray]:
        """Each facet's levels x words eta."""
        return np.split(np.log(self._factors.T, order="C"), self._facets.starts[1:-1])

    def compute_probabilities(self) -> np.ndarray:
        """Return the sources x words probabilities."""
        factors = math.prod(self._factors.T[levels] for levels in self._facets.levels)
        rates = self._background * factors
        return rates / rates.sum(axis=1, keepdims=True)

    def _run_iteration(
        self, by_word: np.ndarray, sizes: np.ndarray, update_zeros: bool, thread_pool: ThreadPool
    ) -> float:
        exposure = _Exposure(
            by_source=sizes / self._normalizers,
            smoothing_count=self._smoothing,
            smoothing_exposure=self._smoothing * len(by_word) / self._background.sum(),
        )
        n_blocks = math.ceil(len(by_word) / WORDS_PER_TASK)
        totals, step_sizes = np.zeros((n_blocks, len(sizes))), np.zeros(n_blocks)

        def update_block(index: int) -> None:
            words = slice(index * WORDS_PER_TASK, (index + 1) * WORDS_PER_TASK)
            block = _WordBlock(by_word[words], self._background[words], self._factors[words])
            step_sizes[index] = _update_words(
                block, self._facets, exposure, update_zeros, totals[index]
            )

        thread_pool.run_each(update_block, range(n_blocks))
        self._normalizers = totals.sum(axis=0) / exposure.by_source
        return step_sizes.sum()


@compile_kernel
def solve_factor(observed: float, expected: float) -> float:
    """Return exp(eta), where `observed` - `expected` exp(eta) = 1 / eta, or 1 without a root.

    That sets the slides' gradient to 0, since <1 / tau> = 1 / eta^2. The outer of the two roots is
    the maximum. Newton steps on the log of the equation approach it from outside, or overshoot
    both roots if there are none.
    """
    residual, inverse_expected = observed - expected, 1 / max(expected, 1e-30)
    if residual * residual <= 2 * min(observed, expected):  # too small for a root to exist
        return 1.0
    start = observed + 0.02 if residual < 0 else observed  # avoids log(0)
    eta, step = math.log(start * inverse_expected), 1.0
    for _ in range(100):
        curvature = eta * (observed * eta - 1)
        if eta * residual <= 0 or curvature <= 1:
            break
        factor = (observed - 1 / eta) * inverse_expected
        if abs(step) < 1e-3:
            return factor
        step = (eta - math.log(factor)) * curvature / (curvature - 1)
        eta -= step
    return 1.0


@compile_kernel
def _update_words(
    block: _WordBlock, facets: _Facets, exposure: _Exposure, update_zeros: bool, totals: np.ndarray
) -> float:
    """Update each word's facets in turn and then its background. Return the steps' chi-square.

    Each source's expected count is added to `totals`.
    """
    counts, background, all_factors = block
    levels, starts = facets
    n_facets, n_sources = levels.shape
    rates, step_size = np.empty(n_sources), 0.0
    observed, expected, ratio = np.empty(starts[-1]), np.empty(starts[-1]), np.empty(starts[-1])
    is_active = np.empty(n_facets, np.bool_)  # most words have no deviation in most facets
    for word in range(len(counts)):
        factors = all_factors[word]
        for source in range(n_sources):
            rates[source] = exposure.by_source[source] * background[word]
        for facet in range(n_facets):
            facet_factors = factors[starts[facet] : starts[facet + 1]]
            is_active[facet] = update_zeros or _has_deviation(facet_factors)
            if is_active[facet]:
                for source in range(n_sources):
                    rates[source] *= factors[levels[facet, source]]

        for facet in range(n_facets):
            if not is_active[facet]:
                continue
            for level in range(starts[facet], starts[facet + 1]):
                observed[level], expected[level], ratio[level] = 0, 0, 1
            for source in range(n_sources):
                observed[levels[facet, source]] += counts[word, source]
                expected[levels[facet, source]] += rates[source]
            for level in range(starts[facet], starts[facet + 1]):
                previous = factors[level]
                if update_zeros or previous != 1:
                    factors[level] = solve_factor(observed[level], expected[level] / previous)
                    ratio[level] = factors[level] / previous
                    step_size += expected[level] * (ratio[level] - 1) ** 2
            for source in range(n_sources):
                rates[source] *= ratio[levels[facet, source]]

        for facet in range(n_facets):
            background[word] *= _extract_common_factor(factors[starts[facet] : starts[facet + 1]])
        expected_total = rates.sum() + exposure.smoothing_exposure * background[word]
        scale = (counts[word].sum() + exposure.smoothing_count) / expected_total
        background[word] *= scale
        for source in range(n_sources):
            totals[source] += rates[source] * scale
    return step_size


@compile_kernel
def _has_deviation(factors: np.ndarray) -> bool:
    found = False
    for level in range(len(factors)):  # without an early exit, so that it vectorises
        found |= factors[level] != 1
    return found


@compile_kernel
def _extract_common_factor(factors: np.ndarray) -> float:
    """If every level deviates, divide `factors` by their median and return it. Otherwise return 1.

    Moving it to the background leaves the likelihood unchanged and makes one more eta zero.
    Coordinate steps would approach that slowly, and would stop at a symmetric saddle point.
    """
    for factor in factors:
        if factor == 1:
            return 1.0
    median = np.sort(factors)[(len(factors) - 1) // 2]
    for level in range(len(factors)):
        factors[level] /= median
    return median
