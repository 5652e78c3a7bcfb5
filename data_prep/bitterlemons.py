"""Israeli and Palestinian essays from bitterlemons.org (Lin, Wilson, Wiebe and Hauptmann 2006)."""

import sys

import pandas as pd

from .download import load_cached_corpus, read_archive_texts

ARCHIVE = "alibezz/Projeto2010/archive/c9d1835cd74f2c3a250f590f413e90a39942faea.tar.gz"


def load() -> pd.DataFrame:
    """Return the essays: id, text, authors ("editors" or "guests") and perspective."""
    return load_cached_corpus("essays", _download_corpus, "3f2e588f6adfe125")


def _download_corpus() -> pd.DataFrame:
    print("Downloading an archive of over 100 MB. Only its essays are cached.", file=sys.stderr)
    essays = read_archive_texts(
        ARCHIVE, r"bitterlemons/((?:editors|guests)/bl\d{6}ed\d+(?:is|pal)\d)"
    )
    labels = essays.id.str.extract(r"(?P<authors>\w+)/.*\d(?P<perspective>is|pal)")
    return essays.join(labels.replace({"is": "israeli", "pal": "palestinian"}))
