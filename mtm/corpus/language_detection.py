"""Detecting a corpus's languages from its most frequent words."""

import warnings
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtm.corpus.languages import LANGUAGES, get_stop_words
from mtm.corpus.tokenizer import Document, Tokenizer

DEFAULT_LANGUAGE = "english"
SAMPLE_SIZE, SAMPLE_LENGTH = 200, 400  # documents, and characters or tokens of each
TOP_WORD_COUNT = 20
MIN_STOP_WORD_SHARE = 0.3  # of the top words. An unrelated language's list matches up to 0.2.
MIN_STOP_WORD_COUNT = 3  # among them. A tiny vocabulary may match some list by chance.
MIN_LANGUAGE_SHARE = 0.1  # of the documents, for a further language
MIN_WORDS_TO_WARN = 500  # with fewer distinct words, the texts are probably not prose
_WORD = r"^\pL.|^[^\PL[:ascii:]]"  # not a single ASCII letter, as some lists hold them all


def detect_languages(
    documents: Sequence[Document], tokenizer: Tokenizer, is_required: bool
) -> tuple[str, ...]:
    """Return the languages of `documents`, as `tokenizer` splits them, most frequent first.

    A language is detected if its stop words are many of the most frequent words. The search is
    then repeated on the documents that another language's stop words fit better. If none is
    detected and one `is_required`, the result is English, with a warning.
    """
    nonempty = list(filter(len, documents))
    rows = np.random.default_rng(0).permutation(len(nonempty))[:SAMPLE_SIZE]
    stream = tokenizer.split_documents([nonempty[row][:SAMPLE_LENGTH] for row in rows], False)
    stream = stream.select_strings(np.asarray(pc.match_substring_regex(stream.strings, _WORD)))
    counts, words = stream.count_strings(), pc.utf8_lower(stream.strings)
    names = [DEFAULT_LANGUAGE, *sorted({*LANGUAGES.values()} - {DEFAULT_LANGUAGE})]  # wins ties
    is_stop_word = np.array([pc.is_in(words, _get_stop_word_array(name)) for name in names], bool)
    matches = counts @ is_stop_word.T.astype(int)  # documents x languages

    detected: list[int] = []
    is_unexplained = np.ones(len(rows), bool)
    while len(words) and is_unexplained.mean() >= MIN_LANGUAGE_SHARE:
        totals = counts[is_unexplained].sum(axis=0)
        top_words = np.argsort(-totals, kind="stable")[: min(TOP_WORD_COUNT, (totals > 0).sum())]
        best = int(matches[is_unexplained].sum(axis=0).argmax())
        min_count = max(MIN_STOP_WORD_COUNT, MIN_STOP_WORD_SHARE * len(top_words))
        if best in detected or is_stop_word[best, top_words].sum() < min_count:
            break
        detected.append(best)
        is_unexplained = matches.max(axis=1) > matches[:, detected].max(axis=1)

    if detected or not is_required:
        return tuple(names[index] for index in detected)
    if len(words) >= MIN_WORDS_TO_WARN:
        warnings.warn(
            "No language with built-in stop words was detected, so English is assumed. For another "
            "language, pass a list as stop_words, and to stem it, its name as stem. Otherwise "
            'pass language="english".',
            stacklevel=4,
        )
    return (DEFAULT_LANGUAGE,)


@cache
def _get_stop_word_array(language: str) -> pa.Array:
    return pa.array(list(get_stop_words(language)), pa.large_string())
