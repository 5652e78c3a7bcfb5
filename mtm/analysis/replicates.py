"""The topics that another seed might have given, and the documents' proportions under them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtm.inference.documents import Documents
from mtm.inference.mixture import fold_in
from mtm.inference.parameters import TopicParameters

FOLD_IN_ITERATIONS = 10
# A replicate uses a quarter of the chains, so its squared difference from an estimate is on average
# three times the estimate's variance over seeds.
SEED_VARIANCE_FACTOR = 1 / 3


class Replicate(NamedTuple):
    topic_word: np.ndarray  # topics x words, for all environments
    doc_topic: np.ndarray  # documents x topics


def infer_replicates(
    parameters: TopicParameters, documents: Documents, alpha: np.ndarray
) -> Iterator[Replicate]:
    """Yield the topics of `parameters`, then each of their replicates.

    All get the same quick inference, so a statistic's differences from the first show only its
    dependence on the seed. It uses the shift and the row of `alpha` of each group of `documents`.
    """
    assert parameters.replicates is not None
    groups = [
        (rows, documents.counts[rows], np.exp(parameters.shift[active].sum(axis=0, dtype=float)))
        for active, rows in documents.split_by_group()
    ]
    for topic_word in [parameters.compute_topic_word(), *parameters.replicates]:
        doc_topic = np.empty((len(documents), len(topic_word)))
        for rows, counts, shift in groups:
            shifted = topic_word * shift
            shifted /= shifted.sum(axis=1, keepdims=True)
            prior = alpha[documents.group[rows[0]]]
            doc_topic[rows] = fold_in(shifted, counts, prior, FOLD_IN_ITERATIONS)
        yield Replicate(topic_word.astype(float), doc_topic)
