"""Inference in a mixture of fixed topics: fold-in, likelihood and document completion.

Throughout, `topic_word` is topics x words probabilities, `doc_topic` is documents x topics
proportions, `counts` is documents x words, and `alpha` is the proportions' Dirichlet prior.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from mtm.inference.documents import CsrArrays, get_csr_arrays
from mtm.inference.kernels.jit import compile_fastmath_kernel, compile_kernel
from mtm.inference.kernels.thread_pool import ThreadPool

FOLD_IN_ITERATIONS = 50
SMOOTHING_CANDIDATES = (0.03, 0.1, 0.3, 1.0, 3.0)
DOCUMENTS_PER_TASK = 64
ENTRIES_PER_THREAD = 1000


def fold_in(
    topic_word: np.ndarray,
    counts: sparse.csr_array,
    alpha: float | np.ndarray,
    n_iterations: int = FOLD_IN_ITERATIONS,
) -> np.ndarray:
    """Return the documents x topics proportions of `counts`, with `topic_word` held fixed.

    `n_iterations` of EM from uniform proportions:
    theta_k ∝ `alpha`_k + sum_v count_v p(topic k | word v, theta).
    """
    word_topic = np.ascontiguousarray(topic_word.T, dtype=np.float64)
    prior = np.full(len(topic_word), alpha, dtype=np.float64)
    doc_topic = np.empty((counts.shape[0], len(topic_word)))
    map_document_blocks(_fold_in_documents, counts, doc_topic, word_topic, prior, n_iterations)
    return doc_topic


def map_document_blocks(
    kernel: Callable[..., None], counts: sparse.csr_array, output: np.ndarray, *arguments: Any
) -> None:
    """In parallel, call `kernel(rows of counts, rows of output, *arguments)` on blocks of rows."""
    row_starts, words, values = get_csr_arrays(counts)

    def run_block(start: int) -> None:
        matrix = CsrArrays(row_starts[start:], words, values)
        kernel(matrix, output[start : start + DOCUMENTS_PER_TASK], *arguments)

    with ThreadPool(max_threads=counts.nnz // ENTRIES_PER_THREAD) as thread_pool:
        thread_pool.run_each(run_block, range(0, len(output), DOCUMENTS_PER_TASK))


def compute_token_probabilities(
    topic_word: np.ndarray, doc_topic: np.ndarray, counts: sparse.csr_array
) -> np.ndarray:
    """Return (`doc_topic` @ `topic_word`) at each stored entry of `counts`."""
    word_topic = np.ascontiguousarray(topic_word.T, dtype=np.float64)
    return _mix_topics(get_csr_arrays(counts), word_topic, np.asarray(doc_topic, np.float64, "C"))


def compute_log_likelihood(
    topic_word: np.ndarray, doc_topic: np.ndarray, counts: sparse.csr_array
) -> np.ndarray:
    """Return each document's sum_v `counts`_v log (`doc_topic` @ `topic_word`)_v."""
    probabilities = compute_token_probabilities(topic_word, doc_topic, counts)
    return scale_entries(counts, np.log(probabilities)).sum(axis=1)


def compute_expected_counts(
    topic_word: np.ndarray,
    doc_topic: np.ndarray,
    counts: sparse.csr_array,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Return topics x words: `counts` split by p(topic | word) ∝ `doc_topic` * `topic_word`.

    `weights` is a column with a factor for each document.
    """
    ratios = scale_entries(counts, 1 / compute_token_probabilities(topic_word, doc_topic, counts))
    return topic_word * ((weights * doc_topic).T @ ratios)


def compute_evidence_bound(
    topic_word: np.ndarray, counts: sparse.csr_array, alpha: np.ndarray
) -> np.ndarray:
    """Return a lower bound on each document's log p(`counts` | `topic_word`, `alpha`).

    It is LDA's ELBO, at the Dirichlet posterior whose mean is the fold-in's result.
    """
    concentration = counts.sum(axis=1)[:, None] + alpha.sum()
    posterior = fold_in(topic_word, counts, alpha) * concentration
    log_theta = digamma(posterior) - digamma(concentration)
    divergence = (gammaln(alpha) - gammaln(posterior) + (posterior - alpha) * log_theta).sum(axis=1)
    divergence += gammaln(concentration[:, 0]) - gammaln(alpha.sum())
    maximum = log_theta.max(axis=1, keepdims=True)  # subtracted, as a small alpha would underflow
    word_term = compute_log_likelihood(topic_word, np.exp(log_theta - maximum), counts)
    return word_term + maximum[:, 0] * counts.sum(axis=1) - divergence


def split_document_tokens(counts: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Split each row of `counts` at random into observed and scored halves, with a fixed seed.

    In a document of odd length, the observed half has the extra token.
    """
    matrix = get_csr_arrays(counts)
    uniforms = np.random.default_rng(0).random(int(matrix.counts.sum()))
    observed = counts.astype(np.int32)
    observed.data = _draw_observed_counts(matrix, uniforms)
    scored = counts - observed
    observed.eliminate_zeros()
    return observed, scored


def score_completion(
    topic_word: np.ndarray,
    observed: sparse.csr_array,
    scored: sparse.csr_array,
    alpha: float | np.ndarray,
) -> np.ndarray:
    """Return each document's log likelihood of `scored`, under `topic_word`.

    Its proportions are the fold-in of `observed`, with the prior `alpha`.
    """
    return compute_log_likelihood(topic_word, fold_in(topic_word, observed, alpha), scored)


def select_smoothing(score: Callable[[float], np.ndarray]) -> float:
    """Return the candidate alpha that maximises the sum of `score(alpha)`."""
    return max(SMOOTHING_CANDIDATES, key=lambda alpha: score(alpha).sum())


def scale_entries(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Return `counts` with each stored entry multiplied by its item of `weights`."""
    return sparse.csr_array((counts.data * weights, counts.indices, counts.indptr), counts.shape)


@compile_fastmath_kernel
def _fold_in_documents(
    matrix: CsrArrays,
    doc_topic: np.ndarray,
    word_topic: np.ndarray,
    prior: np.ndarray,
    n_iterations: int,
) -> None:
    row_starts, words, counts = matrix
    n_topics = len(prior)
    gradient = np.empty(n_topics)  # of the log likelihood with respect to theta
    for document, theta in enumerate(doc_topic):
        theta[:] = 1 / n_topics
        for _ in range(n_iterations):
            gradient[:] = 0
            for entry in range(row_starts[document], row_starts[document + 1]):
                likelihood = word_topic[words[entry]]
                probability = 0.0
                for k in range(n_topics):
                    probability += theta[k] * likelihood[k]
                weight = counts[entry] / max(probability, 1e-300)
                for k in range(n_topics):
                    gradient[k] += weight * likelihood[k]
            total = 0.0
            for k in range(n_topics):
                theta[k] = prior[k] + theta[k] * gradient[k]
                total += theta[k]
            for k in range(n_topics):
                theta[k] /= total


@compile_fastmath_kernel
def _mix_topics(matrix: CsrArrays, word_topic: np.ndarray, doc_topic: np.ndarray) -> np.ndarray:
    row_starts, words, _ = matrix
    probabilities = np.empty(len(words))
    for document, theta in enumerate(doc_topic):
        for entry in range(row_starts[document], row_starts[document + 1]):
            likelihood, probability = word_topic[words[entry]], 0.0
            for k in range(len(theta)):
                probability += theta[k] * likelihood[k]
            probabilities[entry] = probability
    return probabilities


@compile_kernel
def _draw_observed_counts(matrix: CsrArrays, uniforms: np.ndarray) -> np.ndarray:
    """Selection sampling: select each token with probability n_needed / n_remaining."""
    row_starts, _, counts = matrix
    observed = np.zeros(len(counts), np.int32)
    token = 0
    for document in range(len(row_starts) - 1):
        n_remaining = 0
        for entry in range(row_starts[document], row_starts[document + 1]):
            n_remaining += counts[entry]
        n_needed = (n_remaining + 1) // 2
        for entry in range(row_starts[document], row_starts[document + 1]):
            for _ in range(counts[entry]):
                is_selected = uniforms[token] * n_remaining < n_needed
                observed[entry] += is_selected
                n_needed -= is_selected
                n_remaining -= 1
                token += 1
    return observed
