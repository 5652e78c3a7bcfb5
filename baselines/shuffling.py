"""Batches that are reshuffled in every epoch, from a corpus that stays on the device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from mtm.inference.documents import Documents
from mtm.inference.variational.batches import SparseMatrix


class ShuffledBatches:
    """Iterating yields the counts and design of each of an epoch's `n_batches`.

    The host computes each batch's size, so it never synchronizes with the device.
    """

    def __init__(self, documents: Documents, n_batches: int, device: torch.device) -> None:
        self.n_batches, self.device = n_batches, device
        self.counts = documents.counts
        self.words = torch.tensor(self.counts.indices, dtype=torch.int32, device=device)
        self.values = torch.tensor(self.counts.data, dtype=torch.float32, device=device)
        self.pointers = torch.tensor(self.counts.indptr, dtype=torch.int32, device=device)
        design = documents.design[documents.group]
        self.design = torch.tensor(design, dtype=torch.float32, device=device)

    def __iter__(self) -> Iterator[tuple[SparseMatrix, Tensor]]:
        order = torch.randperm(len(self.design))
        sizes = np.array_split(np.diff(self.counts.indptr)[order.numpy()], self.n_batches)
        batches = order.to(self.device).tensor_split(self.n_batches)
        for rows, row_sizes in zip(batches, sizes, strict=True):
            yield self._gather_counts(rows, int(row_sizes.sum())), self.design[rows]

    def _gather_counts(self, rows: Tensor, n_entries: int) -> SparseMatrix:
        starts = self.pointers[rows]
        sizes = self.pointers[rows + 1] - starts
        pointers = torch.nn.functional.pad(sizes.cumsum(0, dtype=torch.int32), (1, 0))
        shifts = (starts - pointers[:-1]).repeat_interleave(sizes, output_size=n_entries)
        entries = shifts + torch.arange(n_entries, dtype=torch.int32, device=self.device)
        words, values = (each.index_select(0, entries) for each in (self.words, self.values))
        return SparseMatrix.from_tensors(pointers, words, values, self.counts.shape[1])
