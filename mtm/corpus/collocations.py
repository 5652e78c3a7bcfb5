"""Detecting collocations, such as "supreme court". docs/files.md states the rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import pdtrc

from mtm.corpus.phrases import Phrase, Spans
from mtm.corpus.token_stream import TokenStream
from mtm.corpus.tokenizer import Document, Tokenizer

MAX_SAMPLE_LENGTH = 2**24  # characters or given tokens, which bounds the time and memory
MIN_NPMI = 0.5
MIN_COUNT, MIN_RATE = 5, 1e-5  # occurrences, and occurrences per counted word
MIN_AUTHOR_COUNT = 3
SIGNIFICANCE_LEVEL = 0.05  # over all pairs, by Bonferroni's correction
MIN_EXTENSION_SHARE = 0.5  # of a collocation's occurrences, which must be exceeded
MAX_WORD_COUNT = 4
COPY_LENGTH = 5  # a run of this many words that has occurred before is copied text
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

# The only stop words that may stand inside a collocation, as in "secretary of state".
_CONNECTORS = {
    "english": "of",
    "catalan": "de d del dels",
    "dutch": "van",
    "french": "de d du des",
    "italian": "di d del dell della dello dei degli delle",
    "portuguese": "de do da dos das",
    "romanian": "de",
    "spanish": "de del",
}
# A custom token such as "court." may end a sentence. One with an underscore is already a phrase.
_CUSTOM_WORD, _BUILT_IN_WORD = r"^\pL([^_]*[\pL\pM\pN])?$", "^[^_]*$"


@dataclass(frozen=True)
class _Words:
    """The words of a stream that are evidence, in order, with one array element each.

    Attributes:
        position: The word's position in the stream.
        key: Equal for words that count as one.
        link: What precedes the next word: 0 for nothing, the key of a connector, which is
            positive, or -1 if no phrase can span it.
    """

    position: np.ndarray
    document: np.ndarray
    key: np.ndarray
    link: np.ndarray

    @classmethod
    def from_stream(cls, stream: TokenStream, tokenizer: Tokenizer) -> Self:
        """Select the words of `stream`, which `tokenizer` produced, except in copied text."""
        strings = stream.strings
        keys = pd.factorize(np.array(tokenizer.compute_keys(strings), dtype=object))[0] + 1
        pattern = _CUSTOM_WORD if tokenizer.is_custom else _BUILT_IN_WORD
        is_word = tokenizer.find_words(strings)
        is_eligible = is_word & np.asarray(pc.match_substring_regex(strings, pattern))
        position = np.flatnonzero(is_eligible[stream.indices])
        document = np.searchsorted(stream.offsets, position, side="right") - 1
        is_original = ~_find_copied_words(keys[stream.indices[position]], document)
        position, document = position[is_original], document[is_original]

        connectors = " ".join(_CONNECTORS.get(name, "") for name in tokenizer.languages).split()
        is_connector = pc.utf8_lower(strings).to_pandas().isin(connectors).to_numpy() & ~is_word
        connector = np.where(is_connector, keys, -1)[stream.indices[position[:-1] + 1]]
        gap = np.where(np.diff(document) == 0, np.diff(position), 0)
        link = np.full(len(position), -1)
        link[:-1] = np.select([gap == 1, gap == 2], [0, connector], -1)
        return cls(position, document, keys[stream.indices[position]], link)

    def group_spans(self, start: np.ndarray, word_count: int) -> Spans:
        """Return the spans of `word_count` words from each `start`, with equal ones numbered."""
        columns = [self.key[start + offset] for offset in range(word_count)]
        columns += [self.link[start + offset] for offset in range(word_count - 1)]
        return Spans(start, start + word_count, pd.factorize(_hash_rows(columns))[0])


@dataclass(frozen=True)
class _Support:
    """The evidence that a collocation needs. `document` and `author` have an element per word."""

    document: np.ndarray
    author: np.ndarray
    min_document_count: float

    def select_spans(self, spans: Spans) -> Spans:
        """Return the occurrences of those phrases in `spans` that have the evidence."""
        spans = spans[_count_occurrences(spans) >= max(MIN_COUNT, MIN_RATE * len(self.author))]
        author_count = np.count_nonzero(np.bincount(self.author))
        min_author_count = min(MIN_AUTHOR_COUNT, (author_count + 1) // 2)
        sources = {"author": self.author[spans.start], "document": self.document[spans.start]}
        counts = pd.DataFrame(sources).groupby(spans.phrase).transform("nunique")
        has_authors = counts.author >= min_author_count
        return spans[(has_authors & (counts.document >= self.min_document_count)).to_numpy()]


def detect_collocations(
    documents: Sequence[Document], tokenizer: Tokenizer, authors: np.ndarray, min_df: float
) -> Tokenizer:
    """Return `tokenizer` with the collocations of `documents` in place of any that it has.

    Args:
        documents: The texts or lists of tokens. A seeded sample is used if they are many.
        tokenizer: Its stop words, phrases and stemmer apply.
        authors: A non-negative integer for each document, equal for those of one author.
        min_df: As in `Pruning`. The words of a pruned phrase would be lost.
    """
    rows = np.random.default_rng(0).permutation(len(documents))
    lengths = np.fromiter(map(len, documents), int, len(documents))[rows]
    rows = np.sort(rows[np.cumsum(lengths) - lengths < MAX_SAMPLE_LENGTH])
    tokenizer = replace(tokenizer, collocations=())
    stream = tokenizer.extract_tokens([documents[row] for row in rows])
    words = _Words.from_stream(stream, tokenizer)
    min_document_count = min_df * len(rows) if isinstance(min_df, float) else min_df
    support = _Support(words.document, authors[rows][words.document], min_document_count)

    candidates = [_find_pairs(words, support)]
    for word_count in range(3, MAX_WORD_COUNT + 1):
        candidates.append(support.select_spans(_extend_spans(candidates[-1], words, word_count)))
    spans = _rank_phrases(candidates)
    spans = support.select_spans(spans.drop_overlaps(spans.phrase))
    return replace(tokenizer, collocations=_spell_phrases(spans, words, stream))


def _find_copied_words(key: np.ndarray, document: np.ndarray) -> np.ndarray:
    """Mark the words in a repeat of `COPY_LENGTH` words, or of the whole of a shorter document."""
    lengths = np.bincount(document)
    last = (np.cumsum(lengths) - 1)[document]
    index = np.arange(len(key))
    start = np.flatnonzero(last - index + 1 >= np.minimum(lengths[document], COPY_LENGTH))
    window = [np.minimum(start + offset, last[start]) for offset in range(COPY_LENGTH)]
    is_repeat = pd.Index(_hash_rows([key[each] for each in window])).duplicated()
    is_copied = np.zeros(len(key), bool)
    for each in window:
        is_copied[each[is_repeat]] = True
    return is_copied


def _find_pairs(words: _Words, support: _Support) -> Spans:
    """Return the occurrences of the pairs that are strongly and significantly associated.

    NPMI = log(p(x, y) / (p(x) p(y))) / -log p(x, y) (Bouma 2009). It is also high for words that
    only share a subject, so a pair must be more frequent than in shuffled documents.
    """
    start = np.flatnonzero(words.link >= 0)
    pairs = words.group_spans(start[words.key[start] != words.key[start + 1]], 2)
    test_count = pairs.phrase.max(initial=0) + 1
    word_share = np.bincount(words.key) / max(len(words.key), 1)
    joint = _count_occurrences(pairs) / max(len(words.key), 1)
    independent = word_share[words.key[pairs.start]] * word_share[words.key[pairs.start + 1]]
    pairs = support.select_spans(pairs[np.log(joint / independent) >= -MIN_NPMI * np.log(joint)])
    if not len(pairs):
        return pairs
    _, first, pair, counts = np.unique_all(pairs.phrase)
    p_values = pdtrc(counts - 1, _count_shuffled_pairs(words, pairs.start[first]))
    return pairs[(p_values < SIGNIFICANCE_LEVEL / test_count)[pair]]


def _count_shuffled_pairs(words: _Words, start: np.ndarray) -> np.ndarray:
    """Return Σ_d n_dx n_dy / n_d for the words x and y at each `start`.

    It is the expected count of x before y if the words of each document d are shuffled.
    """
    counts = sparse.csr_array((np.ones(len(words.key), np.float32), (words.key, words.document)))
    products = counts[words.key[start]].multiply(counts[words.key[start + 1]])
    return products @ (1 / np.bincount(words.document).clip(1))


def _extend_spans(spans: Spans, words: _Words, word_count: int) -> Spans:
    """Extend each phrase to `word_count` words, by the neighbour of most of its occurrences."""
    min_count = MIN_EXTENSION_SHARE * _count_occurrences(spans)
    starts = []
    for start, link in [(spans.start - 1, spans.start - 1), (spans.start, spans.end - 1)]:
        is_linked = words.link[link] >= 0  # index -1 is the last word, which has no link
        extended = words.group_spans(start[is_linked], word_count)
        starts.append(extended.start[_count_occurrences(extended) > min_count[is_linked]])
    return words.group_spans(np.union1d(*starts), word_count)


def _rank_phrases(spans_by_length: Sequence[Spans]) -> Spans:
    """Return all spans, with the phrases numbered by descending length and then frequency."""
    counts = np.concatenate([_count_occurrences(spans) for spans in spans_by_length])
    spans = Spans.concatenate(spans_by_length)
    columns = np.column_stack([spans.start - spans.end, -counts, spans.phrase])
    return replace(spans, phrase=np.unique(columns, axis=0, return_inverse=True)[1])


def _spell_phrases(spans: Spans, words: _Words, stream: TokenStream) -> tuple[Phrase, ...]:
    """Return the tokens of one occurrence of each phrase, in the order of the phrases' numbers."""
    examples = spans[np.unique(spans.phrase, return_index=True)[1]]
    strings = stream.strings.to_numpy(zero_copy_only=False)
    bounds = zip(words.position[examples.start], words.position[examples.end - 1] + 1, strict=True)
    return tuple(tuple(strings[stream.indices[start:end]]) for start, end in bounds)


def _count_occurrences(spans: Spans) -> np.ndarray:
    """Return, for each of `spans`, the number of spans with its phrase."""
    return np.bincount(spans.phrase)[spans.phrase]


def _hash_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Return a 64-bit hash of each row of the integer `columns`."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes += column.astype(np.uint64)
        hashes *= _HASH_MULTIPLIER
    return hashes
