"""Minibatches as sparse tensors, and the two sparse products in the ELBO."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mtm.inference.documents import Documents

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


@dataclass(frozen=True)
class SparseMatrix:
    """A CSR tensor with its transpose, which torch would otherwise recompute in every backward."""

    rows: Tensor
    columns: Tensor
    column_order: Tensor  # the index in `rows` of each entry of `columns`
    row_indices: Tensor  # of each entry of `rows`

    @classmethod
    def from_scipy(
        cls, matrix: sparse.csr_array, dtype: torch.dtype, device: torch.device | str
    ) -> Self:
        """Copy `matrix` to `device`, with values of `dtype`."""
        return cls.from_tensors(
            torch.tensor(matrix.indptr, dtype=torch.int32, device=device),
            torch.tensor(matrix.indices, dtype=torch.int32, device=device),
            torch.tensor(matrix.data, dtype=dtype, device=device),
            matrix.shape[1],
        )

    @classmethod
    def from_tensors(
        cls, pointers: Tensor, indices: Tensor, values: Tensor, n_columns: int
    ) -> Self:
        """Wrap CSR's `pointers`, `indices` and `values` as a matrix with `n_columns`."""
        shape = len(pointers) - 1, n_columns
        row_indices = torch.repeat_interleave(pointers.diff(), output_size=len(indices))
        column_pointers, order = _sort_by_column(indices, n_columns)
        csr = partial(torch.sparse_csr_tensor, check_invariants=False)
        columns = csr(
            column_pointers,
            row_indices.index_select(0, order),
            values.index_select(0, order),
            shape[::-1],
        )
        return cls(csr(pointers, indices, values, shape), columns, order, row_indices)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(dense, self)

    def gather_entries(self, dense: Tensor) -> Tensor:
        """Return the entries of `dense`, of the same shape, at this matrix's stored positions."""
        return dense.flatten().index_select(
            0, self.row_indices.long() * dense.shape[1] + self.rows.col_indices()
        )

    def sum_rows(self, weights: Tensor) -> Tensor:
        """Return each row's sum of its values times their `weights`."""
        weighted = self.rows.values() * weights
        return weighted.new_zeros(len(self.rows)).index_add(0, self.row_indices.long(), weighted)

    def compute_log_likelihood(self, doc_topic: Tensor, word_topic: Tensor) -> Tensor:
        """Return sum_dv count_dv log(`doc_topic`_d . `word_topic`_v), over non-zero counts."""
        return _LogLikelihood.apply(doc_topic, word_topic, self)


def build_features(counts: sparse.csr_array, uses_log_counts: bool) -> sparse.csr_array:
    """Return the encoder's input: log(1 + `counts`) if `uses_log_counts`, and else `counts`."""
    return counts.astype(float).log1p() if uses_log_counts else counts


@dataclass(frozen=True, eq=False)
class Batch:
    """A minibatch. Its groups are the distinct combinations of environments in it."""

    features: SparseMatrix  # documents x words, for the encoder
    counts: SparseMatrix  # documents x (groups x words): each document in its group's columns
    group: Tensor  # each document's group
    design: Tensor  # groups x environments, of 0 and 1

    @classmethod
    def from_documents(
        cls,
        documents: Documents,
        dtype: torch.dtype = torch.float32,
        device: torch.device | str = "cpu",
        uses_log_counts: bool = True,
    ) -> Self:
        """Copy `documents` to `device` as `dtype`. `uses_log_counts` is as in `build_features`."""
        counts = documents.counts
        n_documents, n_words = counts.shape
        groups, group = np.unique(documents.group, return_inverse=True)
        columns = counts.indices + n_words * np.repeat(group, np.diff(counts.indptr))
        by_group = sparse.csr_array(
            (counts.data, columns, counts.indptr), (n_documents, len(groups) * n_words)
        )
        return cls(
            SparseMatrix.from_scipy(build_features(counts, uses_log_counts), dtype, device),
            SparseMatrix.from_scipy(by_group, dtype, device),
            torch.tensor(group, device=device),
            torch.tensor(documents.design[groups], dtype=dtype, device=device),
        )

    def __len__(self) -> int:
        return len(self.group)


class Batches:
    """A fixed partition of `documents` into batches of about `size`, reordered in every epoch."""

    def __init__(
        self, documents: Documents, size: int, device: torch.device, uses_log_counts: bool = True
    ) -> None:
        order = torch.randperm(len(documents)).numpy()
        n_batches = min(math.ceil(len(order) / size), len(order) // 2)  # batch norm needs two rows
        self.batches = [
            Batch.from_documents(documents[rows], device=device, uses_log_counts=uses_log_counts)
            for rows in np.array_split(order, n_batches)
        ]

    def __iter__(self) -> Iterator[Batch]:
        """A generator, as Lightning creates the iterator before it restores the random state."""
        for index in torch.randperm(len(self)).tolist():
            yield self.batches[index]

    def __len__(self) -> int:
        return len(self.batches)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        return _multiply_sparse(matrix.rows, dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply_sparse(ctx.matrix.columns, gradient), None


class _LogLikelihood(torch.autograd.Function):
    """With R = counts / probabilities, the gradients are R @ word_topic and R.T @ doc_topic."""

    @staticmethod
    def forward(ctx: Any, doc_topic: Tensor, word_topic: Tensor, counts: SparseMatrix) -> Tensor:
        sampled = torch.sparse.sampled_addmm(counts.rows, doc_topic, word_topic.T, beta=0)
        probabilities = sampled.values().clamp_min(1e-30)
        ctx.counts = counts
        ctx.save_for_backward(doc_topic, word_topic, probabilities)
        return counts.rows.values() @ probabilities.log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        doc_topic, word_topic, probabilities = ctx.saved_tensors
        counts = ctx.counts
        ratios = gradient * counts.rows.values() / probabilities
        by_column = ratios.index_select(0, counts.column_order)
        return (
            _multiply_sparse(counts.rows, word_topic, ratios),
            _multiply_sparse(counts.columns, doc_topic, by_column),
            None,
        )


def _sort_by_column(indices: Tensor, n_columns: int) -> tuple[Tensor, Tensor]:
    """Return the transpose's row pointers, and the order of its entries."""
    if indices.is_cpu:  # SciPy's counting sort takes a fraction of the time of torch's sort
        positions = np.arange(len(indices), dtype=np.int32)
        row = sparse.csr_array((positions, indices.numpy(), [0, len(indices)]), (1, n_columns))
        columns = row.tocsc()
        return torch.from_numpy(columns.indptr).int(), torch.from_numpy(columns.data)
    sorted_indices, order = indices.sort(stable=True)
    boundaries = torch.arange(n_columns + 1, dtype=torch.int32, device=indices.device)
    return torch.searchsorted(sorted_indices, boundaries, out_int32=True), order.int()


def _multiply_sparse(matrix: Tensor, dense: Tensor, values: Tensor | None = None) -> Tensor:
    """Return `matrix @ dense`, with other `values` if given. It is faster than torch.sparse.mm."""
    return torch.nn.functional.embedding_bag(
        matrix.col_indices(),
        dense.detach().contiguous(),
        matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values() if values is None else values,
        include_last_offset=True,
    )
