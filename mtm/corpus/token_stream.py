"""The tokens of many documents as integer arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse


@dataclass(frozen=True)
class TokenStream:
    """Document i has the tokens `strings[indices[offsets[i]:offsets[i + 1]]]`."""

    offsets: np.ndarray
    indices: np.ndarray
    strings: pa.Array  # distinct

    @classmethod
    def from_lists(cls, lists: pa.Array) -> Self:
        """Encode `lists`, an Arrow array with a list of strings per document."""
        encoded = lists.values.dictionary_encode()
        return cls(lists.offsets.to_numpy(), encoded.indices.to_numpy(), encoded.dictionary)

    def expand_tokens(self, parts: TokenStream) -> TokenStream:
        """Replace each token i with the tokens of document i of `parts`."""
        expanded = pa.LargeListArray.from_arrays(parts.offsets, parts.indices).take(self.indices)
        offsets = expanded.offsets.to_numpy()[self.offsets]
        return TokenStream(offsets, expanded.values.to_numpy(), parts.strings)

    def select_strings(self, is_kept: np.ndarray) -> TokenStream:
        """Return only the tokens of the `strings` for which `is_kept` is True."""
        selected = self.select_positions(is_kept[self.indices])
        new_indices = np.cumsum(is_kept, dtype=np.int32) - 1
        strings = self.strings.filter(is_kept)
        return TokenStream(selected.offsets, new_indices[selected.indices], strings)

    def count_strings(self) -> sparse.csr_array:
        """Return the documents x `strings` counts."""
        entries = (
            np.ones(len(self.indices), np.int32),
            self.indices.copy(),
            self.offsets.astype(np.int32),
        )
        counts = sparse.csr_array(entries, shape=(len(self.offsets) - 1, len(self.strings)))
        counts.sum_duplicates()
        return counts

    def to_lists(self) -> list[list[str]]:
        """Return each document's tokens."""
        tokens: Sequence[str] = self.strings.to_numpy(zero_copy_only=False)[self.indices].tolist()
        return [list(tokens[start:end]) for start, end in pairwise(self.offsets.tolist())]

    def select_positions(self, is_kept: np.ndarray) -> TokenStream:
        """Return only the tokens at the positions for which `is_kept` is True."""
        positions = np.flatnonzero(is_kept)
        offsets = np.searchsorted(positions, self.offsets)
        return TokenStream(offsets, self.indices[positions], self.strings)
