"""Snowball stems of words and phrases."""

import warnings
from collections.abc import Iterable, Sequence

import Stemmer

from mtm.corpus.languages import LANGUAGES
from mtm.errors import InputError


def select_stemmer(stem: bool | str, languages: Sequence[str]) -> str | None:
    """Return the name of the Snowball algorithm that `stem` selects, or None if it is False.

    Args:
        stem: True for the first of `languages`, or a language's name or ISO code.
        languages: The texts' languages, the most frequent first.
    """
    if not stem:
        return None
    name = languages[0] if stem is True else str(stem).strip().lower()
    name = LANGUAGES.get(name, name)
    if name not in Stemmer.algorithms():
        raise InputError(
            f"stem={stem!r} requires a Snowball stemmer, and there is none for {name!r}. Omit "
            "stem, pass a tokenizer that stems, or pass language if it was detected wrongly. "
            "stem may be True, False or one of: "
            f"{', '.join(Stemmer.algorithms())}."
        )
    if stem is True and len(languages) > 1:
        warnings.warn(
            f"The texts are in {' and '.join(languages)}, and all words are stemmed as {name}. "
            "Pass a language as stem to select the stemmer.",
            stacklevel=4,
        )
    return name


def stem_words(words: Iterable[str], stemmer: str) -> list[str]:
    """Return the lower-case stem of each of `words`, by the Snowball algorithm named `stemmer`.

    Each part of a phrase such as `tax_cuts` is stemmed.
    """
    # An instance is not thread-safe. Its cache is off, as the callers pass distinct words.
    stem_word = Stemmer.Stemmer(stemmer, 0).stemWord
    return [
        "_".join([stem_word(part) or part for part in word.lower().split("_")]) for word in words
    ]
