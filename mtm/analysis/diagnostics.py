"""Measures of each topic's quality."""

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.alignment import compute_overlap
from mtm.analysis.context import AnalysisContext
from mtm.analysis.hidden_topics import drop_hidden_topics
from mtm.analysis.labels import compute_exclusivity, find_top_columns
from mtm.inference.parameters import TopicParameters, WordLogits


def diagnose_topics(context: AnalysisContext) -> pd.DataFrame:
    """Return the table of `model.diagnose_topics` for `context`, without the topics' names."""
    topic_word = context.parameters.compute_topic_word()
    table = pd.DataFrame(
        {
            "topic": np.arange(len(topic_word)),
            "share": context.doc_topic.mean(axis=0),
            "npmi": compute_npmi(topic_word, context.documents.counts),
            "exclusivity": compute_exclusivity(topic_word),
            "stability": estimate_stability(context.parameters),
            "environment_divergence": _compute_environment_divergence(context),
        }
    )
    return drop_hidden_topics(table, context.hidden_topics)


def estimate_stability(parameters: TopicParameters) -> np.ndarray:
    """Return each topic's mean overlap with its replicates in `parameters`, or NaN without any."""
    topic_word = parameters.compute_topic_word()
    if parameters.replicates is None:
        return np.full(len(topic_word), np.nan)
    return np.mean([compute_overlap(topic_word, each) for each in parameters.replicates], axis=0)


def compute_npmi(topic_word: np.ndarray, counts: sparse.csr_array, n_words: int = 10) -> np.ndarray:
    """Return, for each row of `topic_word`, the mean NPMI over pairs of its `n_words` top words.

    NPMI = log(p_ij / (p_i p_j)) / -log p_ij, where p is the share of the documents in `counts`
    that contain the words. A pair that never co-occurs scores -1.
    """
    top_columns = find_top_columns(topic_word, n_words)
    occurs = sparse.csc_array(counts > 0, dtype=np.float64)
    first, second = np.triu_indices(top_columns.shape[1], 1)
    shares = np.array([(occurs[:, words].T @ occurs[:, words]).toarray() for words in top_columns])
    shares /= counts.shape[0]
    joint = shares[:, first, second]
    independent = shares[:, first, first] * shares[:, second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(joint / independent) / -np.log(joint)
    return np.select([joint == 0, joint == 1], [-1.0, 1.0], npmi).mean(axis=1)


def _compute_environment_divergence(context: AnalysisContext) -> np.ndarray:
    """Return 1 - the overlap of each topic with its groups' versions, averaged by their tokens.

    Shifts are left out, as they are the same in every topic.
    """
    parameters, documents = context.parameters, context.documents
    logits = WordLogits(parameters.beta, np.zeros_like(parameters.shift), parameters.gamma)
    shared = logits.compute_topic_word()
    overlaps, sizes = [], []
    for active, rows in documents.split_by_group():
        overlaps.append(compute_overlap(shared, logits.compute_topic_word(active)))
        sizes.append(documents.lengths[rows] @ context.doc_topic[rows])
    return (1 - np.average(overlaps, axis=0, weights=sizes)).clip(0)
