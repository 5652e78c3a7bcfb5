"""Reading the setting `seed_words`, and finding its words in a vocabulary."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mtm.corpus import Vocabulary
from mtm.errors import InputError

type SeedSetting = Mapping[str, Sequence[Any] | str] | str | None

EXPECTED_FORMS = (
    'a mapping such as {"Guns": ["gun", "firearm"]}, or text such as '
    '"Guns: gun, firearm; Health: medicare"'
)


class SeedWordWarning(UserWarning):
    """A seed word is not in the vocabulary, so the fit ignores it."""


def parse_seed_words(seed_words: SeedSetting) -> dict[str, list[Any]]:
    """Return each topic's entries by its name, in the order of the setting `seed_words`."""
    if isinstance(seed_words, str):
        items = _parse_text(seed_words)
    elif seed_words is None or isinstance(seed_words, Mapping):
        items = list((seed_words or {}).items())
    else:
        raise InputError(f"seed_words must be {EXPECTED_FORMS}; got {seed_words!r:.60}.")
    topics: dict[str, list[Any]] = {}
    for name, entries in items:
        if not (isinstance(name, str) and name.strip()) or name in topics:
            raise InputError(f"Each topic in seed_words needs a name of its own; got {name!r}.")
        topics[name] = list(entries) if pd.api.types.is_list_like(entries) else [entries]
        if not topics[name] or not all(
            isinstance(each, str | int | np.integer) for each in topics[name]
        ):
            raise InputError(
                f"seed_words must have one or more words for {name!r}; got {entries!r:.60}."
            )
    return topics


def build_seed_mask(
    topics: dict[str, list[Any]],
    words: np.ndarray,
    word_counts: np.ndarray,
    vocabulary: Vocabulary | None,
) -> np.ndarray:
    """Return words x `topics`: whether the word is a seed. Warn of the entries that match none.

    Args:
        topics: The result of `parse_seed_words`.
        words: Each column's word, or its name or index for a count matrix.
        word_counts: Each column's tokens. A word without any cannot be a seed.
        vocabulary: Reads an entry as it would a text. Without it, entries must be in `words`.
    """
    mask, descriptions = np.zeros((len(words), len(topics)), bool), []
    column_by_word = {word: column for column, word in enumerate(words.tolist())}
    for topic, (name, entries) in enumerate(topics.items()):
        if vocabulary is None:
            columns = np.array([column_by_word.get(entry, -1) for entry in entries])
        else:
            columns = vocabulary.find_columns(list(map(str, entries)))
        is_found = (columns >= 0) & (word_counts[columns] > 0)
        mask[columns[is_found], topic] = True
        missing = [entry for entry, found in zip(entries, is_found, strict=True) if not found]
        if missing:
            descriptions.append(f"{', '.join(map(repr, missing))} (topic {name!r})")
    message = f"These seed_words are not in the vocabulary: {'; '.join(descriptions)}."
    if vocabulary is None:
        advice = "For a count matrix, a seed is a column's name or index."
    else:
        advice = (
            "A word may be absent, a stop word, or pruned by min_df, max_df or max_words. "
            "Separate words with commas, and list a phrase in phrases too."
        )
    if empty := [name for name, seeds in zip(topics, mask.T, strict=True) if not seeds.any()]:
        raise InputError(f"{message} The topic {empty[0]!r} has no seed left. {advice}")
    if descriptions:
        warnings.warn(f"{message} They are ignored. {advice}", SeedWordWarning, stacklevel=5)
    return mask


def _parse_text(text: str) -> list[tuple[str, Any]]:
    """An entry with a colon starts a topic. Commas and semicolons both separate entries."""
    topics: list[tuple[str, list[str]]] = []
    for entry in re.split(r"[,;\n]", text):
        name, colon, word = entry.rpartition(":")
        if colon:
            topics.append((name.strip(" {\"'"), []))
        if word := word.strip(" []{}\"'"):
            if not topics:
                raise InputError(f"seed_words must be {EXPECTED_FORMS}; got {text!r:.60}.")
            topics[-1][1].append(word)
    return topics
