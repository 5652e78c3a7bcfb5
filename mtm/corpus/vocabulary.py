"""The vocabulary, and the document frequency limits that select it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from mtm.corpus.stemming import stem_words
from mtm.corpus.term_counts import TermCounts
from mtm.corpus.tokenizer import Document, Tokenizer
from mtm.errors import InputError


@dataclass(frozen=True)
class Pruning:
    """Limits on a word's document frequency: an integer counts documents, a float is a share."""

    min_df: float = 2
    max_df: float = 1.0
    max_words: int | None = 20_000

    def __post_init__(self) -> None:
        for name, limit in [("min_df", self.min_df), ("max_df", self.max_df)]:
            is_share = isinstance(limit, float) and 0 <= limit <= 1
            if not (is_share or (isinstance(limit, Integral) and limit >= 0)):
                raise InputError(
                    f"{name} must be a number of documents or a share from 0.0 to 1.0; "
                    f"got {limit!r}."
                )
        if self.max_words is not None and self.max_words < 1:
            raise InputError(f"max_words must be at least 1; got {self.max_words}.")

    def select_columns(self, counts: sparse.csr_array) -> np.ndarray:
        """Return the sorted indices of the columns of `counts` that are within the limits."""
        n_documents, n_words = counts.shape
        frequency = np.bincount(counts.indices, minlength=n_words)
        low, high = (
            limit * n_documents if isinstance(limit, float) else limit
            for limit in (self.min_df, self.max_df)
        )
        kept = np.flatnonzero((max(low, 1) <= frequency) & (frequency <= high))
        return np.sort(kept[np.argsort(-frequency[kept], kind="stable")[: self.max_words]])


@dataclass(frozen=True)
class Vocabulary:
    """The word of each column of a count matrix, and the tokenizer for counting new texts.

    If the tokenizer has a `stemmer`, a column counts every word with the same stem as its own.
    """

    words: tuple[str, ...]
    tokenizer: Tokenizer

    @classmethod
    def from_term_counts(
        cls, term_counts: TermCounts, tokenizer: Tokenizer, pruning: Pruning
    ) -> tuple[Self, sparse.csr_array]:
        """Select words from `term_counts`, which `tokenizer` produced, by the limits of `pruning`.

        Returns:
            The vocabulary, in alphabetical order, and the documents' counts of its words.
        """
        if tokenizer.stemmer:
            term_counts = term_counts.merge_words(stem_words(term_counts.words, tokenizer.stemmer))
        words = tuple(term_counts.words[pruning.select_columns(term_counts.counts)])
        return cls(words, tokenizer), term_counts.select_words(words)

    def count(self, documents: Sequence[Document]) -> sparse.csr_array:
        """Return the counts of `documents`, as documents x words. Other words are ignored."""
        return self.select_counts(TermCounts.from_documents(documents, self.tokenizer))

    def select_counts(self, term_counts: TermCounts) -> sparse.csr_array:
        """Return `term_counts`, which this vocabulary's tokenizer produced, in its columns."""
        if not self.tokenizer.stemmer:
            return term_counts.select_words(self.words)
        return term_counts.sum_columns(self._match_words(term_counts.words), len(self))

    def find_columns(self, entries: Sequence[str]) -> np.ndarray:
        """Return the column of each of a user's `entries`, or -1 if it has none.

        An entry that is not in `words` is read as a text would be, so `Guns` finds `gun` under a
        stemmer, and `Supreme Court` finds the phrase `supreme_court`. It must give one word.
        """
        columns = np.array([self._column_by_word.get(entry, -1) for entry in entries], dtype=int)
        for index in np.flatnonzero(columns < 0).tolist():
            [words] = self.tokenizer.list_words([entries[index]])
            if len(words) == 1:
                [columns[index]] = self._match_words(words)
        return columns

    def list_words(self, documents: Sequence[Document]) -> list[list[str]]:
        """Return the words of each of `documents` in order, each as its column's word, if any."""
        stream = self.tokenizer.extract_words(documents)
        words = stream.strings.to_numpy(zero_copy_only=False)
        columns = self._match_words(words)
        words[columns >= 0] = np.array(self.words, dtype=object)[columns[columns >= 0]]
        return replace(stream, strings=pa.array(words, stream.strings.type)).to_lists()

    def _match_words(self, words: Collection[str]) -> np.ndarray:
        """Return the column of each of the tokenizer's `words`, or -1 if it has none."""
        columns = np.array([self._column_by_word.get(word, -1) for word in words], dtype=int)
        if self.tokenizer.stemmer:
            stems = stem_words(compress(words, columns < 0), self.tokenizer.stemmer)
            columns[columns < 0] = [self._column_by_stem.get(stem, -1) for stem in stems]
        return columns

    @cached_property
    def _column_by_word(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    @cached_property
    def _column_by_stem(self) -> dict[str, int]:
        """Stems are not saved, so words keep their columns under another Snowball version."""
        stemmer = self.tokenizer.stemmer
        stems = stem_words(self.words, stemmer) if stemmer else self.words
        return {stem: column for column, stem in enumerate(stems)}

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self):,} words)"
