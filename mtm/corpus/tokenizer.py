"""From documents to their words: segmentation, phrases and stop words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtm.corpus.languages import ENGLISH_STOP_WORDS
from mtm.corpus.phrases import Phrase, Spans, find_phrases, join_spans
from mtm.corpus.segmentation import PUNCTUATION, normalize_case, split_texts
from mtm.corpus.stemming import stem_words
from mtm.corpus.token_stream import TokenStream
from mtm.errors import InputError

type Document = str | Sequence[str]  # a text, or its tokens

# Two characters that start with a letter, a phrase, or one Han or Hangul character.
_WORD = r"^\pL.|_|^[\p{Han}\p{Hangul}]$"


@dataclass(frozen=True)
class Tokenizer:
    """Extracts the lower-cased words of documents, in any script.

    Attributes:
        stop_words: The words to drop.
        phrases: Each counts as one word, written with underscores.
        split: A custom function that replaces the built-in rules. Its tokens keep their case.
        pretokenized: Whether documents are lists of tokens, or tokens joined by spaces.
        stop_phrases: Stop words of several tokens. Their joined forms are in `stop_words`.
        languages: The names of the texts' languages, the most frequent first.
        stemmer: The Snowball algorithm by which a `Vocabulary` merges words, if any. Phrases
            then match any inflection.
        collocations: The tokens of each detected phrase, in order of precedence. None if phrases
            are not detected.
    """

    stop_words: frozenset[str] = ENGLISH_STOP_WORDS
    phrases: tuple[str, ...] = ()
    split: Callable[[str], Iterable[str]] | None = None
    pretokenized: bool = False
    stop_phrases: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    stemmer: str | None = None
    collocations: tuple[Phrase, ...] | None = None

    def with_extra_stop_words(self, entries: Iterable[str]) -> Self:
        """Return a copy that also drops `entries`, such as `#tag`, `covid-19` or `Mr. Speaker`."""
        entries = sorted(set(entries))
        words = {normalize_case(entry) for entry in entries} if self.is_custom else set()
        stop_phrases = list(self.stop_phrases)
        for entry, tokens in zip(entries, self._split_entries(entries), strict=True):
            if len(parts := _drop_punctuation(tokens)) > 1:
                stop_phrases.append(entry)
            if parts:
                words.add("_".join(parts))
        return replace(self, stop_words=self.stop_words | words, stop_phrases=tuple(stop_phrases))

    def list_words(self, documents: Sequence[Document]) -> list[list[str]]:
        """Return the words of each of `documents`, in order."""
        return self.extract_words(documents).to_lists()

    def extract_words(self, documents: Sequence[Document]) -> TokenStream:
        """Return the tokens of `documents` that count, with phrases joined."""
        stream = self.extract_tokens(documents)
        return stream.select_strings(self.find_words(stream.strings))

    def extract_tokens(self, documents: Sequence[Document]) -> TokenStream:
        """Return all tokens of `documents`, with phrases joined.

        Given phrases are matched first: from left to right, and the longest at each position.
        """
        has_phrases = bool(self._given_phrases) or self.collocations is not None
        stream = self.split_documents(documents, with_punctuation=has_phrases)
        if self._given_phrases:
            spans = find_phrases(stream, _lower_strings(stream.strings), self._given_phrases)
            stream = _join_phrases(stream, spans.drop_overlaps(priority=spans.start))
        if self._keyed_phrases:
            spans = find_phrases(stream, self.compute_keys(stream.strings), self._keyed_phrases)
            stream = _join_phrases(stream, spans.drop_overlaps(priority=spans.phrase))
        return stream

    def find_words(self, tokens: pa.Array) -> np.ndarray:
        """Return a mask of the `tokens` that count: the words that are not stop words."""
        if self.is_custom:
            lowered = _lower_strings(tokens)
            is_word = [bool(each.strip()) and each not in self.stop_words for each in lowered]
        else:
            is_stop_word = pc.is_in(tokens, _to_arrow_strings(list(self.stop_words)))
            is_word = pc.and_not(pc.match_substring_regex(tokens, _WORD), is_stop_word)
        return np.asarray(is_word, dtype=bool)

    def compute_keys(self, tokens: pa.Array) -> list[str]:
        """Return the form of each of `tokens` that phrases match: its stem, or its lower case."""
        keys = _lower_strings(tokens)
        if not self.stemmer:
            return keys
        # The prefix keeps the stop word "can" apart from the stem of "cans".
        triples = zip(keys, stem_words(keys, self.stemmer), self.find_words(tokens), strict=True)
        return [stem if is_word else f"\0{key}" for key, stem, is_word in triples]

    def split_documents(
        self, documents: Sequence[Document], with_punctuation: bool = True
    ) -> TokenStream:
        """Return all tokens of `documents`. Punctuation is complete only `with_punctuation`."""
        if not self.is_custom:
            texts = _to_arrow_strings(list(map(to_text, documents)))
            is_turkish = self.languages[:1] == ("turkish",)
            with_breaks = with_punctuation and self.collocations is not None
            return split_texts(texts, is_turkish, with_punctuation, with_breaks)
        lists = list(map(self._split_custom, documents))
        tokens = _to_arrow_strings([token for tokens in lists for token in tokens])
        offsets = np.cumsum([0, *map(len, lists)])
        return TokenStream.from_lists(pa.LargeListArray.from_arrays(offsets, tokens))

    @property
    def is_custom(self) -> bool:
        """Whether the tokens come from the user, and not from the built-in rules."""
        return self.pretokenized or self.split is not None

    @cached_property
    def _given_phrases(self) -> list[Phrase]:
        return self._list_variants([*self.phrases, *self.stop_phrases])

    @cached_property
    def _keyed_phrases(self) -> list[Phrase]:
        """The phrases that match by `compute_keys`, as keys, in order of precedence."""
        inflected = self._list_variants(self.phrases) if self.stemmer else []
        phrases = [*sorted(inflected, key=len, reverse=True), *(self.collocations or ())]
        tokens = _to_arrow_strings([token for phrase in phrases for token in phrase])
        keys = iter(self.compute_keys(tokens))
        return [tuple(islice(keys, len(phrase))) for phrase in phrases]

    def _list_variants(self, entries: Sequence[str]) -> list[Phrase]:
        """Return the token sequences that `entries` match. "St. Louis" also matches "St Louis"."""
        variants = []
        for tokens in self._split_entries(entries):
            if parts := _drop_punctuation(tokens):
                variants += [tokens, parts]
        return variants

    def _split_entries(self, entries: Sequence[str]) -> list[tuple[str, ...]]:
        lists = self.split_documents(entries).to_lists() if entries else []
        return [tuple(token.lower() for token in tokens) for tokens in lists]

    def _split_custom(self, document: Document) -> Sequence[str]:
        if not isinstance(document, str):
            return document
        if not (self.split and document):
            return document.split()
        tokens = self.split(document)
        if isinstance(tokens, Iterable) and not isinstance(tokens, str):
            tokens = list(tokens)
            if all(isinstance(token, str) for token in tokens):
                return tokens
        raise InputError(f"tokenizer must return a list of strings; got {tokens!r:.60}.")


def to_text(document: Document) -> str:
    """Return `document` as a string, with any tokens joined by spaces."""
    return document if isinstance(document, str) else " ".join(document)


def _join_phrases(stream: TokenStream, spans: Spans) -> TokenStream:
    """Replace each of `spans` by its tokens in lower case, without punctuation."""
    parts = [None if _is_punctuation(each) else each for each in _lower_strings(stream.strings)]
    return join_spans(stream, spans, np.array(parts, dtype=object))


def _lower_strings(strings: pa.Array) -> list[str]:
    return [string.lower() for string in strings.to_pylist()]


def _is_punctuation(token: str) -> bool:
    return not token.strip() or token in PUNCTUATION


def _drop_punctuation(tokens: Sequence[str]) -> tuple[str, ...]:
    return tuple(token for token in tokens if not _is_punctuation(token))


def _to_arrow_strings(strings: list[str]) -> pa.Array:
    try:
        return pa.array(strings, pa.large_string())
    except UnicodeEncodeError:  # a truncated emoji leaves a lone surrogate, which UTF-8 lacks
        return pa.array([each.encode(errors="replace") for each in strings], pa.large_string())
