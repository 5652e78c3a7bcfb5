"""20 Newsgroups, collected by Ken Lang, in Jason Rennie's split by date."""

import pandas as pd

from .download import load_cached_corpus, read_archive_texts

ARCHIVE = "YunomiXavia/20news-bydate/archive/2298b3e1c9f66cc3f2d8bf6da5dd68f15b37eb88.tar.gz"


def load() -> pd.DataFrame:
    """Return the posts: id, text (with headers and quotes), part ("train" or "test") and group."""
    return load_cached_corpus("newsgroups", _download_corpus, "deee14760687d90e")


def _download_corpus() -> pd.DataFrame:
    posts = read_archive_texts(ARCHIVE, r"20news-bydate/20news-bydate-((?:train|test)/[\w.-]+/\d+)")
    return posts.join(posts.id.str.extract(r"(?P<part>\w+)/(?P<group>.+)/"))
