"""Designs whose estimates are weighted sums of documents: means of cells, and least squares.

A *cell* is one combination of the labels that are compared, and a *unit* is the documents of one
cluster in one cell. A *combination* is a row c of factors on the coefficients b, to estimate c b.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import linalg, sparse

from mtm.analysis.units import Dependence
from mtm.inference.documents import build_indicator_matrix

VALUES_PER_CHUNK = 2**22
RANK_TOLERANCE = 1e-10  # of a singular value, relative to the largest
ROUNDING_TOLERANCE = 1e-6
FULL_LEVERAGE = 1 - ROUNDING_TOLERANCE  # a design fits such a direction exactly


@dataclass(frozen=True)
class Partition:
    """The documents of an estimation, ordered by cluster. `rows` are their indices in a context."""

    rows: np.ndarray
    cluster: np.ndarray
    cell: np.ndarray
    unit: np.ndarray
    unit_cell: np.ndarray

    @classmethod
    def from_cells(cls, cell: np.ndarray, dependence: Dependence) -> Self:
        """Build the partition from each document's `cell`, which is -1 to exclude it."""
        rows = np.flatnonzero(cell >= 0)
        cluster = np.unique(dependence.assign_units(cell)[rows], return_inverse=True)[1]
        order, n_cells = np.argsort(cluster, kind="stable"), cell.max() + 1
        rows, cluster = rows[order], cluster[order]
        unit_keys, unit = np.unique(cluster * n_cells + cell[rows], return_inverse=True)
        return cls(rows, cluster, cell[rows], unit, unit_keys % n_cells)


class Leverage(NamedTuple):
    """For each document, from the hat matrix H."""

    own: np.ndarray  # its diagonal element
    cluster: np.ndarray  # the sum of its elements for the documents of the same cluster


class LinearDesign(Protocol):
    """What `ShareModel` needs of a design. Documents are in the order of `partition`."""

    partition: Partition
    matrix: sparse.csr_array  # documents x coefficients

    def compute_coefficients(self, values: np.ndarray) -> np.ndarray:
        """Return the least-squares coefficients of each column of `values`."""

    def is_estimable(self, combinations: sparse.csr_array) -> np.ndarray:
        """Return whether the documents determine each of `combinations`."""

    def iterate_weights(self, combinations: sparse.csr_array) -> Iterator[sparse.csr_array]:
        """Yield blocks of the rows of c (X'X)^-1 X': the documents' weights in `combinations`."""

    def adjust_residuals(self, residuals: np.ndarray) -> Leverage:
        """Multiply each cluster's `residuals` by (I - H)^-1/2 in place, for its block of H.

        Their weighted sums then give the bias-reduced cluster-robust (CR2) variance.
        """


class CellMeans:
    """One coefficient for each of `n_cells` cells of `partition`, at a cost linear in both."""

    def __init__(self, partition: Partition, n_cells: int) -> None:
        self.partition = partition
        self.matrix = build_indicator_matrix(partition.cell, n_keys=n_cells).T
        self._sizes = np.bincount(partition.cell, minlength=n_cells)
        self._own_leverage = 1 / self._sizes[partition.cell]
        self._averaging = build_indicator_matrix(partition.cell, self._own_leverage, n_cells)

    def compute_coefficients(self, values: np.ndarray) -> np.ndarray:
        return self._averaging @ values

    def is_estimable(self, combinations: sparse.csr_array) -> np.ndarray:
        return abs(combinations) @ (self._sizes == 0) == 0

    def iterate_weights(self, combinations: sparse.csr_array) -> Iterator[sparse.csr_array]:
        yield combinations @ self._averaging

    def adjust_residuals(self, residuals: np.ndarray) -> Leverage:
        unit = self.partition.unit
        unit_sizes = np.bincount(unit)[unit]
        leverage = unit_sizes * self._own_leverage
        scales = (_compute_inflation(leverage) - 1) / unit_sizes
        residuals += (build_indicator_matrix(unit, scales) @ residuals)[unit]
        return Leverage(self._own_leverage, leverage)


class LeastSquares:
    """Any `matrix`, with a row for each document of `partition`. Its columns may be collinear."""

    def __init__(self, partition: Partition, matrix: sparse.csr_array) -> None:
        self.partition, self.matrix = partition, matrix
        norms = np.sqrt((matrix**2).sum(axis=0))
        self._norms = np.where(norms > 0, norms, 1)
        # X'X would square the condition number, which is large for a year and its square.
        triangle = np.zeros((0, matrix.shape[1]))
        for rows in _split_range(*matrix.shape):
            triangle = np.linalg.qr(np.r_[triangle, matrix[rows].toarray() / self._norms], "r")
        _, singular_values, directions = np.linalg.svd(triangle)
        rank = np.count_nonzero(singular_values > RANK_TOLERANCE * singular_values[0])
        # The columns of `matrix @ self._whitening` are orthonormal.
        self._whitening = (directions[:rank] / self._norms).T / singular_values[:rank]
        self._null_space = directions[rank:].T

    def compute_coefficients(self, values: np.ndarray) -> np.ndarray:
        return self._whitening @ (self._whitening.T @ (self.matrix.T @ values))

    def is_estimable(self, combinations: sparse.csr_array) -> np.ndarray:
        scaled = combinations.toarray() / self._norms
        undetermined = np.linalg.norm(scaled @ self._null_space, axis=1)
        return undetermined <= ROUNDING_TOLERANCE * np.linalg.norm(scaled, axis=1)

    def iterate_weights(self, combinations: sparse.csr_array) -> Iterator[sparse.csr_array]:
        n_documents = self.matrix.shape[0]
        for rows in _split_range(combinations.shape[0], n_documents):
            weights = (self.matrix @ self.solve_gram(combinations[rows])).T
            # Converting a dense array would search it for zeros, which takes longer than its use.
            documents = np.tile(np.arange(n_documents, dtype=np.int32), len(weights))
            starts = np.arange(len(weights) + 1, dtype=np.int32) * n_documents
            yield sparse.csr_array((weights.ravel(), documents, starts), weights.shape)

    def adjust_residuals(self, residuals: np.ndarray) -> Leverage:
        leverage = Leverage(*np.empty((2, len(residuals))))
        for rows in self._iterate_cluster_batches(max(residuals.shape[1], self.matrix.shape[1])):
            basis = (self.matrix[rows.ravel()] @ self._whitening).reshape(*rows.shape, -1)
            leverage.own[rows] = np.square(basis).sum(axis=2)
            leverage.cluster[rows] = np.matvec(basis, basis.sum(axis=1))
            vectors, singular_values, _ = np.linalg.svd(basis, full_matrices=False)
            scales = _compute_inflation(singular_values[:, None] ** 2) - 1
            residuals[rows] += (vectors * scales) @ (vectors.mT @ residuals[rows])
        return leverage

    def solve_gram(self, combinations: sparse.csr_array) -> np.ndarray:
        """Return (X'X)^-1 c', with a column for each row c of `combinations`."""
        return self._whitening @ (combinations @ self._whitening).T

    def build_orthogonal_combinations(self, columns: slice) -> sparse.csr_array:
        """Return a basis of the estimable combinations of the coefficients `columns`.

        Its estimates are uncorrelated if the documents are independent, with equal variances.
        """
        vectors, singular_values, _ = linalg.svd(self._null_space[columns])
        n_undetermined = np.count_nonzero(singular_values > ROUNDING_TOLERANCE)
        estimable = vectors[:, n_undetermined:].T * self._norms[columns]
        rotation = linalg.svd(estimable @ self._whitening[columns], full_matrices=False)[0]
        combinations = np.zeros((len(estimable), self.matrix.shape[1]))
        combinations[:, columns] = rotation.T @ estimable
        return sparse.csr_array(combinations)

    def _iterate_cluster_batches(self, row_width: int) -> Iterator[np.ndarray]:
        """Yield clusters x documents indices, for clusters of equal size."""
        sizes = np.bincount(self.partition.cluster)
        starts = np.cumsum(sizes) - sizes
        for size in np.unique(sizes):
            equal_starts = starts[sizes == size]
            for batch in _split_range(len(equal_starts), size * row_width):
                yield equal_starts[batch, None] + np.arange(size)


def _compute_inflation(leverage: np.ndarray) -> np.ndarray:
    """Return (1 - leverage)^-1/2, and 1 at full leverage, where the residual is 0."""
    return np.where(leverage < FULL_LEVERAGE, 1 - leverage, 1) ** -0.5


def _split_range(count: int, values_per_item: int) -> Iterator[slice]:
    """Yield slices that cover `count` items, each with about `VALUES_PER_CHUNK` values."""
    step = max(VALUES_PER_CHUNK // values_per_item, 1)
    return (slice(start, start + step) for start in range(0, count, step))
