"""Data splits for the experiments in Eisenstein's slides on SAGE.

In every function, `n_train` is the size of a random sample of the training documents, or None for
all of them, and `seed` seeds that sample.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from mtm.corpus import Corpus, Splits, split
from mtm.errors import InputError, check_integer

from . import bitterlemons, geotext, newsgroups, nips, poliblog

N_TUNING_FOLDS = 5  # within the training documents, to choose hyperparameters
N_ESSAY_FOLDS = 10


def build_classification_splits(
    n_train: int | None = None, seed: int = 0, stop_words: str | None = None
) -> Splits:
    """Split 20 Newsgroups by date, and sample `n_train` training posts with `seed`.

    The vocabulary is the same for every `n_train`: 50,000 words from all the training posts,
    without the stop words of the language `stop_words`.
    """
    train, test = _load_newsgroups(
        environment="group", stop_words=stop_words, min_df=1, max_words=50_000
    )
    train = _sample_documents(train, n_train, seed)
    return _build_splits_with_folds(train, test, "20 Newsgroups, split by date.")


def build_topic_splits(corpus: str = "nips", n_train: int | None = None, seed: int = 0) -> Splits:
    """Split a corpus without labels, and sample `n_train` training documents with `seed`.

    `corpus` is "nips", with 10,000 words, or "newsgroups", with 20,000.
    """
    _check_choice("corpus", corpus, ["nips", "newsgroups"])
    if corpus == "nips":
        title = "NIPS volumes 0 to 12"
        papers = Corpus.from_frame(nips.load(), id="id", max_words=10_000)
        train, validation, test = split(papers, [0.05, 0.15])
    else:
        title = "20 Newsgroups, split by date"
        posts, test = _load_newsgroups(max_words=20_000)
        train, validation = split(posts, [0.05])
    train = _sample_documents(train, n_train, seed)
    tests = {"test": test.with_vocabulary(train.vocabulary)}
    return Splits(train, validation, tests, f"{title}: {_describe_size(train)}.")


def build_perspective_splits(
    authors: str = "editors", fold: int = 0, n_train: int | None = None, seed: int = 0
) -> Splits:
    """Hold out a tenth of the bitterlemons essays, and sample `n_train` others with `seed`.

    `authors` is "editors" or "guests". `fold` selects the tenth: 0 to 9 partition one shuffle of
    the essays, 10 to 19 the next, and so on.
    """
    _check_choice("authors", authors, ["editors", "guests"])
    check_integer("data.fold", fold, minimum=0)
    table = bitterlemons.load().query("authors == @authors")
    essays = Corpus.from_frame(table, environment="perspective", id="id", min_df=1)
    shuffle_seed, fold_index = divmod(fold, N_ESSAY_FOLDS)
    splitter = StratifiedKFold(N_ESSAY_FOLDS, shuffle=True, random_state=shuffle_seed)
    train_rows, test_rows = list(splitter.split(table, table.perspective))[fold_index]
    train = _sample_documents(essays[train_rows], n_train, seed).with_own_vocabulary()
    description = "Essays from bitterlemons, a tenth held out."
    return _build_splits_with_folds(train, essays[test_rows], description)


def build_blog_splits(fold: int = 0, n_train: int | None = None, seed: int = 0) -> Splits:
    """Hold out a liberal and a conservative blog, and sample `n_train` other posts with `seed`.

    `fold` selects one of the nine pairs of blogs, modulo 9.
    """
    check_integer("data.fold", fold, minimum=0)
    table = poliblog.load()
    table = table.assign(text=table.text.str.split())
    posts = Corpus.from_frame(table, environment="rating", id="id", cluster="blog")
    folds = _list_blog_pair_folds(posts)
    train_rows, test_rows = folds[fold % len(folds)]
    train = _sample_documents(posts[train_rows], n_train, seed).with_own_vocabulary()
    description = "Posts of four political blogs; tested on two others, one of each side."
    splits = _build_splits_with_folds(train, posts[test_rows], description)
    return replace(splits, folds=_list_blog_pair_folds(train))


def build_geolocation_splits(n_train: int | None = None, seed: int = 0) -> Splits:
    """Train on `n_train` of GeoText's dev users, sampled with `seed`; test on its test users."""
    users = Corpus.from_frame(geotext.load("dev"), id="id", min_df=1)
    train = _sample_documents(users, n_train, seed)
    test = users.with_documents(geotext.load("test"))
    description = f"GeoText, trained on its dev users: {_describe_size(train)}."
    splits = _build_splits_with_folds(train, test, description, n_folds=3)
    return replace(splits, targets=["latitude", "longitude"])


@lru_cache(maxsize=1)  # the result is the same for every `n_train` and `seed` of a sweep
def _load_newsgroups(**corpus_options: Any) -> tuple[Corpus, Corpus]:
    """Return the training and test posts, both counted in the training posts' vocabulary."""
    posts = newsgroups.load()
    train = Corpus.from_frame(posts[posts.part == "train"], id="id", **corpus_options)
    return train, train.with_documents(posts[posts.part == "test"])


def _sample_documents(corpus: Corpus, size: int | None, seed: int) -> Corpus:
    if size is None:
        return corpus
    check_integer("data.n_train", size, minimum=2 * N_TUNING_FOLDS, maximum=len(corpus))
    return corpus[np.sort(np.random.default_rng(seed).choice(len(corpus), size, replace=False))]


def _build_splits_with_folds(
    train: Corpus, test: Corpus, description: str, n_folds: int = N_TUNING_FOLDS
) -> Splits:
    """Build splits that have cross-validation folds of `train` and an empty validation set."""
    folds = list(KFold(n_folds, shuffle=True, random_state=0).split(train.frame))
    tests = {"test": test.with_vocabulary(train.vocabulary)}
    return Splits(train, train[:0], tests, description, folds=folds)


def _list_blog_pair_folds(posts: Corpus) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (the other blogs' rows, the pair's rows) for each pair of opposite-rated blogs."""
    blogs_by_rating = posts.frame.groupby("rating").blog.unique().map(sorted)
    masks = [posts.frame.blog.isin(pair).to_numpy() for pair in product(*blogs_by_rating)]
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"data.{name} must be {' or '.join(choices)}; got {value!r}.")


def _describe_size(train: Corpus) -> str:
    return f"{len(train):,} training documents and {len(train.vocabulary):,} words"
