"""gensim's E-step for LDA, compiled. gensim's own loops over the documents in Python."""

from typing import Any

import numpy as np
from scipy import sparse

from mtm.inference.documents import CsrArrays, get_csr_arrays
from mtm.inference.kernels.jit import compile_fastmath_kernel


def infer_documents(
    model: Any, counts: sparse.csr_array, rows: list[int], collect_sstats: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return what `model.inference` returns for the `rows` of `counts`, from the same start.

    That is the documents x topics Dirichlet posteriors, and the topics x words expected counts
    if `collect_sstats`.
    """
    posteriors = model.random_state.gamma(100, 1 / 100, (len(rows), model.num_topics))
    word_topic = np.ascontiguousarray(model.expElogbeta.T, dtype=np.float64)
    statistics = _update_posteriors(
        get_csr_arrays(counts[rows]),
        word_topic,
        model.alpha.astype(np.float64),
        posteriors,
        (model.iterations, model.gamma_threshold, float(np.finfo(model.dtype).eps)),
    )
    expected_counts = (statistics * word_topic).T.astype(model.dtype, order="C")
    return posteriors.astype(model.dtype), expected_counts if collect_sstats else None


@compile_fastmath_kernel
def _update_posteriors(
    matrix: CsrArrays,
    word_topic: np.ndarray,
    alpha: np.ndarray,
    posteriors: np.ndarray,
    limits: tuple[int, float, float],
) -> np.ndarray:
    """Iterate g_k <- alpha_k + t_k sum_v n_v b_vk / (t . b_v), with t = exp E[log theta | g].

    Return the words x topics sums of t_k n_v / (t . b_v) over the documents.
    """
    row_starts, words, counts = matrix
    max_iterations, threshold, epsilon = limits
    n_topics = len(alpha)
    statistics = np.zeros_like(word_topic)
    theta, sums = np.empty(n_topics), np.empty(n_topics)
    for document, posterior in enumerate(posteriors):
        entries = range(row_starts[document], row_starts[document + 1])
        _compute_theta(posterior, theta)
        for _ in range(max_iterations):
            sums[:] = 0
            for entry in entries:
                topics = word_topic[words[entry]]
                ratio = counts[entry] / (_compute_dot(theta, topics) + epsilon)
                for k in range(n_topics):
                    sums[k] += ratio * topics[k]
            change = 0.0
            for k in range(n_topics):
                updated = alpha[k] + theta[k] * sums[k]
                change += abs(updated - posterior[k])
                posterior[k] = updated
            _compute_theta(posterior, theta)
            if change / n_topics < threshold:
                break
        for entry in entries:
            ratio = counts[entry] / (_compute_dot(theta, word_topic[words[entry]]) + epsilon)
            for k in range(n_topics):
                statistics[words[entry], k] += ratio * theta[k]
    return statistics


@compile_fastmath_kernel
def _compute_theta(posterior: np.ndarray, theta: np.ndarray) -> None:
    scale = 1 / _compute_exp_digamma(posterior.sum())
    for k in range(len(posterior)):
        theta[k] = scale * _compute_exp_digamma(posterior[k])


@compile_fastmath_kernel
def _compute_exp_digamma(x: float) -> float:
    """The asymptotic series at x + 4 and four steps of recurrence, accurate to 2e-6."""
    y = x + 3.5
    series = y + 1 / (24 * y) - 37 / (5760 * y**3)
    return series * np.exp(-(2 * x + 1) / (x * (x + 1)) - (2 * x + 5) / ((x + 2) * (x + 3)))


@compile_fastmath_kernel
def _compute_dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for k in range(len(first)):  # a BLAS call costs more than so short a loop
        total += first[k] * second[k]
    return total
