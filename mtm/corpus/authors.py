"""Detection of the column that identifies authors, which is the default cluster of an analysis."""

import re

import numpy as np
import pandas as pd

from mtm.io.columns import Columns
from mtm.io.labels import normalize_group_column

# In order of preference, if several columns qualify.
AUTHOR_NOUNS = [
    "author",
    "autor",
    "auteur",
    "autore",
    "verfasser",
    "writer",
    "byline",
    "speaker",
    "sprecher",
    "redner",
    "orateur",
    "orador",
    "user",
    "usuario",
    "utilisateur",
    "nutzer",
    "benutzer",
    "screenname",
    "handle",
    "account",
    "poster",
    "commenter",
    "reviewer",
    "respondent",
    "participant",
    "interviewee",
    "informant",
    "panelist",
    "sender",
    "creator",
    "contributor",
    "tweeter",
    "blogger",
    "journalist",
    "reporter",
    "columnist",
    "senator",
    "legislator",
    "lawmaker",
    "congressman",
    "congressperson",
    "representative",
    "deputy",
    "mp",
    "mep",
    "member",
    "politician",
    "president",
    "governor",
    "candidate",
    "judge",
    "bioguide",
    "icpsr",
    "person",
    "student",
    "patient",
    "customer",
    "employee",
    "worker",
    "artist",
    "sponsor",
    "advertiser",
    "blog",
]
IDENTIFIER_SUFFIXES = (
    "id|ids|uid|str|name|names|screen|handle|login|code|key|no|nr|number|full|last|surname|display"
)
# Words that make a column a property, or identify someone other than the author.
EXCLUDING_WORDS = frozenset(
    [
        "is",
        "has",
        "n",
        "num",
        "count",
        "number",
        "of",
        "per",
        "to",
        "about",
        "reply",
        "replied",
        "mention",
        "mentioned",
        "retweet",
        "retweeted",
        "quoted",
        "target",
        "parent",
        "original",
        "recipient",
        "preferred",
        "favorite",
        "favourite",
        "verified",
    ]
)
MIN_FILLED_SHARE = 0.5
MIN_NESTING = 0.25  # see `_measure_nesting`


def detect_author_column(frame: pd.DataFrame, columns: Columns, groups: pd.DataFrame) -> str | None:
    """Return the name of the column of `frame` that evidently identifies repeated authors.

    Its name says so, and its labels nest within a column of `groups`, which has a row for each
    document. If a column's groups are single authors, they are the subject and not a sample.
    The result is None if `columns` has a `cluster`.
    """
    if columns.cluster is not None:
        return None
    ranks = {
        name: rank
        for name in frame.columns.drop_duplicates(keep=False)
        if name not in (columns.text, columns.time)
        and (rank := _rank_column_name(name)) is not None
    }
    groupings = [pd.factorize(labels)[0] for _, labels in groups.items() if labels.nunique() > 1]
    for name in sorted(ranks, key=ranks.__getitem__):
        labels = read_authors(frame, name)
        if not 1 < labels.nunique() < labels.count() >= MIN_FILLED_SHARE * len(labels):
            continue
        author = pd.factorize(labels)[0]
        if any(has_one_author_per_group(author, group) for group in groupings):
            continue
        nestings = [_measure_nesting(author, group) for group in groupings]
        if max(nestings, default=1) >= MIN_NESTING:
            return name
    return None


def read_authors(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return the column `name` of `frame`, with spellings merged as in a named cluster column."""
    labels = frame[name].reset_index(drop=True)
    return normalize_group_column(labels.astype("str") if labels.dtype == object else labels)


def encode_authors(frame: pd.DataFrame, columns: Columns, detects_authors: bool) -> np.ndarray:
    """Return an integer for each row of `frame`, equal for the rows of one author.

    Authors come from the cluster of `columns`, or an evident column if `detects_authors`. Without
    either, each row has its own. Rows with a missing author share one.
    """
    name = columns.cluster
    if name is None and detects_authors:
        name = detect_author_column(frame, columns, frame[list(columns.environment)])
    if name is None:
        return np.arange(len(frame))
    return pd.factorize(read_authors(frame, name), use_na_sentinel=False)[0]


def has_one_author_per_group(author: np.ndarray, group: np.ndarray) -> bool:
    """Return True if each `group` code occurs with one `author` code. Missing values are -1."""
    return bool((_drop_missing(author, group).groupby("group").author.nunique() == 1).all())


def _rank_column_name(name: object) -> tuple[int, bool] | None:
    """Return a sort key if `name` is like `author`, `userId` or `tweet_author_name`, else None."""
    if not isinstance(name, str):
        return None
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    for start in range(len(words)):
        if words[start] in EXCLUDING_WORDS:
            return None
        ending = "".join(words[start:])
        for rank, noun in enumerate(AUTHOR_NOUNS):
            if re.fullmatch(rf"{noun}s?({IDENTIFIER_SUFFIXES})*", ending):
                return rank, "id" not in ending.removeprefix(noun)  # two authors can share a name
    return None


def _measure_nesting(author: np.ndarray, group: np.ndarray) -> float:
    """Return (p - c) / (1 - c): 1 if authors nest within groups, and 0 if they are unrelated.

    p is the probability that another document of a document's author is in the same group, and c
    is that probability for any other document.
    """
    pairs = _drop_missing(author, group)
    author_sizes = pairs.groupby("author").transform("size")
    same_group = (pairs.groupby(["author", "group"]).transform("size") - 1) / (author_sizes - 1)
    chance = (pairs.group.value_counts(normalize=True) ** 2).sum()
    return float((same_group.mean() - chance) / (1 - chance)) if chance < 1 else 1.0


def _drop_missing(author: np.ndarray, group: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"author": author, "group": group})[(author >= 0) & (group >= 0)]
