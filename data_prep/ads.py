"""Transcripts of campaign advertisements, 2012 and 2014, from Tarr, Hwang and Imai."""

import pandas as pd

from .download import load_cached_corpus, read_archive_members

ARCHIVE = "atarr3/campvideo-data/archive/cc0455ef99dc0903e6b7fd363500f5ef3e5f6e92.tar.gz"


def load() -> pd.DataFrame:
    """Return the ads, with the columns id and text."""
    return load_cached_corpus("ads", _download_corpus, "2883044f981589ba")


def _download_corpus() -> pd.DataFrame:
    files = read_archive_members(ARCHIVE, r"data/intermediate/([^/]+)/transcript\.txt", bytes.strip)
    texts = [content.decode("cp1252").strip() for content in files.values()]
    return pd.DataFrame({"id": list(files), "text": texts})
