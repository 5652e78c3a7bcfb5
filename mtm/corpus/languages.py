"""Stop words by language, and detection of scripts that need a custom tokenizer."""

import random
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import regex
import stopwordsiso
from sklearn.feature_extraction import text as sklearn_text

from mtm.errors import InputError

# Names by ISO 639-1 code. bm25s has short lists of function words for these languages.
_BM25S_LANGUAGES = {
    "zh": "chinese",
    "da": "danish",
    "nl": "dutch",
    "fr": "french",
    "de": "german",
    "it": "italian",
    "ko": "korean",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "es": "spanish",
    "sv": "swedish",
    "tr": "turkish",
}
_STOPWORDS_ISO_LANGUAGES = {
    "ar": "arabic",
    "bg": "bulgarian",
    "ca": "catalan",
    "hr": "croatian",
    "cs": "czech",
    "fi": "finnish",
    "el": "greek",
    "he": "hebrew",
    "hi": "hindi",
    "hu": "hungarian",
    "id": "indonesian",
    "ja": "japanese",
    "lv": "latvian",
    "fa": "persian",
    "pl": "polish",
    "ro": "romanian",
    "sk": "slovak",
    "sl": "slovenian",
    "uk": "ukrainian",
}
LANGUAGES = {"en": "english", **_BM25S_LANGUAGES, **_STOPWORDS_ISO_LANGUAGES}

# The libraries' lists include some content words, and omit parts of contractions and elisions.
_CONTENT_WORDS = {
    "english": "amount bill cry fire front interest mill system",
    "spanish": "estado estados",
}
_ADDED_WORDS = {
    "english": "did does ll rt ve a.m. e.g. i.e.",
    "french": "aujourd hui jusqu lorsqu puisqu quelqu quoiqu cet cette elles leurs",
    "italian": "anch coll com cos nessun quand quell quest senz tutt",
    "german": "dass",
    "russian": "это",
    "greek": "αλλά αυτά αυτή αυτό είναι ήταν έχει έχουν μία όπως όταν ότι στα στις στους τις τους",
    "japanese": "ません ました でした だっ でし まし ませ",
    "romanian": "și așa acești aceștia ești își îți niște noștri deși",
    "ukrainian": "або ж же за зі к на не ні по при та ця ці цього щоб щодо ще я є які яка",
}

_UNSPACED_RUN = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*+){6,}"
)
_LETTER = regex.compile(r"[\p{L}\p{M}]")


def resolve_language(language: str) -> str:
    """Return the lower-case name of `language`, which is a name or an ISO 639-1 code."""
    normalized = str(language).strip().lower()
    name = LANGUAGES.get(normalized, normalized)
    if name not in LANGUAGES.values():
        known = ", ".join(f"{name} ({code})" for code, name in LANGUAGES.items())
        raise InputError(
            f"There are no stop_words for the language {language!r}. The languages: {known}. "
            "For another, omit language and pass a list as stop_words."
        )
    return name


@cache
def get_stop_words(language: str) -> frozenset[str]:
    """Return the stop words of `language`, which is a name or an ISO 639-1 code."""
    name = resolve_language(language)
    if name == "english":
        words = sklearn_text.ENGLISH_STOP_WORDS
    elif name in _BM25S_LANGUAGES.values():
        from bm25s import stopwords  # imported lazily, as it loads numba

        words = getattr(stopwords, f"STOPWORDS_{name.upper()}")
    else:
        words = stopwordsiso.stopwords([code for code in LANGUAGES if LANGUAGES[code] == name])
    kept = frozenset(words).difference(_CONTENT_WORDS.get(name, "").split())
    return kept.union(_ADDED_WORDS.get(name, "").split())


def check_word_spacing(texts: Sequence[Any]) -> None:
    """Raise `InputError` if half of `texts` lack spaces between words; warn if over 1% do."""
    nonempty = [text for text in texts if text]
    sample = random.Random(0).sample(nonempty, min(len(nonempty), 1000))
    unspaced = [text for text in sample if not text.isascii() and _is_unspaced(text[:1000])]
    if len(unspaced) <= len(sample) / 100:
        return
    message = (
        f"{len(unspaced) / len(sample):.0%} of the texts have no spaces between their words, "
        f"such as {unspaced[0][:20]!r}, so whole sentences would count as words. Pass "
        "tokenizer=, a function that splits a text (jieba.lcut for Chinese), or texts with spaces."
    )
    if len(unspaced) >= len(sample) / 2:
        raise InputError(message)
    warnings.warn(message, stacklevel=3)


def _is_unspaced(text: str) -> bool:
    unspaced_length = sum(map(len, _UNSPACED_RUN.findall(text)))
    return unspaced_length > 0 and 2 * unspaced_length > len(_LETTER.findall(text))


ENGLISH_STOP_WORDS = get_stop_words("english")
