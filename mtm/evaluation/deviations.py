"""Evaluators of the size and sparsity of a model's deviations."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.labels import find_top_columns
from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames, build_score_rows, get_deviations
from mtm.inference.documents import build_indicator_matrix
from mtm.models.protocols import get_capabilities

N_TOP_WORDS = 10
N_DECILES = 10
SPARSITY_THRESHOLD = 0.01  # the paper counts smaller absolute values of gamma as zero


def evaluate_sparsity(model: Any, splits: Splits) -> Frames:
    """Describe each environment's gamma in `model`, as in the paper's appendix E.

    `count_opposite` is measured on the test sets of `splits`, and needs two environments.
    """
    deviations = get_deviations(model)
    topic_counts = {}
    for name in deviations:
        if name in splits.tests:
            test = splits.tests[name]
            topic_counts[name] = _sum_counts_by_main_topic(model.transform(test), test.counts)
    scores = []
    for name, gamma in deviations.items():
        values = {
            "sparsity": np.mean(abs(gamma) < SPARSITY_THRESHOLD),
            "gamma_mean": gamma.mean(),
            "gamma_sd": gamma.std(),
            "count_opposite": np.nan,
        }
        if name in topic_counts and len(topic_counts) > 1:
            other_counts = sum(topic_counts.values()) - topic_counts[name]
            n_opposite = count_opposite_words(gamma, topic_counts[name], other_counts)
            values["count_opposite"] = pd.Series(n_opposite).median()
        reason = "no topic has test documents in both environments"
        scores += build_score_rows(values, gamma=name, reason=reason)
    return {"scores": pd.DataFrame(scores)}


def evaluate_non_zeros(model: Any, splits: Splits) -> Frames:
    """Compute the share of non-zero entries in `model.eta_`. `splits` is unused."""
    if not get_capabilities(model).has_sparse_deviations:
        return {}
    return {"scores": pd.DataFrame([{"metric": "non_zero", "value": np.mean(model.eta_ != 0)}])}


def evaluate_variation(model: Any, splits: Splits) -> Frames:
    """Compute the share of the variation between the topics of `model` in each word decile.

    A word's variation is the sum over topics of |probability - mean probability|. Each decile has
    a tenth of the tokens of `splits.train`, and the first has the rarest words.
    """
    if not get_capabilities(model).has_topics:
        return {}
    topic_word, word_counts = model.topic_word(), splits.train.counts.sum(axis=0)
    order = np.argsort(word_counts, kind="stable")
    preceding_tokens = np.cumsum(word_counts[order]) - word_counts[order]
    deciles = N_DECILES * preceding_tokens // word_counts.sum()
    variation = abs(topic_word - topic_word.mean(axis=0)).sum(axis=0)[order]
    totals = pd.Series(np.bincount(deciles, variation, N_DECILES))
    columns = {"decile": totals.index + 1, "metric": "variation", "value": totals / totals.sum()}
    return {"scores": pd.DataFrame(columns).assign(reason="the topics do not differ")}


def count_opposite_words(
    gamma: np.ndarray, own_counts: np.ndarray, other_counts: np.ndarray
) -> np.ndarray:
    """Count each topic's top words in `gamma` that are more frequent in the other environments.

    Frequency is a share of the topic's tokens in `own_counts` and in `other_counts`. All three
    arrays are topics x words. The result is NaN for a topic without tokens in either of the counts.
    """
    own_totals, other_totals = own_counts.sum(axis=1), other_counts.sum(axis=1)
    is_opposite = other_counts * own_totals[:, None] > own_counts * other_totals[:, None]
    top_columns = find_top_columns(gamma, N_TOP_WORDS)
    n_opposite = np.take_along_axis(is_opposite, top_columns, axis=1).sum(axis=1)
    return np.where(own_totals * other_totals > 0, n_opposite, np.nan)


def _sum_counts_by_main_topic(doc_topic: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Return topics x words: the summed counts of the documents with each main topic."""
    membership = build_indicator_matrix(doc_topic.argmax(axis=1), n_keys=doc_topic.shape[1])
    return (membership @ counts).toarray()
