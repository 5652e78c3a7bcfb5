"""The sums over clusters that a weighted estimate's variance needs, without temporary tables.

In every function, `weights` is estimates x documents, and `cluster` has each document's cluster in
ascending order. An estimate's two *sides* are its positive weights and its negative ones.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mtm.inference.kernels.jit import compile_fastmath_kernel, compile_kernel

MAIN_SIDE_SHARE = 1 - 1e-6  # of the larger side's total weight


class WeightSums(NamedTuple):
    """Sums of absolute weights. The first four are sides x estimates, and the others estimates."""

    total: np.ndarray
    squares: np.ndarray
    pair_products: np.ndarray  # over the ordered pairs of documents in one cluster
    cluster_count: np.ndarray  # discounted if the clusters' weights per document differ
    squared_cluster_squares: np.ndarray  # Σ over clusters of (Σ weight²)²
    absorbed_squares: np.ndarray  # the part of Σ weight² that lies in absorbed clusters' means

    @property
    def is_main_side(self) -> np.ndarray:
        """Sides x estimates: true for both sides of a difference, and the larger one of a share."""
        return self.total >= MAIN_SIDE_SHARE * self.total.max(axis=0)


class ResidualSquares(NamedTuple):
    """Σ over clusters of (Σ weight x residual)²."""

    total: np.ndarray  # estimates x topics
    by_side: np.ndarray  # sides x estimates x topics


class _Rows(NamedTuple):
    """The arrays of a CSR matrix with sorted indices."""

    starts: np.ndarray
    documents: np.ndarray
    weights: np.ndarray


def sum_weights(
    weights: sparse.csr_array, cluster: np.ndarray, is_absorbed: np.ndarray
) -> WeightSums:
    """Summarize `weights` by `cluster`. A cluster `is_absorbed` if the design fits its mean."""
    side_sums, sums = np.zeros((5, 2, weights.shape[0])), np.zeros((2, weights.shape[0]))
    _accumulate_weights(
        _get_rows(weights), cluster, is_absorbed / np.bincount(cluster), side_sums, sums
    )
    total, squares, pair_products, typical, squared_typical = side_sums
    cluster_count = typical**2 / np.where(squared_typical > 0, squared_typical, 1)
    return WeightSums(total, squares, pair_products.clip(0), cluster_count, *sums)


def sum_residual_squares(
    weights: sparse.csr_array, cluster: np.ndarray, residuals: np.ndarray
) -> ResidualSquares:
    """Sum `residuals`, which is documents x topics, with `weights` by `cluster`, and square."""
    squares = np.zeros((3, weights.shape[0], residuals.shape[1]))
    _accumulate_residual_squares(_get_rows(weights), cluster, residuals, squares)
    return ResidualSquares(squares[0], squares[1:])


def _get_rows(weights: sparse.csr_array) -> _Rows:
    """Fix the dtypes, so that each kernel compiles once."""
    weights.sort_indices()
    documents = weights.indices.astype(np.int32, copy=False)
    return _Rows(weights.indptr.astype(np.int64), documents, weights.data)


@compile_kernel
def _accumulate_weights(
    rows: _Rows,
    cluster: np.ndarray,
    absorbed_scales: np.ndarray,
    side_sums: np.ndarray,
    sums: np.ndarray,
) -> None:
    starts, documents, weights = rows
    totals, squares = np.zeros(2), np.zeros(2)
    for estimate in range(len(starts) - 1):
        end = starts[estimate + 1]
        for entry in range(starts[estimate], end):
            own_cluster, side = cluster[documents[entry]], 0 if weights[entry] > 0 else 1
            totals[side] += abs(weights[entry])
            squares[side] += weights[entry] ** 2
            if entry + 1 < end and cluster[documents[entry + 1]] == own_cluster:
                continue
            sums[0, estimate] += (squares[0] + squares[1]) ** 2
            sums[1, estimate] += (totals[0] - totals[1]) ** 2 * absorbed_scales[own_cluster]
            for side in range(2):
                if totals[side] > 0:
                    typical = squares[side] / totals[side]  # the weight per document
                    side_sums[0, side, estimate] += totals[side]
                    side_sums[1, side, estimate] += squares[side]
                    side_sums[2, side, estimate] += totals[side] ** 2 - squares[side]
                    side_sums[3, side, estimate] += typical
                    side_sums[4, side, estimate] += typical**2
                totals[side] = squares[side] = 0


@compile_fastmath_kernel
def _accumulate_residual_squares(
    rows: _Rows, cluster: np.ndarray, residuals: np.ndarray, squares: np.ndarray
) -> None:
    starts, documents, weights = rows
    n_topics = residuals.shape[1]
    sums = np.zeros((2, n_topics))
    for estimate in range(len(starts) - 1):
        end = starts[estimate + 1]
        for entry in range(starts[estimate], end):
            document, weight = documents[entry], weights[entry]
            side = 0 if weight > 0 else 1
            for topic in range(n_topics):
                sums[side, topic] += weight * residuals[document, topic]
            if entry + 1 < end and cluster[documents[entry + 1]] == cluster[document]:
                continue
            for topic in range(n_topics):
                positive, negative = sums[0, topic], sums[1, topic]
                squares[0, estimate, topic] += (positive + negative) ** 2
                squares[1, estimate, topic] += positive**2
                squares[2, estimate, topic] += negative**2
            sums[:] = 0
