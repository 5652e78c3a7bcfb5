"""The Gibbs fit's word distributions, and their update from a backend's counts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtm.inference.deviation_solver import (
    WORDS_PER_TASK,
    Deviations,
    PoissonData,
    solve_deviations,
)
from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.simd import RowWidth, fill_row, get_row_width, load_row, store_row
from mtm.inference.kernels.thread_pool import ThreadPool


@dataclass(frozen=True)
class WordModel:
    """p(word | topic, group) = rates * (shift * gamma of the group's levels) / normalizers."""

    levels: np.ndarray  # groups x environment columns
    shift: np.ndarray  # levels x words
    gamma: np.ndarray  # levels x words x topics
    variances: np.ndarray  # environment columns x 2: of the priors on shift and on gamma
    rates: np.ndarray  # words x topics
    inverse_exposure: np.ndarray  # words x topics: rates / (count + eta)
    normalizers: np.ndarray  # groups x topics

    def compute_topic_word(self, group: int) -> np.ndarray:
        """Return the topics x words probabilities of `group`."""
        levels = self.levels[group]
        factors = (self.gamma[levels] * self.shift[levels, :, None]).prod(axis=0)
        return (self.rates * factors / self.normalizers[group]).T

    def compute_shared_topics(self, word_topic: np.ndarray) -> np.ndarray:
        """Return the topics x words probabilities that the counts `word_topic` imply."""
        rates = word_topic * self.inverse_exposure
        return (rates / rates.sum(axis=0)).T


class _GroupFactors(NamedTuple):
    levels: np.ndarray
    shift: np.ndarray
    gamma: np.ndarray


def initialize_word_model(
    levels: np.ndarray, shift: np.ndarray, variances: np.ndarray, n_topics: int
) -> WordModel:
    """Return a model of `n_topics` with `levels`, `shift` and `variances`, and 1 elsewhere."""
    ones = np.ones((shift.shape[1], n_topics), np.float32)
    return WordModel(
        levels=levels,
        shift=shift,
        gamma=np.ones((*shift.shape, n_topics), np.float32),
        variances=variances,
        rates=ones,
        inverse_exposure=ones,
        normalizers=np.ones((len(levels), n_topics), np.float32),
    )


def update_word_model(
    model: WordModel,
    level_counts: np.ndarray,
    topic_sizes: np.ndarray,
    eta: float,
    thread_pool: ThreadPool,
    with_gamma: bool = True,
) -> WordModel:
    """Return the model after one solver step on each environment column in turn.

    Args:
        model: The current estimates, which are not modified.
        level_counts: Levels x words x topics token counts.
        topic_sizes: Groups x topics token counts.
        eta: The pseudo-count added to each word of each topic.
        thread_pool: Runs blocks of words in parallel.
        with_gamma: If False, gamma is left as it is.
    """
    gamma = model.gamma.copy() if with_gamma else model.gamma
    factors = _GroupFactors(model.levels, model.shift.copy(), gamma)
    variances = model.variances.copy()
    group_exposure = (topic_sizes + 1e-3) / model.normalizers
    for column, levels in enumerate(model.levels.T):
        rows = slice(levels.min(), levels.max() + 1)
        exposure = _compute_exposure(factors, column, group_exposure, thread_pool)
        pooled = solve_deviations(
            Deviations(factors.shift[rows], factors.gamma[rows], variances[column]),
            PoissonData(level_counts[rows], exposure),
            thread_pool,
            with_gamma,
        )
    inverse_exposure = 1 / (pooled.exposure + eta * len(model.rates))
    rates = (pooled.counts + eta) * inverse_exposure
    normalizers = _compute_normalizers(factors, rates, thread_pool)
    return WordModel(*factors, variances, rates, inverse_exposure, normalizers)


def _compute_exposure(
    factors: _GroupFactors, column: int, group_exposure: np.ndarray, thread_pool: ThreadPool
) -> np.ndarray:
    """For each level of `column`, sum its groups' exposure times the other columns' factors."""
    _, n_words, n_topics = factors.gamma.shape
    levels = factors.levels[:, column]
    exposure = np.zeros((np.ptp(levels) + 1, n_words, n_topics), np.float32)
    rows, width = levels - levels.min(), get_row_width(n_topics)
    thread_pool.run_each(
        lambda start: _add_exposure(start, factors, column, group_exposure, rows, exposure, width),
        range(0, n_words, WORDS_PER_TASK),
    )
    return exposure


def _compute_normalizers(
    factors: _GroupFactors, rates: np.ndarray, thread_pool: ThreadPool
) -> np.ndarray:
    """For each group, sum the rates times the group's factors over the words."""
    n_words, n_topics = rates.shape
    starts, width = range(0, n_words, WORDS_PER_TASK), get_row_width(n_topics)
    sums = np.empty((len(starts), len(factors.levels), n_topics), np.float32)
    thread_pool.run_each(
        lambda start: _sum_rates(start, factors, rates, sums[start // WORDS_PER_TASK], width),
        starts,
    )
    return sums.sum(axis=0)


@compile_kernel
def _add_exposure(
    start: int,
    factors: _GroupFactors,
    column: int,
    group_exposure: np.ndarray,
    rows: np.ndarray,
    exposure: np.ndarray,
    width: RowWidth,
) -> None:
    levels, shift, gamma = factors
    for word in range(start, min(start + WORDS_PER_TASK, shift.shape[1])):
        for group in range(len(levels)):
            value = load_row(group_exposure, group, width)
            for other_column in range(levels.shape[1]):
                if other_column != column:
                    index = levels[group, other_column], word
                    value = value * load_row(gamma, index, width) * shift[index]
            index = rows[group], word
            store_row(exposure, index, load_row(exposure, index, width) + value)


@compile_kernel
def _sum_rates(
    start: int, factors: _GroupFactors, rates: np.ndarray, sums: np.ndarray, width: RowWidth
) -> None:
    levels, shift, gamma = factors
    for group in range(len(levels)):
        total = fill_row(0, width)
        for word in range(start, min(start + WORDS_PER_TASK, len(rates))):
            value = load_row(rates, word, width)
            for column in range(levels.shape[1]):
                index = levels[group, column], word
                value = value * load_row(gamma, index, width) * shift[index]
            total = total + value
        store_row(sums, group, total)
