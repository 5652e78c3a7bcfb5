"""The view of a corpus that inference takes: counts, and environments as indices."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Documents:
    """A group is a distinct combination of environments: a row x of the paper's {0,1}^E."""

    counts: sparse.csr_array  # documents x words
    group: np.ndarray  # each document's row of `design`
    design: np.ndarray  # groups x environments booleans

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    def split_by_group(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the row of `design` and the document indices of each non-empty group."""
        order = np.argsort(self.group, kind="stable")
        groups, starts = np.unique(self.group[order], return_index=True)
        return zip(self.design[groups], np.split(order, starts)[1:], strict=True)

    def drop_empty_groups(self) -> Self:
        """Return the same documents, with only the rows of `design` that they use."""
        groups, group = np.unique(self.group, return_inverse=True)
        return replace(self, group=group, design=self.design[groups])

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, counts=self.counts[rows], group=self.group[rows])

    def __len__(self) -> int:
        return len(self.group)


class CsrArrays(NamedTuple):
    """A documents x words CSR matrix as kernels take it."""

    row_starts: np.ndarray
    words: np.ndarray
    counts: np.ndarray


def get_csr_arrays(counts: sparse.csr_array) -> CsrArrays:
    """Return the arrays of `counts` with fixed dtypes, so that each kernel compiles once."""
    return CsrArrays(
        np.require(counts.indptr, np.int64, ["C", "W"]),
        np.require(counts.indices, np.int32, ["C", "W"]),
        np.require(counts.data, np.int32, ["C", "W"]),
    )


def build_indicator_matrix(
    key: np.ndarray, weights: Any = 1.0, n_keys: int = 0
) -> sparse.csc_array:
    """Return a keys x rows matrix whose product with a table sums the rows of each key.

    Args:
        key: Each row's key.
        weights: A weight for each row, or one for all.
        n_keys: The number of keys. By default, the largest key plus 1.
    """
    entries = np.full(len(key), weights), key, np.arange(len(key) + 1)
    return sparse.csc_array(entries, (n_keys or key.max() + 1, len(key)))


def find_nonempty_rows(counts: sparse.csr_array) -> np.ndarray:
    """Return a mask of the rows of `counts` that have a stored entry."""
    return np.diff(counts.indptr) > 0
