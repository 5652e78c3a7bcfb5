"""Gibbs sampling of documents' topic counts, with the topics held fixed."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mtm.inference.documents import CsrArrays
from mtm.inference.gibbs.backends.cpu.padding import allocate_padded, pad_rows
from mtm.inference.kernels.categorical_sampling import (
    advance_state,
    draw_category,
    draw_inverse_exponentials,
)
from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.simd import (
    RowWidth,
    fill_row,
    get_row_width,
    load_full_row,
    store_full_row,
    sum_row,
)
from mtm.inference.mixture import map_document_blocks

N_CHAINS, N_ITERATIONS, BURN_IN_ITERATIONS = 4, 32, 12
N_DRAWS = N_CHAINS * (N_ITERATIONS - BURN_IN_ITERATIONS) // 2  # every second iteration is kept


class _Tables(NamedTuple):
    word_topic: np.ndarray
    alpha: np.ndarray  # one row
    one_hot: np.ndarray  # the identity, then a row of zeros for a token that has no topic yet
    inverse_exponentials: np.ndarray


def sample_topic_counts(
    topic_word: np.ndarray,
    counts: sparse.csr_array,
    alpha: np.ndarray,
    n_draws: int = 0,
    n_iterations: int = N_ITERATIONS,
) -> np.ndarray:
    """Return documents x (1 + `n_draws`) x topics token counts: the posterior mean, then draws.

    A document's words seed its random stream, so its result does not depend on other documents.

    Args:
        topic_word: Topics x words probabilities.
        counts: Documents x words.
        alpha: The Dirichlet prior of the proportions.
        n_draws: How many of the last draws to return. The default iterations make `N_DRAWS`.
        n_iterations: Iterations of each of the `N_CHAINS` chains, including the burn-in.
    """
    n_topics = len(alpha)
    prior = pad_rows(alpha[None])
    row_length = prior.shape[1]
    tables = _Tables(
        word_topic=pad_rows(topic_word.T / topic_word.max(axis=0)[:, None]),
        alpha=prior,
        one_hot=pad_rows(np.eye(n_topics + 1, n_topics)),
        inverse_exponentials=draw_inverse_exponentials(row_length, np.random.default_rng(0)),
    )
    draws = allocate_padded(counts.shape[0] * (1 + n_draws), n_topics)
    draws = draws.reshape(-1, 1 + n_draws, row_length)
    width = get_row_width(n_topics)
    map_document_blocks(_sample_documents, counts, draws, tables, n_iterations, width)
    return draws[:, :, :n_topics]


@compile_kernel
def _sample_documents(
    matrix: CsrArrays, draws: np.ndarray, tables: _Tables, n_iterations: int, width: RowWidth
) -> None:
    row_starts, words, counts = matrix
    word_topic, alpha, one_hot, inverse_exponentials = tables
    prior = load_full_row(alpha, 0, width)
    chain_counts = np.empty((N_CHAINS, alpha.shape[1]), np.float32)
    for document in range(len(draws)):
        state, n_tokens = np.uint64(0), 0
        for entry in range(row_starts[document], row_starts[document + 1]):
            state = advance_state(state + np.uint64(words[entry]))
            n_tokens += counts[entry]
        topic = np.full(n_tokens * N_CHAINS, len(one_hot) - 1, np.uint16)
        responsibilities, output = fill_row(0, width), draws[document]
        for chain in range(N_CHAINS):
            store_full_row(chain_counts, chain, fill_row(0, width))

        for iteration in range(n_iterations):
            is_kept = iteration >= BURN_IN_ITERATIONS and iteration % 2 == 1
            index = np.uint64(0)
            for entry in range(row_starts[document], row_starts[document + 1]):
                likelihood = load_full_row(word_topic, words[entry], width)
                for _ in range(counts[entry]):
                    for chain in range(N_CHAINS):  # interleaved, so consecutive draws overlap
                        current = load_full_row(one_hot, topic[index], width)
                        other_tokens = load_full_row(chain_counts, chain, width) - current
                        weights, state = likelihood * (other_tokens + prior), advance_state(state)
                        drawn = draw_category(weights, inverse_exponentials, state, width)
                        topic[index] = drawn
                        updated = other_tokens + load_full_row(one_hot, drawn, width)
                        store_full_row(chain_counts, chain, updated)
                        index += np.uint64(1)
                        if is_kept:
                            normalizer = np.float32(1) / sum_row(weights)
                            responsibilities = responsibilities + weights * normalizer
            first_row = len(output) - (n_iterations - iteration + 1) // 2 * N_CHAINS
            if is_kept and first_row > 0:
                for chain in range(N_CHAINS):
                    chain_row = load_full_row(chain_counts, chain, width)
                    store_full_row(output, first_row + chain, chain_row)
        n_kept = N_CHAINS * (n_iterations - BURN_IN_ITERATIONS) // 2
        store_full_row(output, 0, responsibilities / n_kept)
