"""Estimating how much of a corpus a model was fitted on, from word totals alone.

A model holds nothing per document, but prevalence and effects must correct for the influence that
training documents had on the topics. Applied in proportion to the training share, that correction
is right on average.
"""

import numpy as np
from scipy.special import betainc

from mtm.inference.documents import Documents
from mtm.inference.mixture import compute_token_probabilities, scale_entries
from mtm.inference.parameters import TopicParameters

# New documents that are expected to exceed this many of the training totals exceed none of them
# with probability 5%.
MIN_EXPECTED_EXCEEDANCES = 3


def estimate_training_share(
    documents: Documents,
    doc_topic: np.ndarray,
    parameters: TopicParameters,
    training_totals: np.ndarray,
) -> float:
    """Return the share of the tokens of `documents` that were in the training data.

    It is exact for the training data, and for a subset of it with enough rare words.
    Otherwise it is a moment estimate. Tokens that the fit saw are closer to its expectation than
    new ones: for a word with total n, expected total e and training total N,

        E (n - e)² = (sum of the documents' squared residuals) (1 + f - 2 f share),  f = e / N.

    Args:
        doc_topic: The documents' proportions under `parameters`.
        training_totals: Each word's total in the training data.
    """
    totals = documents.counts.sum(axis=0)
    if np.array_equal(totals, training_totals):
        return 1.0
    is_trained = training_totals > 0
    n, N = totals[is_trained], training_totals[is_trained]
    if not n.any():
        return 0.0
    if (totals <= training_totals).all():
        # For new documents, n given N is negative binomial, and this is P(n > N).
        expected_exceedances = betainc(N + 1, N, n.sum() / (n.sum() + N.sum())).sum()
        if expected_exceedances >= MIN_EXPECTED_EXCEEDANCES:
            return 1.0
    e, squared_residuals = _sum_expectations(documents, doc_topic, parameters)[:, is_trained]
    weights, f = 1 / (n + N), e / N
    variances = weights * squared_residuals
    excess = variances @ (1 + f) - weights @ (n - e) ** 2
    share = excess / max(2 * variances @ f, 1e-12)
    return float(np.clip(share, 0, min(1, N.sum() / totals.sum())))


def _sum_expectations(
    documents: Documents, doc_topic: np.ndarray, parameters: TopicParameters
) -> np.ndarray:
    """Return 2 x words: the sums over documents of e, and of (count - e)², for expected count e."""
    sums = np.zeros((2, documents.counts.shape[1]))
    for active, rows in documents.split_by_group():
        topic_word, counts = parameters.compute_topic_word(active), documents.counts[rows]
        topic_counts = documents.lengths[rows, None] * doc_topic[rows]
        stored_expectations = compute_token_probabilities(topic_word, topic_counts, counts)
        sums[0] += topic_counts.sum(axis=0) @ topic_word
        sums[1] += scale_entries(counts, counts.data - 2 * stored_expectations).sum(axis=0)
        sums[1] += (topic_word * (topic_counts.T @ topic_counts @ topic_word)).sum(axis=0)
    return sums
