"""Soft assignment of tokens to topics, under the same topics for every environment."""

import numpy as np

from mtm.inference.documents import Documents
from mtm.inference.gibbs.transform import sample_topic_counts
from mtm.inference.mixture import compute_token_probabilities, scale_entries

# Sampling noise changes which words are significant, but less so in long documents.
MIN_ITERATIONS, MAX_ITERATIONS = 18, 72
DRAWS_PER_DOCUMENT = 5000  # iterations times the mean document length, between those limits


class TopicResponsibilities:
    """Splits each count over the topics, by p(k | d, w) = theta_dk beta_kw / Σ_j theta_dj beta_jw.

    An *entry* is a stored value of `counts`. Arrays of entries are aligned with `counts.data`.

    Args:
        documents: The documents whose tokens are assigned.
        topic_word: Topics x words: beta.
        alpha: Groups x topics: the Dirichlet prior of each group of `documents`.

    Attributes:
        doc_topic: Documents x topics: theta, the posterior mean proportions.
        doc_topic_counts: Documents x topics: expected token counts.
        topic_word_counts: Topics x words: expected token counts.
        word_rates: `topic_word_counts`, with each row normalized to sum to 1.
    """

    def __init__(self, documents: Documents, topic_word: np.ndarray, alpha: np.ndarray) -> None:
        self.counts, self.topic_word = documents.counts, topic_word
        self.doc_topic = _sample_proportions(documents, topic_word, alpha)
        probabilities = compute_token_probabilities(topic_word, self.doc_topic, self.counts)
        self._count_over_probability = self.counts.data / probabilities
        ratios = scale_entries(self.counts, self._count_over_probability / self.counts.data)
        self.doc_topic_counts = self.doc_topic * (ratios @ topic_word.T)
        self.topic_word_counts = topic_word * (self.doc_topic.T @ ratios)
        smoothed = self.topic_word_counts + 1e-9
        self.word_rates = smoothed / smoothed.sum(axis=1, keepdims=True)

    def compute_topic_entries(self, topic: int) -> np.ndarray:
        """Return the expected number of each entry's tokens that belong to `topic`."""
        weights = self.broadcast_to_entries(self.doc_topic[:, topic]) * self._count_over_probability
        return weights * self.topic_word[topic][self.counts.indices]

    def broadcast_to_entries(self, document_values: np.ndarray) -> np.ndarray:
        """Repeat each of `document_values` once for every entry of its document."""
        return np.repeat(document_values, np.diff(self.counts.indptr))


def _sample_proportions(
    documents: Documents, topic_word: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Return documents x topics: (alpha + mean sampled topic counts), normalized."""
    requested = DRAWS_PER_DOCUMENT / documents.lengths.mean()
    n_iterations = int(np.clip(requested, MIN_ITERATIONS, MAX_ITERATIONS))
    weights = alpha[documents.group]
    for _, rows in documents.split_by_group():
        prior = weights[rows[0]]
        draws = sample_topic_counts(
            topic_word, documents.counts[rows], prior, n_iterations=n_iterations
        )
        weights[rows] += draws[:, 0]
    return weights / weights.sum(axis=1, keepdims=True)
