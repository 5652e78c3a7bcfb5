"""The sampler's initial state: spectral clusters of documents, with each group's style removed."""

import numpy as np
from scipy import sparse

from mtm.inference.documents import CsrArrays, Documents
from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.row_sums import sum_rows_by_key
from mtm.inference.kernels.simd import RowWidth, fill_row, get_row_width, load_row, store_row

POWER_ITERATIONS = 3
K_MEANS_ITERATIONS = 10
K_MEANS_DOCUMENTS_PER_CLUSTER = 200
SAMPLE_ENTRIES_PER_CLUSTER = 30_000  # non-zero counts in the sample that determines the axes


class SpectralClustering:
    """Draws clusterings of documents, by spherical k-means on approximate principal axes.

    Args:
        documents: None may be empty.
        n_clusters: The number of clusters, and of axes.
        rng: Draws the sample of documents that determines the axes.
    """

    def __init__(self, documents: Documents, n_clusters: int, rng: np.random.Generator) -> None:
        matrix, styles = _standardize_counts(documents)
        self._n_clusters = n_clusters
        self._matrix, self._styles = _get_arrays(matrix), _normalize_columns(styles)
        self._sample, sample, sample_styles = self._matrix, matrix, self._styles
        if (thinning := round(matrix.nnz / (SAMPLE_ENTRIES_PER_CLUSTER * n_clusters))) > 1:
            rows = rng.integers(thinning, size=len(documents)) == 0
            sample, sample_styles = matrix[rows], _normalize_columns(styles[rows])
            self._sample = _get_arrays(sample)
        self._style_words = (sample_styles.T @ sample).toarray()

    def draw_clusters(self, rng: np.random.Generator) -> np.ndarray:
        """Return each document's cluster, from initial axes and centres that `rng` draws."""
        n_clusters, points = self._n_clusters, self._draw_points(rng)
        sample_size = K_MEANS_DOCUMENTS_PER_CLUSTER * n_clusters
        sampled_points = _normalize_rows(points[rng.permutation(len(points))[:sample_size]])
        centres = sampled_points[np.arange(n_clusters) % len(sampled_points)]
        for _ in range(K_MEANS_ITERATIONS):
            nearest = (sampled_points @ centres.T).argmax(axis=1)
            centres = _normalize_rows(sum_rows_by_key(sampled_points, nearest, n_clusters))
        return (points @ centres.T).argmax(axis=1)

    def _draw_points(self, rng: np.random.Generator) -> np.ndarray:
        """Power iteration on R = (I - S S') X, for the styles S: R'R = X'X - (S'X)'(S'X)."""
        style_words, width = self._style_words, get_row_width(self._n_clusters)
        axes = rng.random((style_words.shape[1], self._n_clusters), np.float32) - np.float32(0.5)
        projected = np.empty((len(self._sample.row_starts) - 1, self._n_clusters), np.float32)
        for _ in range(POWER_ITERATIONS):
            _multiply_matrix(self._sample, axes, projected, width)
            axes = -style_words.T @ (style_words @ axes)
            _add_transposed_product(self._sample, projected, axes, width)
            axes = _orthonormalize_columns(axes)
        points = np.empty((self._styles.shape[0], self._n_clusters), np.float32)
        _multiply_matrix(self._matrix, axes, points, width)
        points -= self._styles @ (self._styles.T @ points)
        return points


def _standardize_counts(documents: Documents) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return sqrt(count / its group's expected count), and a documents x groups style basis.

    In a corpus without topics, the first matrix would lie near the column space of the second.
    """
    counts, group = documents.counts, documents.group
    n_documents, n_words = counts.shape
    damped = sparse.csr_array(
        (np.sqrt(counts.data, dtype=np.float32), counts.indices, counts.indptr), counts.shape
    )
    lengths = damped.sum(axis=1)
    membership = sparse.csr_array((np.ones_like(lengths), group, np.arange(n_documents + 1)))
    group_counts = (membership.T.tocsr() @ damped).toarray()
    word_counts = group_counts.sum(axis=0) + 0.5
    group_counts += word_counts * (n_words / 2 / word_counts.sum())
    weights = np.sqrt(group_counts.sum(axis=1, keepdims=True) / group_counts)
    row_sizes = np.diff(counts.indptr)
    damped.data *= weights[np.repeat(group, row_sizes), counts.indices]
    damped.data *= np.repeat((lengths + 1) ** -0.5, row_sizes)
    membership.data = np.sqrt(lengths)
    return damped, membership


def _get_arrays(matrix: sparse.csr_array) -> CsrArrays:
    """Unsigned indices spare the kernels a check for negative ones."""
    return CsrArrays(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data)


def _orthonormalize_columns(matrix: np.ndarray) -> np.ndarray:
    """Through the Gram matrix, which for a tall `matrix` is several times as fast as QR."""
    eigenvalues, vectors = np.linalg.eigh(matrix.T @ matrix)
    return matrix @ (vectors / np.sqrt(eigenvalues.clip(1e-6 * abs(eigenvalues[-1]) + 1e-12)))


def _normalize_columns(matrix: sparse.csr_array) -> sparse.csr_array:
    return (matrix * np.maximum(matrix.power(2).sum(axis=0), 1e-9) ** -0.5).tocsr()


def _normalize_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-9))


# SciPy's products with a few dozen columns take several times as long as these.
@compile_kernel
def _multiply_matrix(
    matrix: CsrArrays, axes: np.ndarray, points: np.ndarray, width: RowWidth
) -> None:
    """Set `points` = `matrix` @ `axes`."""
    row_starts, words, values = matrix
    for row in range(len(points)):
        point = fill_row(0, width)
        for entry in range(row_starts[row], row_starts[row + 1]):
            point = point + load_row(axes, words[entry], width) * values[entry]
        store_row(points, row, point)


@compile_kernel
def _add_transposed_product(
    matrix: CsrArrays, points: np.ndarray, axes: np.ndarray, width: RowWidth
) -> None:
    """Add `matrix`.T @ `points` to `axes`."""
    row_starts, words, values = matrix
    for row in range(len(points)):
        point = load_row(points, row, width)
        for entry in range(row_starts[row], row_starts[row + 1]):
            word = words[entry]
            store_row(axes, word, load_row(axes, word, width) + point * values[entry])
