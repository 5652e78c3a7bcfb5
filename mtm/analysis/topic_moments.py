"""Moments of the documents' topic proportions, from pairs of their tokens.

Inferred proportions are noisy, and shrunk towards a prior under which topics are independent. The
fit also explains a correlation away, by mixing each topic's words into the other. So a topic is
measured by its *anchor words*, those most exclusive to it, and no proportion is inferred.

Two tokens of a document are independent given its proportions theta. So if each token gives an
unbiased estimate u of theta, then E[u u'ᵀ] = E[theta thetaᵀ], at any document length.
"""

import numpy as np
from scipy import sparse

from mtm.inference.documents import Documents
from mtm.inference.parameters import WordLogits

FULL_WEIGHT_LENGTH = 10  # tokens. A shorter document has few pairs, and gets less weight.
ANCHOR_THRESHOLD = 0.8  # relative to the exclusivity of the topic's most exclusive words
EXCLUSIVITY_POWER = 4  # weights the mean that defines that exclusivity
PRIOR_TOKENS = 5  # a rare word is exclusive by chance
MIN_ANCHOR_CONTRAST = 1e-4  # in probability; identical topics have none


def compute_document_weights(lengths: np.ndarray) -> np.ndarray:
    """Return the weight of documents of `lengths` tokens: 0 for one token, and at most 1."""
    return ((lengths - 1) / (FULL_WEIGHT_LENGTH - 1)).clip(0, 1)


def sum_moments(
    documents: Documents,
    logits: WordLogits,
    word_counts: np.ndarray,
    block: np.ndarray,
) -> np.ndarray:
    """Return each block's weighted sum of estimates of z zᵀ, for z = (theta, 1).

    Args:
        documents: They are weighted by `compute_document_weights`.
        logits: The topics. Each group of `documents` has the anchors of its own wording.
        word_counts: Each word's tokens in the fit.
        block: Each document's block, numbered from 0.
    """
    sums = np.zeros((block.max() + 1, len(logits.beta) + 1, len(logits.beta) + 1))
    for active, members in documents.split_by_group():
        topic_word = logits.compute_topic_word(active)
        is_anchor = select_anchor_words(topic_word, word_counts)
        indicators = sparse.csr_array(np.vstack([is_anchor, np.ones(len(word_counts))]).T)
        calibration = _build_calibration((topic_word @ indicators)[:, :-1])
        for index in np.unique(block[members]):
            counts = documents.counts[members[block[members] == index]]
            sums[index] += calibration @ _sum_pair_products(counts, indicators) @ calibration.T
    return sums


def select_anchor_words(topic_word: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """Return a mask of the anchor words in `topic_word`, whose words have `word_counts` tokens.

    The threshold is below the maximum, or it would select the words that by chance never occur
    beside a correlated topic.
    """
    exclusivity = topic_word / topic_word.sum(axis=0).clip(1e-30)
    exclusivity *= (word_counts + 1) / (word_counts + 1 + PRIOR_TOKENS)
    weights = topic_word * exclusivity**EXCLUSIVITY_POWER
    reference = np.average(exclusivity, axis=1, weights=weights, keepdims=True)
    return exclusivity >= ANCHOR_THRESHOLD * reference


def _build_calibration(anchor_mass: np.ndarray) -> np.ndarray:
    """Return the matrix that maps a token's (anchor indicators, 1) to (u, 1).

    `anchor_mass[j, k]` is the probability of topic k's anchors under topic j. Its minimum over j
    is a background rate, so u_k = (indicator_k - background_k) / (own mass_k - background_k).
    """
    background = anchor_mass.min(axis=0)
    scale = 1 / (anchor_mass.diagonal() - background).clip(MIN_ANCHOR_CONTRAST)
    calibration = np.diag([*scale, 1])
    calibration[:-1, -1] = -scale * background
    return calibration


def _sum_pair_products(counts: sparse.csr_array, indicators: sparse.csr_array) -> np.ndarray:
    """Return Σ over the rows of `counts` of weight * the mean of a a'ᵀ over pairs of its tokens.

    A token's a is its word's row of `indicators`.
    """
    lengths = counts.sum(axis=1).astype(float)
    pair_weights = compute_document_weights(lengths) / (lengths * (lengths - 1)).clip(1)
    totals = counts @ indicators
    # The square of a document's total also pairs each token with itself.
    self_pairs = indicators.T @ (indicators * (pair_weights @ counts)[:, None])
    return (totals.T @ (totals * pair_weights[:, None]) - self_pairs).toarray()
