"""Finding phrases among tokens. A span is the positions from its start up to, not with, its end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mtm.corpus.token_stream import TokenStream

type Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Spans:
    """Occurrences of phrases: `phrase` numbers the phrase at the positions `start` to `end`."""

    start: np.ndarray
    end: np.ndarray
    phrase: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Spans]) -> Spans:
        """Return the spans of all `parts`, in order."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: np.ndarray) -> Spans:
        return Spans(self.start[rows], self.end[rows], self.phrase[rows])

    def __len__(self) -> int:
        return len(self.start)

    def list_positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Return every position of every span, and the index of its span."""
        lengths = self.end - self.start
        span = np.repeat(np.arange(len(self)), lengths)
        return np.arange(len(span)) + (self.end - np.cumsum(lengths))[span], span

    def drop_overlaps(self, priority: np.ndarray) -> Spans:
        """Keep each span that overlaps no kept span of lower `priority`, or equal and earlier."""
        ordered = self[np.lexsort((self.start, priority))]
        positions, span = ordered.list_positions()
        is_kept = np.ones(len(self), bool)
        is_kept[span[np.bincount(positions)[positions] > 1]] = False
        contested, taken = np.flatnonzero(~is_kept), set[int]()
        starts, ends = ordered.start[contested].tolist(), ordered.end[contested].tolist()
        for index, start, end in zip(contested.tolist(), starts, ends, strict=True):
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                is_kept[index] = True
        return ordered[is_kept]


def find_phrases(stream: TokenStream, keys: Sequence[str], phrases: Sequence[Phrase]) -> Spans:
    """Return all occurrences of `phrases` within the documents of `stream`, the longest first.

    `keys` has the form in which each of `stream.strings` is compared. All positions descend a trie
    of the phrases together, one token at a time.
    """
    key_indices, distinct_keys = pd.factorize(np.array(keys, dtype=object))
    index_by_key = {key: index for index, key in enumerate(distinct_keys)}
    edges: dict[int, int] = {}  # from parent * len(keys) + key to the child. The root is 0.
    phrase_by_node: dict[int, int] = {}
    for index, phrase in enumerate(phrases):
        if all(key in index_by_key for key in phrase):
            node = 0
            for key in phrase:
                node = edges.setdefault(node * len(keys) + index_by_key[key], len(edges) + 1)
            phrase_by_node.setdefault(node, index)
    edge_index = pd.Index(list(edges), dtype=np.int64)
    phrase_of_node = np.array([phrase_by_node.get(node, -1) for node in range(len(edges) + 1)])

    start = np.flatnonzero((edge_index.get_indexer(key_indices) >= 0)[stream.indices])
    document_end = stream.offsets[np.searchsorted(stream.offsets, start, side="right")]
    nodes, found = np.zeros(len(start), np.int64), []
    for length in range(1, max(map(len, phrases)) + 1):
        next_keys = key_indices[stream.indices[start + length - 1]]
        nodes = edge_index.get_indexer(nodes * len(keys) + next_keys) + 1
        spans = Spans(start, start + length, phrase_of_node[nodes])
        found.append(spans[spans.phrase >= 0])
        continues = (nodes > 0) & (spans.end < document_end)
        start, document_end, nodes = start[continues], document_end[continues], nodes[continues]
    return Spans.concatenate(found[::-1])


def join_spans(stream: TokenStream, spans: Spans, parts: np.ndarray) -> TokenStream:
    """Replace each of the disjoint `spans` of `stream` by one token, written with underscores.

    `parts` has what each of `stream.strings` contributes to that token, or None for nothing.
    """
    positions, span = spans.list_positions()
    is_part = pd.notna(parts)[stream.indices[positions]]
    offsets = np.searchsorted(span[is_part], np.arange(len(spans) + 1))
    values = pa.array(parts, stream.strings.type).take(stream.indices[positions[is_part]])
    separator = pa.scalar("_", stream.strings.type)
    joined = pc.binary_join(pa.LargeListArray.from_arrays(offsets, values), separator)
    encoded = pa.concat_arrays([stream.strings, joined]).dictionary_encode()
    indices, is_kept = stream.indices.copy(), np.ones(len(stream.indices), bool)
    indices[spans.start] = encoded.indices.to_numpy()[len(stream.strings) :]
    is_kept[positions] = positions == spans.start[span]
    return TokenStream(stream.offsets, indices, encoded.dictionary).select_positions(is_kept)
