"""A hierarchy of topics, by agglomerative clustering on their documents and their words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from mtm.analysis.alignment import compute_overlap
from mtm.analysis.context import AnalysisContext
from mtm.analysis.correlations import estimate_correlations

COLUMN_TYPES = {
    "node": int,
    "left": int,
    "right": int,
    "distance": float,
    "correlation": float,
    "overlap": float,
    "topics": object,
    "names": "str",
}


def build_hierarchy(context: AnalysisContext, names: Mapping[int, str]) -> pd.DataFrame:
    """Return the table of `model.build_hierarchy` for `context`, whose visible topics have `names`.

    Topics are related if they share documents or words. The two halves of a split topic can have
    no document in common, so neither measure suffices alone.
    """
    topic_word, leaves = context.parameters.compute_topic_word(), list(names)
    overlap = np.array([compute_overlap(topic, topic_word) for topic in topic_word])
    correlation = squareform(estimate_correlations(context).clip(-1, 1))
    distance = (1 - (np.nan_to_num(correlation) + overlap) / 2).clip(0)
    condensed = squareform(distance[np.ix_(leaves, leaves)], checks=False)

    nodes, members, rows = leaves.copy(), {topic: [topic] for topic in leaves}, []
    merges = linkage(condensed, method="average") if len(leaves) > 1 else []
    for node, (first, second, height, _) in enumerate(merges, start=len(topic_word)):
        left, right = nodes[int(first)], nodes[int(second)]
        pairs, topics = np.ix_(members[left], members[right]), members[left] + members[right]
        nodes.append(node)
        members[node] = sorted(topics)
        similarities = correlation[pairs].mean(), overlap[pairs].mean()
        label = " | ".join(names[topic] for topic in members[node])
        rows.append((node, left, right, height, *similarities, members[node], label))
    return pd.DataFrame(rows, columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES)
