"""The papers of NIPS volumes 0 to 12, prepared by Sam Roweis from Yann LeCun's scans."""

import pandas as pd

from .download import load_cached_corpus, read_archive_texts

ARCHIVE = "wenzheli/ReviewMining/archive/a88344a89eae1b9b1cacf779120db3171e0a5519.tar.gz"


def load() -> pd.DataFrame:
    """Return the papers, with the columns id and text."""
    return load_cached_corpus("papers", _download_corpus, "badd6df784d0342d")


def _download_corpus() -> pd.DataFrame:
    papers = read_archive_texts(ARCHIVE, r"data/nipstxt/(nips\d\d/\d{4})\.txt")
    # Rejoin the words that are hyphenated at the end of a line.
    return papers.assign(text=papers.text.str.replace(r"-[ \r]*\n", "", regex=True))
