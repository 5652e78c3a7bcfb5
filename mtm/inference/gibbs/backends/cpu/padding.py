"""Matrices whose rows are padded with zeros to whole cache lines, for unmasked SIMD access."""

import numpy as np

from mtm.inference.kernels.simd_codegen import VECTOR_LENGTH


def round_up_to_cache_line(n_columns: int) -> int:
    """Return the padded length of a row of `n_columns` float32 values."""
    return -(-n_columns // VECTOR_LENGTH) * VECTOR_LENGTH


def allocate_padded(n_rows: int, n_columns: int) -> np.ndarray:
    """Return `n_rows` float32 rows of at least `n_columns` zeros, each aligned to a cache line."""
    row_length = round_up_to_cache_line(n_columns)
    buffer = np.zeros(n_rows * row_length + VECTOR_LENGTH, np.float32)
    offset = -buffer.ctypes.data // buffer.itemsize % VECTOR_LENGTH
    return buffer[offset : offset + n_rows * row_length].reshape(n_rows, row_length)


def pad_rows(matrix: np.ndarray) -> np.ndarray:
    """Return a padded copy of `matrix`."""
    padded = allocate_padded(*matrix.shape)
    padded[:, : matrix.shape[1]] = matrix
    return padded
