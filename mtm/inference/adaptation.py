"""Estimating a new environment's deviations from a few documents, with the topics held fixed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, stats

from mtm.inference.deviation_solver import Deviations, PoissonData, solve_deviations
from mtm.inference.kernels.thread_pool import ThreadPool
from mtm.inference.mixture import compute_expected_counts, fold_in

EM_ITERATIONS = 4
N_PRINCIPAL_AXES = 3
COEFFICIENT_SCALE = 0.3  # of the Normal prior on each word feature's coefficient
GAMMA_VARIANCE = 0.3  # too few documents to estimate it; FastMTM learns about this on tweets


class DocumentGroup(NamedTuple):
    """Documents that share their other environments, with those environments' parameters."""

    topic_word: np.ndarray
    counts: sparse.csr_array
    alpha: float | np.ndarray


def estimate_deviations(
    groups: Sequence[DocumentGroup], known_styles: np.ndarray, with_gamma: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the new environment's log shift (words) and log gamma (topics x words).

    EM alternates between the tokens' topics and the factors.

    Args:
        groups: The new environment's documents.
        known_styles: Known environments x words: their deviations, averaged over topics. They
            determine the shift's prior, which matters for words that the documents lack.
        with_gamma: If False, gamma is 0.
    """
    features = _build_word_features(known_styles)
    n_topics, n_words = groups[0].topic_word.shape
    shift, gamma = np.ones((1, n_words), np.float32), np.ones((1, n_words, n_topics), np.float32)
    for _ in range(EM_ITERATIONS):
        observed, exposure = np.zeros_like(gamma), np.zeros_like(gamma)
        for topic_word, counts, alpha in groups:
            adapted = topic_word * shift * gamma[0].T
            normalizers = adapted.sum(axis=1, keepdims=True)
            adapted /= normalizers
            tokens = compute_expected_counts(adapted, fold_in(adapted, counts, alpha), counts)
            observed += tokens.T
            exposure += (topic_word * tokens.sum(axis=1, keepdims=True) / normalizers).T
        prior_mean, variance = _fit_shift_prior(
            observed[0].sum(axis=1).round(), exposure[0].sum(axis=1, dtype=float), features
        )
        exposure *= prior_mean[:, None]
        deviations = Deviations(shift, gamma, np.array([variance, GAMMA_VARIANCE], np.float32))
        data = PoissonData(observed, exposure)
        with ThreadPool(max_threads=1) as thread_pool:
            solve_deviations(deviations, data, thread_pool, with_gamma, known_rates=True)
        shift *= prior_mean
    return np.log(shift[0]), np.log(gamma[0].T)


def _build_word_features(styles: np.ndarray) -> np.ndarray:
    """Return features x words: 1, the spread over `styles`, and their principal-axis loadings."""
    if len(styles) < 2:
        return styles[:0]
    _, singular_values, axes = np.linalg.svd(styles - styles.mean(axis=0), full_matrices=False)
    axes = axes[singular_values > singular_values[0] / 100][:N_PRINCIPAL_AXES]
    features = np.vstack([styles.std(axis=0), axes])
    features -= features.mean(axis=1, keepdims=True)
    features /= features.std(axis=1, keepdims=True) + 1e-9
    return np.vstack([np.ones(styles.shape[1]), features.clip(-4, 4)])


def _fit_shift_prior(
    observed: np.ndarray, expected: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return each word's mean factor, log-linear in `features`, and the variance around it.

    Poisson counts with Gamma-distributed factors give a negative binomial regression.
    """

    def compute_loss(parameters: np.ndarray) -> float:
        shape, coefficients = np.exp(-parameters[0]), parameters[1:]
        mean = expected * np.exp(coefficients @ features) + 1e-9
        log_likelihood = stats.nbinom.logpmf(observed, shape, shape / (shape + mean)).sum()
        return coefficients @ coefficients / (2 * COEFFICIENT_SCALE**2) - log_likelihood

    bounds = [(-7, 2)] + [(-1, 1)] * len(features)
    optimum = optimize.minimize(compute_loss, np.zeros(len(bounds)), bounds=bounds).x
    return np.exp(optimum[1:] @ features), float(np.exp(optimum[0]))
