"""Matching the topics of one fit to those of another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from mtm.analysis.hidden_topics import drop_hidden_topics, get_hidden_topics
from mtm.errors import InputError


def align(model: Any, other: Any) -> pd.DataFrame:
    """Match each topic of the fitted `model` to a topic of the fitted `other`.

    The matching is one to one, and maximizes the total similarity. If `other` has fewer topics,
    each unmatched topic takes its most similar one. The vocabularies may differ.

    Returns:
        topic, its `partner` in `other`, and their `similarity` from 0 to 1: Σ min(p(w), q(w)) over
        the words w in both vocabularies, for word distributions p and q.
    """
    table = align_topics(_build_topic_table(model), _build_topic_table(other))
    return drop_hidden_topics(table, get_hidden_topics(model))


def stability(models: Sequence[Any]) -> pd.DataFrame:
    """Measure how closely the other `models` reproduce each topic of the first.

    Returns:
        topic, and the mean (`similarity`) and minimum (`least`) of its similarities from `align`.
    """
    if len(models) < 2:
        raise InputError(
            "stability() requires at least 2 fitted models, such as fits with different seeds; "
            f"got {len(models)}."
        )
    table = compute_stability([_build_topic_table(model) for model in models])
    return drop_hidden_topics(table, get_hidden_topics(models[0]))


def align_topics(topics: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Compute `align` for `topics` and `others`: topics x words, with words as column names."""
    first, second = (table.to_numpy() for table in topics.align(others, "inner", axis=1))
    overlap = np.array([compute_overlap(topic, second) for topic in first])
    topic, partner = np.arange(len(first)), match_rows(-overlap)
    return pd.DataFrame({"topic": topic, "partner": partner, "similarity": overlap[topic, partner]})


def compute_overlap(topic_word: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return Σ min(p, q) over words, for the rows p of `topic_word` and q of `other`."""
    return np.minimum(topic_word, other).sum(axis=-1)


def compute_stability(fits: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Compute `stability` for `fits`: tables of topics x words, with words as column names."""
    pairs = pd.concat(align_topics(fits[0], other) for other in fits[1:])
    return pairs.groupby("topic").similarity.agg(similarity="mean", least="min").reset_index()


def match_rows(distance: np.ndarray) -> np.ndarray:
    """Return each row's column in the one-to-one assignment that minimizes the total `distance`.

    If there are more rows than columns, each unassigned row takes its nearest column.
    """
    partners = distance.argmin(axis=1)
    rows, columns = linear_sum_assignment(distance)
    partners[rows] = columns
    return partners


def _build_topic_table(model: Any) -> pd.DataFrame:
    return pd.DataFrame(model.topic_word(), columns=model.words_)
