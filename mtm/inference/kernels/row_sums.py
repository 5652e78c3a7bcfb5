"""Sums of a table's rows by key, for loops in which a sparse product's overhead would dominate."""

import numpy as np

from mtm.inference.kernels.jit import compile_kernel


@compile_kernel
def sum_rows_by_key(rows: np.ndarray, keys: np.ndarray, n_keys: int) -> np.ndarray:
    """Return `n_keys` rows: for each key, the sum of the `rows` that have it in `keys`."""
    sums = np.zeros((n_keys, rows.shape[1]), rows.dtype)
    for row in range(len(rows)):
        key = keys[row]
        for column in range(rows.shape[1]):
            sums[key, column] += rows[row, column]
    return sums
