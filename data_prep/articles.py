"""News articles that mention immigration.

From Baly, Da San Martino, Glass and Nakov (EMNLP 2020). The outlets' leans are AllSides' ratings.
"""

import json

import pandas as pd

from .download import load_cached_corpus, read_archive_members
from .keywords import IMMIGRATION_STEM

ARCHIVE = "ramybaly/Article-Bias-Prediction/archive/ced8111a720948e6a410e52031ace99c4e53f096.tar.gz"
COLUMN_NAMES = {"ID": "id", "content_original": "text", "source": "outlet", "bias_text": "lean"}


def load(lean: str | None = None) -> pd.DataFrame:
    """Return the articles, with the columns id, text, outlet and lean.

    `lean` selects the `"left"`, `"center"` or `"right"` articles, or all of them if None.
    """
    articles = load_cached_corpus("articles", _download_corpus, "bf7455622ed1f25c")
    return articles if lean is None else articles[articles.lean == lean]


def _download_corpus() -> pd.DataFrame:
    files = read_archive_members(
        ARCHIVE, r"data/jsons/([^/]+)\.json", predicate=_mentions_immigration
    )
    articles = pd.DataFrame(map(json.loads, files.values()), columns=list(COLUMN_NAMES))
    return articles.rename(columns=COLUMN_NAMES)


def _mentions_immigration(content: bytes) -> bool:
    return bool(IMMIGRATION_STEM.search(json.loads(content)["content_original"]))
