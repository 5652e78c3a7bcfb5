"""The CPU backend's kernels. Arrays with a topic axis are padded, unless noted otherwise."""

from typing import NamedTuple

import numpy as np

from mtm.inference.gibbs.backends.cpu.token_layout import TokenLayout
from mtm.inference.gibbs.backends.protocol import WordFactors
from mtm.inference.kernels.categorical_sampling import advance_state, draw_category
from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.simd import (
    RowWidth,
    approximate_log,
    fill_row,
    load_full_row,
    load_row,
    prefetch_full_row,
    store_full_row,
    sum_row,
)
from mtm.inference.kernels.thread_pool import atomic_fetch_add

PREFETCH_DISTANCE = 24  # tokens


class Assignments(NamedTuple):
    topic: np.ndarray  # each token's
    doc_topic: np.ndarray  # stored documents x topics: token counts
    one_hot: np.ndarray  # topics x topics: the identity


class WeightTables(NamedTuple):
    word_topic: np.ndarray
    eta: np.float32
    alpha: np.ndarray
    inverse_normalizers: np.ndarray
    factors: np.ndarray  # (levels x words) x topics
    factor_offsets: np.ndarray  # groups x environment columns: each level's first row of `factors`


class BlockQueue(NamedTuple):
    next_block: np.ndarray  # one counter, shared by the threads
    seeds: np.ndarray  # each block's
    inverse_exponentials: np.ndarray


class BlockStatistics(NamedTuple):
    """One row per block, so that floating-point sums do not depend on the thread count."""

    topic_sizes: np.ndarray
    alpha_statistic: np.ndarray
    log_weight: np.ndarray


@compile_kernel
def count_pairs(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
    """Add 1 to `counts` at each pair of `rows` and `columns`."""
    for token in range(len(rows)):
        counts[rows[token], columns[token]] += np.float32(1)


@compile_kernel
def multiply_factors(
    factors: WordFactors, level: int, with_exposure: bool, products: np.ndarray, width: RowWidth
) -> None:
    """Write one level's gamma * shift, times the inverse exposure if `with_exposure`.

    Args:
        factors: Unpadded.
        level: The level, whose rows of `products` are written.
        products: (Levels x words) x topics, with rows of `width` vectors.
    """
    n_words = len(factors.inverse_exposure)
    for word in range(n_words):
        product = load_row(factors.gamma, (level, word), width) * factors.shift[level, word]
        if with_exposure:
            product = product * load_row(factors.inverse_exposure, word, width)
        store_full_row(products, level * n_words + word, product)


@compile_kernel
def sample_blocks(
    queue: BlockQueue,
    layout: TokenLayout,
    assignments: Assignments,
    tables: WeightTables,
    with_log_weight: bool,
    statistics: BlockStatistics,
    word_counts: np.ndarray,
    width: RowWidth,
) -> None:
    """Take blocks from `queue` until it is empty, and resample their tokens' topics.

    Args:
        layout, assignments: The tokens, and their topics, which are updated in place.
        tables: The weights of `SamplerBackend.sample_topics`, in rows of `width` vectors.
        with_log_weight: Whether to compute `statistics.log_weight`.
        statistics: Receives each block's sums.
        word_counts: This thread's unpadded words x topics table, to which the tokens are added.
    """
    document, word = layout.document, layout.word
    topic, doc_topic, one_hot = assignments
    word_topic, eta, alpha, inverse_normalizers, factors, factor_offsets = tables
    next_block, seeds, inverse_exponentials = queue
    while True:
        block = atomic_fetch_add(next_block)
        if block >= len(seeds):
            return
        group, state, log_bits = layout.block_group[block], seeds[block], 0
        prior = load_full_row(alpha, group, width)
        scale = load_full_row(inverse_normalizers, group, width)
        start = np.uint64(layout.token_starts[block])
        stop = np.uint64(layout.token_starts[block + 1])
        offset = factor_offsets[group, 0]
        for token in range(start, stop):
            upcoming = min(token + np.uint64(PREFETCH_DISTANCE), np.uint64(len(word) - 1))
            prefetch_full_row(doc_topic, document[upcoming], width)
            prefetch_full_row(word_topic, word[upcoming], width)
            prefetch_full_row(factors, offset + word[upcoming], width)

            d, v = document[token], word[token]
            current = load_full_row(one_hot, topic[token], width)
            weights = scale * load_full_row(factors, offset + v, width)
            for column in range(1, factor_offsets.shape[1]):
                weights = weights * load_full_row(factors, factor_offsets[group, column] + v, width)
            other_tokens = load_full_row(doc_topic, d, width) - current
            word_term = load_full_row(word_topic, v, width) - current + eta
            weights = weights * word_term * (other_tokens + prior)

            state = advance_state(state)
            topic[token] = drawn = draw_category(weights, inverse_exponentials, state, width)
            store_full_row(doc_topic, d, other_tokens + load_full_row(one_hot, drawn, width))
            if with_log_weight:  # from the float's bit pattern, as in approximate_log
                log_bits += int(np.float32(sum_row(weights)).view(np.int32))
        count_pairs(word[start:stop], topic[start:stop], word_counts)
        statistics.log_weight[block] = log_bits * np.log(2) / 2**23

        # alpha (digamma(alpha + n) - digamma(alpha)) ~ 1 + alpha log(1 + (n - 1) / (alpha + 1/2))
        sizes = alpha_statistic = fill_row(0, width)
        inverse_prior = 1 / (prior + 0.5)
        for row in range(layout.document_starts[block], layout.document_starts[block + 1]):
            counts = load_full_row(doc_topic, row, width)
            log_term = approximate_log(max(counts - 1, 0) * inverse_prior + 1)
            sizes = sizes + counts
            alpha_statistic = alpha_statistic + min(counts, 1) + prior * log_term
        store_full_row(statistics.topic_sizes, block, sizes)
        store_full_row(statistics.alpha_statistic, block, alpha_statistic)
