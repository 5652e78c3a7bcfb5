"""The benchmarks' corpora. A real one is downloaded once, or read from `MTM_MIRROR`."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from mtm.corpus import Corpus, Splits
from mtm.data_prep import articles, newsgroups, poliblog, senator_tweets, speeches, stop_words
from mtm.data_prep.planted import PlantedCorpus, plant_corpus
from mtm.data_prep.studies import by_environment


def load_newsgroup_posts() -> pd.DataFrame:
    """Return 20 Newsgroups, with the first part of each group's name as the `environment`."""
    posts = newsgroups.load()
    return posts.assign(environment=posts.group.str.partition(".")[0])


def load_partisan_tweets() -> pd.DataFrame:
    """Return the English tweets of Republican and Democratic senators."""
    return senator_tweets.english().query("party != 'I'")


def convert_to_table(planted: PlantedCorpus) -> pd.DataFrame:
    """Return the documents of `planted` as a table with `text` and `environment`."""
    words = [f"word{index}" for index in range(planted.counts.shape[1])]
    environments = np.char.add("group ", planted.environment.astype(str))
    return Corpus.from_counts(planted.counts, words, environments).frame


def build_tiny_table() -> pd.DataFrame:
    """Return 300 planted documents in two environments: `id`, `text` and `environment`."""
    table = convert_to_table(plant_corpus(300, length=30, n_words=100, n_topics=3))
    return table.assign(id=table.index.astype(str))


def build_tiny_splits() -> Splits:
    """Split `build_tiny_table` as the real corpora are split."""
    return _split_documents(_group_by(build_tiny_table(), "environment"), 90, 20, min_df=0.01)


def _load_tweets() -> Splits:
    parties = {party: senator_tweets.english(party) for party in ("R", "D")}
    return _split_documents(parties, 12_800, 2000, min_df=0.001)


def _load_articles_and_speeches(n_train: int) -> Splits:
    styles = {"articles": articles.load(), "speeches": speeches.load()}
    return _split_documents(styles, n_train, 400, min_df=0.008, extra_stop_words=stop_words.load())


def _load_blogs() -> Splits:
    """No model's defaults were tuned on this corpus."""
    return _split_documents(_group_by(poliblog.load(), "rating"), 1540, 200, min_df=0.001)


def _load_posts() -> Splits:
    """Many words and environments relative to the tokens. FastMTM was not tuned on this corpus."""
    environments = _group_by(load_newsgroup_posts(), "environment")
    return _split_documents(environments, 450, 100, min_df=0.0006)


def _group_by(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    return {str(label): rows for label, rows in table.groupby(column)}


def _split_documents(
    environments: dict[str, pd.DataFrame],
    n_train: int,
    n_validation: int,
    min_df: float,
    extra_stop_words: Iterable[str] = (),
) -> Splits:
    return by_environment(
        environments,
        n_train=n_train,
        n_validation=n_validation,
        n_test=2 * n_validation,
        min_df=min_df,
        max_df=0.5,
        extra_stop_words=extra_stop_words,
    )


CORPORA: dict[str, Callable[[], Splits]] = {
    "tweets": _load_tweets,
    "articles_speeches": partial(_load_articles_and_speeches, 4052),
    "few_long": partial(_load_articles_and_speeches, 1000),
    "blogs": _load_blogs,
    "posts": _load_posts,
}


def select_corpora(names: Iterable[str], tiny: bool) -> dict[str, Callable[[], Splits]]:
    """Return the loaders in `CORPORA` with these `names`, or only a planted one if `tiny`."""
    if tiny:
        return {"planted": build_tiny_splits}
    return {name: CORPORA[name] for name in names}
