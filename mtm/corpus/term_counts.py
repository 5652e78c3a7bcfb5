"""Word counts before pruning, so that a new vocabulary or split needs no tokenization."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mtm.corpus.tokenizer import Document, Tokenizer

BATCH_LENGTH = 2**23  # characters, or given tokens, which bounds the temporary memory
MIN_BATCH_LENGTH = 2**18
MAX_THREAD_COUNT = 4  # segmentation holds the GIL, so more threads would only use more memory


@dataclass(frozen=True, eq=False)
class TermCounts:
    """Documents x words, with the words in alphabetical order and none pruned."""

    counts: sparse.csr_array
    words: np.ndarray

    @classmethod
    def from_documents(cls, documents: Sequence[Document], tokenizer: Tokenizer) -> Self:
        """Count the words that `tokenizer` extracts from `documents`, in parallel batches."""
        length = sum(map(len, documents))
        # Arrow releases the GIL. A user's function may not be thread-safe.
        thread_count = 1 if tokenizer.split else min(os.process_cpu_count() or 1, MAX_THREAD_COUNT)
        # Batches are as few as possible, because each segments its distinct chunks again.
        n_batches = max(length // BATCH_LENGTH + 1, min(thread_count, length // MIN_BATCH_LENGTH))
        bounds = np.linspace(0, len(documents), n_batches + 1).astype(int)

        def count_batch(rows: tuple[int, int]) -> tuple[sparse.csr_array, pa.Array]:
            stream = tokenizer.extract_words(documents[slice(*rows)])
            return stream.count_strings(), stream.strings

        with ThreadPoolExecutor(thread_count) as executor:
            batches = list(executor.map(count_batch, pairwise(bounds)))
        words = pa.concat_arrays([strings for _, strings in batches]).unique().sort()
        blocks = []
        for counts, strings in batches:
            columns = pc.index_in(strings, words).to_numpy()[counts.indices]
            shape = counts.shape[0], len(words)
            blocks.append(sparse.csr_array((counts.data, columns, counts.indptr), shape))
        counts = sparse.vstack(blocks, format="csr")
        counts.sort_indices()
        return cls(counts, words.to_numpy(zero_copy_only=False))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, counts=self.counts[rows])

    def select_words(self, words: Sequence[str]) -> sparse.csr_array:
        """Return documents x `words`. A word that does not occur has a column of zeros."""
        padded = self.counts.copy()
        padded.resize(padded.shape[0], len(self.words) + 1)  # index -1 selects the zero column
        columns = pd.Index(self.words, dtype=object).get_indexer(pd.Index(words, dtype=object))
        return padded[:, columns].sorted_indices()

    def sum_columns(self, targets: np.ndarray, column_count: int) -> sparse.csr_array:
        """Return documents x `column_count`, with word i added to column `targets[i]` unless -1."""
        sources = np.flatnonzero(targets >= 0).astype(np.int32)
        entries = np.ones(len(sources), np.int32), (sources, targets[sources].astype(np.int32))
        indicator = sparse.csr_array(entries, shape=(len(self.words), column_count))
        counts = self.counts @ indicator
        counts.sort_indices()
        return counts

    def merge_words(self, keys: Sequence[str]) -> TermCounts:
        """Merge the words with equal `keys` into the most frequent one, the first in a tie."""
        group = pd.factorize(np.array(keys, dtype=object))[0]
        by_frequency = np.argsort(-self.counts.sum(axis=0), kind="stable")
        most_frequent = by_frequency[np.unique(group[by_frequency], return_index=True)[1]]
        kept, targets = np.unique(most_frequent[group], return_inverse=True)
        return TermCounts(self.sum_columns(targets, len(kept)), self.words[kept])

    def group_duplicates(self) -> np.ndarray:
        """Return an integer for each document, equal for documents with the same word counts."""
        entries = np.column_stack([self.counts.indices, self.counts.data])
        keys = [entries[start:end].tobytes() for start, end in pairwise(self.counts.indptr)]
        return pd.factorize(np.array(keys, dtype=object))[0]
