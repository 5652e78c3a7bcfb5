"""Evaluators that list the characteristic words of topics, labels and regions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from mtm.analysis.labels import find_top_columns, rank_words
from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames, get_deviations, get_gamma_options
from mtm.evaluation.likelihood import estimate_unigram
from mtm.models.protocols import get_capabilities

N_TOP_WORDS = 10
N_KEYWORDS = 8


def list_top_words(model: Any, splits: Splits, n_words: int = N_TOP_WORDS) -> Frames:
    """List the `n_words` most probable words of each topic of `model`, for each gamma.

    `splits` provides the vocabulary.
    """
    if not get_capabilities(model).has_topics:
        return {}
    words = np.array(splits.train.vocabulary.words)
    frames = [
        rank_words(model.topic_word(environment), words, n_words).assign(gamma=gamma)
        for gamma, environment in get_gamma_options(model).items()
    ]
    return {"top_words": pd.concat(frames)}


def list_theme_words(
    model: Any, splits: Splits, keywords: Mapping[str, Sequence[str]], min_keywords: int = 2
) -> Frames:
    """List the top words of the topics that match each theme, and those of their gammas.

    Args:
        model: A fitted model.
        splits: Provides the vocabulary.
        keywords: The keywords of each theme.
        min_keywords: The number of keywords that a matching topic has among its top words, at
            least. A theme without a matching topic has rows whose `words` are missing.
    """
    if not get_capabilities(model).has_topics:
        return {}
    words, topic_word = np.array(splits.train.vocabulary.words), model.topic_word()
    weights_by_gamma = {"none": topic_word} | get_deviations(model)
    rows: list[tuple[str, str, str, str | None]] = []
    for theme, theme_keywords in keywords.items():
        topics = find_matching_topics(topic_word, words, theme_keywords, min_keywords)
        if not len(topics):
            rows += [(theme, "", gamma, None) for gamma in weights_by_gamma]
        for topic in topics:
            for gamma, weights in weights_by_gamma.items():
                top_words = words[find_top_columns(weights[topic], N_TOP_WORDS)]
                rows.append((theme, str(topic), gamma, " ".join(top_words)))
    return {"themes": pd.DataFrame(rows, columns=["theme", "topic", "gamma", "words"])}


def list_perspectives(model: Any, splits: Splits) -> Frames:
    """List the distinctive words of each topic of `model`, and of each label within the topic.

    Words are ranked by their contribution to a KL divergence, which applies to every model: that
    of a topic from the unigram of `splits.train`, and that of a label's topic from the global one.
    """
    if not get_capabilities(model).has_topics:
        return {}
    words, global_topics = np.array(splits.train.vocabulary.words), model.topic_word()

    def join_top_words(topic_word: np.ndarray, reference: np.ndarray) -> list[str]:
        top_columns = find_top_columns(rel_entr(topic_word, reference), N_KEYWORDS)
        return [" ".join(row) for row in words[top_columns]]

    columns = {"shared": join_top_words(global_topics, estimate_unigram(splits.train.counts))}
    for name, label in get_gamma_options(model).items():
        if label is not None:
            columns[name] = join_top_words(model.topic_word(label), global_topics)
    return {"perspectives": pd.DataFrame(columns).reset_index(names="topic")}


def list_keywords(model: Any, splits: Splits) -> Frames:
    """List the words that distinguish each label or region of `model`. `splits` is unused."""
    if not get_capabilities(model).has_keywords:
        return {}
    keywords = model.keywords(N_KEYWORDS)
    labels = keywords.iloc[:, 0].astype(str)
    words_by_label = keywords.groupby(labels, sort=False).word.agg(" ".join)
    return {"keywords": words_by_label.reset_index(name="words")}


def list_regions(model: Any, splits: Splits) -> Frames:
    """List the location, size and keywords of each region of `model`. `splits` is unused."""
    if not get_capabilities(model).has_regions:
        return {}
    return {"regions": model.regions(N_KEYWORDS)}


def find_matching_topics(
    topic_word: np.ndarray, words: np.ndarray, keywords: Sequence[str], min_keywords: int = 1
) -> np.ndarray:
    """Return the indices of the topics that have the most `keywords` among their top words.

    `words` names the columns of `topic_word`. The result is empty if no topic has `min_keywords`.
    """
    n_matches = np.isin(words, keywords)[find_top_columns(topic_word, N_TOP_WORDS)].sum(axis=1)
    return np.flatnonzero(n_matches == max(n_matches.max(), min_keywords))
