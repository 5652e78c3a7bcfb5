"""How a difference in a word's rate within a topic changes with the seed of the fit."""

import numpy as np

from mtm.analysis.cluster_statistics import ClusterStatistics
from mtm.analysis.context import AnalysisContext
from mtm.analysis.rates import EPSILON, RateComparison
from mtm.inference.mixture import compute_expected_counts


def compute_relative_z(
    context: AnalysisContext,
    statistics: ClusterStatistics,
    topic: np.ndarray,
    group: np.ndarray,
    word: np.ndarray,
) -> np.ndarray:
    """Return replicates x differences: each z under a replicate, over its z under the fit.

    A model without replicates gives no rows.

    Args:
        context: The documents and the fitted topics.
        statistics: The documents' groups and clusters.
        topic, group, word: The indices of each difference.
    """
    columns, column = np.unique(word, return_inverse=True)
    counts, lengths = context.documents.counts[:, columns], context.documents.lengths
    weights = statistics.compute_weights(lengths)
    membership = statistics.membership * weights
    pooled_topics = context.responsibilities.topic_word[:, columns]
    groups = [(row.indices, counts[row.indices]) for row in statistics.membership]

    def compute_z(topic_word: np.ndarray, doc_topic: np.ndarray) -> np.ndarray:
        in_group, total = np.empty(len(word)), np.zeros(len(word))
        for index, (rows, group_counts) in enumerate(groups):
            expected = compute_expected_counts(
                topic_word, doc_topic[rows], group_counts, weights[rows, None]
            )[topic, column]
            in_group[group == index] = expected[group == index]
            total += expected
        sizes = membership * lengths @ doc_topic + EPSILON
        null_share = (sizes / sizes.sum(axis=0))[group, topic].clip(EPSILON, 1 - EPSILON)
        return RateComparison(
            in_group, (total - in_group).clip(0), null_share, np.ones(len(word))
        ).z

    # Replicates have no deviations, so each is applied as a factor on the pooled topics.
    fitted_topics = context.parameters.compute_topic_word()[:, columns] + EPSILON
    z = np.array(
        [
            compute_z(pooled_topics * (topic_word[:, columns] + EPSILON) / fitted_topics, doc_topic)
            for topic_word, doc_topic in context.iterate_replicates()
        ]
    ).reshape(-1, len(word))
    return z[1:] / np.where(z[:1] == 0, EPSILON, z[:1])
