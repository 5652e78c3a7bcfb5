"""Uncertainty over test documents, or their authors, and over seeds.

A *statistic* is a frame of resamples x seeds. Row 0 uses the original documents, and every other
row a bootstrap resample that is the same for all models. So the difference of two statistics is
paired by resample and by seed.
"""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

N_RESAMPLES = 500
NORMAL_QUANTILE = special.ndtri(0.975)


@functools.lru_cache(maxsize=4)
def draw_resample_weights(n_clusters: int, test_set: str) -> np.ndarray:
    """Return (1 + `N_RESAMPLES`) x `n_clusters`: how many times each cluster is drawn.

    The name `test_set` is the seed, so that test sets are resampled independently.
    """
    rng = np.random.default_rng(list(test_set.encode()))
    draws = rng.multinomial(n_clusters, np.full(n_clusters, 1 / n_clusters), N_RESAMPLES)
    return np.vstack([np.ones(n_clusters), draws])


def resample_statistic(
    compute_statistic: Callable[[np.ndarray], np.ndarray], documents: pd.DataFrame, test_set: str
) -> np.ndarray:
    """Return the statistic on the original `documents`, then on each resample of their clusters.

    A bootstrap of n clusters has too small a variance by (n - 1) / n, and its tails are not
    Student's. The resamples are spread to correct both, with Kish's effective n.

    Args:
        compute_statistic: A function of resamples x documents weights, with a row per resample.
        documents: Each is its own cluster, unless a column `cluster` has several values.
        test_set: The name that seeds the resamples.
    """
    cluster = pd.factorize(documents.get("cluster", np.arange(len(documents))))[0]
    if not cluster.any():
        cluster = np.arange(len(documents))
    sizes = np.bincount(cluster)
    weights = draw_resample_weights(len(sizes), test_set)
    if len(sizes) < len(documents):
        weights = weights.take(cluster, axis=1)
    statistic = compute_statistic(weights)
    n = max(float(sizes.sum() ** 2 / (sizes @ sizes)), 2)
    scale = np.sqrt(n / (n - 1)) * special.stdtrit(n - 1, 0.975) / NORMAL_QUANTILE
    return statistic[0] + scale * (statistic - statistic[0])


def estimate_interval(statistic: pd.DataFrame) -> tuple[float, float, float]:
    """Return the mean of `statistic` over seeds and its 95% limits, which are NaN for one seed.

    The half-width adds, in quadrature, a Normal one over documents and a Student's t over seeds.
    """
    statistic = statistic.dropna(axis="columns", how="all")
    by_seed, document_half_width = statistic.iloc[0], _compute_document_half_width(statistic)
    seed_half_width = special.stdtrit(len(by_seed) - 1, 0.975) * by_seed.sem()
    mean, half_width = by_seed.mean(), np.hypot(document_half_width, seed_half_width)
    return mean, mean - half_width, mean + half_width


def estimate_single_fit_interval(statistic: pd.DataFrame) -> tuple[float, float, float]:
    """Return the value of a one-seed `statistic`, and its 95% limits over documents only."""
    value, half_width = statistic.iloc[0, 0], _compute_document_half_width(statistic)
    return value, value - half_width, value + half_width


def _compute_document_half_width(statistic: pd.DataFrame) -> float:
    return NORMAL_QUANTILE * statistic.mean(axis=1)[1:].std()
