"""Agglomerative merging of surplus topics."""

from collections.abc import Callable

import numpy as np


def merge_closest_topics(
    rates: np.ndarray, sizes: np.ndarray, n_merges: int, n_fixed: int = 0
) -> np.ndarray:
    """Return each topic's new index, after merging the two closest topics `n_merges` times.

    The cost of a merge is the squared Hellinger distance between two columns of the words x
    topics `rates`, weighted so that topics with small `sizes` merge first. `n_fixed` is as in
    `merge_clusters`.
    """
    weights = sizes + 1.0

    def compute_costs(gram: np.ndarray, labels: np.ndarray) -> np.ndarray:
        totals = np.bincount(labels, weights, len(labels)).clip(1)
        affinity = gram / totals / totals[:, None]
        distance = affinity.diagonal() + affinity.diagonal()[:, None] - 2 * affinity
        return distance / np.sqrt(1 / totals + 1 / totals[:, None])

    roots = np.sqrt(rates / rates.sum(axis=0))
    return merge_clusters((roots * weights).T, n_merges, compute_costs, n_fixed)


def merge_clusters(
    sums: np.ndarray,
    n_merges: int,
    compute_costs: Callable[[np.ndarray, np.ndarray], np.ndarray],
    n_fixed: int = 0,
) -> np.ndarray:
    """Return each cluster's new index, after merging the cheapest pair `n_merges` times.

    Args:
        sums: Each cluster's vector. A merge adds two of them.
        compute_costs: Gives every pair's cost, from the vectors' Gram matrix and the current
            index of each original cluster.
        n_fixed: This many first clusters keep their indices, and never merge with each other.
    """
    gram, labels = (sums @ sums.T).astype(float), np.arange(len(sums))
    is_excluded = np.eye(len(sums), dtype=bool)
    is_excluded[:, :n_fixed] = True
    for _ in range(n_merges):
        costs = np.where(is_excluded, np.inf, compute_costs(gram, labels))
        kept, removed = divmod(costs.argmin(), len(sums))
        gram[kept] += gram[removed]
        gram[:, kept] += gram[:, removed]
        labels[labels == removed] = kept
        is_excluded[removed] = is_excluded[:, removed] = True
    return np.unique(labels, return_inverse=True)[1]
