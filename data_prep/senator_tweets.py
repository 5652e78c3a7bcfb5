"""Tweets of US senators, 2009 to May 2022, collected by Alejandro Ferrero."""

import io

import pandas as pd

from .download import load_cached_corpus, read_archive_members
from .keywords import IMMIGRATION_KEYWORDS

ARCHIVE = "aferrero23/twitter-category-nlp/archive/baa58cb8acfba53cb64d42ef08cde17aaccf6795.tar.gz"
ROSTER = "eeuu_member_of_congress"


def load() -> pd.DataFrame:
    """Return every senator's tweets: id, text, senator, party, date and language."""
    return load_cached_corpus("tweets", _download_corpus, "44ebcffc4eefe8db")


def english(party: str | None = None) -> pd.DataFrame:
    """Return the tweets in English, without retweets. `party` selects `"R"`, `"D"` or `"I"`."""
    tweets = load()
    if party is not None:
        tweets = tweets[tweets.party == party]
    return tweets[(tweets.language == "en") & ~tweets.text.str.startswith("RT @")]


def on_immigration() -> pd.DataFrame:
    """Return the tweets of `english` that contain an immigration keyword."""
    tweets = english()
    return tweets[[bool(IMMIGRATION_KEYWORDS.search(text)) for text in tweets.text.tolist()]]


def _download_corpus() -> pd.DataFrame:
    members = read_archive_members(ARCHIVE, r"data/([^/]+)\.csv")
    files = {_normalize_handle(name): content for name, content in members.items()}
    roster = _parse_csv(files[ROSTER], ";")
    senators = map(
        _normalize_handle, roster.Twitter[roster["Member of Congress"] == "U.S. Senator"]
    )
    tweets = pd.concat([_parse_csv(files[name], "|").assign(senator=name) for name in senators])
    tweets["date"] = pd.to_datetime(tweets.created_at, format="%a %b %d %H:%M:%S %z %Y")
    tweets = tweets.rename(columns={"label": "party", "lang": "language"})
    return tweets[["id", "text", "senator", "party", "date", "language"]]


def _normalize_handle(name: str) -> str:
    return name.strip().removeprefix("@")


def _parse_csv(content: bytes, separator: str) -> pd.DataFrame:
    # A lone carriage return inside an unquoted tweet would split its row.
    text = content.decode().replace("\r\n", "\n").replace("\r", " ")
    return pd.read_csv(io.StringIO(text), sep=separator, dtype=str, keep_default_na=False)
