"""Seeded topics: the first topics of a chain, each anchored to words that the user chose.

As in keyATM (Eshima, Imai and Sasaki 2024), the words get prior weight in their topic. Here that
weight is a pseudo-count in the word table. The rest is done through the chain's start and its
merges, so a backend needs to know nothing of seeds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mtm.inference.documents import Documents

PSEUDO_COUNT_SHARE = 0.1  # of a seed word's tokens. More inflates a rare topic's share.
RELATED_WORD_COUNT = 100  # per seeded topic


@dataclass(frozen=True)
class SeedWords:
    """The words that anchor a chain's first topics. With no columns, every topic is free.

    Attributes:
        mask: Words x seeded topics: whether the word is a seed of the topic.
    """

    mask: np.ndarray

    @classmethod
    def create_empty(cls, n_words: int) -> Self:
        """Return the seeds of an unseeded fit on `n_words`."""
        return cls(np.zeros((n_words, 0), bool))

    @property
    def n_topics(self) -> int:
        return self.mask.shape[1]

    def compute_pseudo_counts(self, documents: Documents) -> np.ndarray:
        """Return words x seeded topics: the prior counts, in proportion to those in `documents`."""
        pseudo_counts = np.zeros(self.mask.shape, np.float32)
        if self.n_topics:
            pseudo_counts[:] = (
                PSEUDO_COUNT_SHARE * documents.counts.sum(axis=0)[:, None] * self.mask
            )
        return pseudo_counts

    def compute_alpha_factors(self, clusters: np.ndarray, n_topics: int) -> np.ndarray:
        """Return a factor on each of `n_topics`' initial alpha, from the documents' `clusters`.

        A symmetric prior would fill a rare seeded topic with general language until it had the
        others' size. Its factor is its number of documents over the mean, and at most 1.
        """
        factors = np.ones(n_topics, np.float32)
        n_documents = np.bincount(clusters, minlength=n_topics)[: self.n_topics]
        factors[: self.n_topics] = np.minimum((n_documents + 1) * n_topics / len(clusters), 1)
        return factors

    def select_related_words(self, documents: Documents) -> np.ndarray:
        """Return the indices of the seeds, and of the words that most often occur with them.

        The score is the Poisson z of a word's count in the `documents` that have a topic's seed.
        """
        counts, word_counts = documents.counts, documents.counts.sum(axis=0)
        is_selected = self.mask.any(axis=1)
        for is_seed in self.mask.T:
            observed = counts[counts[:, is_seed].sum(axis=1) > 0].sum(axis=0)
            expected = word_counts * (observed.sum() / word_counts.sum())
            z = np.sqrt(observed) - np.sqrt(expected)
            is_selected[np.argsort(-z, kind="stable")[:RELATED_WORD_COUNT]] = True
        return np.flatnonzero(is_selected)

    def prepend_clusters(
        self, documents: Documents, free_clusters: np.ndarray, n_topics: int
    ) -> np.ndarray:
        """Return each document's initial topic, of `n_topics`: a seeded one, or its free cluster.

        A seeded topic takes the `documents` that are densest in its seeds, up to an equal share of
        them. Without that limit, a common seed would take nearly every long document.
        """
        clusters = free_clusters + self.n_topics
        best_density = np.zeros(len(documents))
        for topic, is_seed in enumerate(self.mask.T):
            seed_counts = documents.counts[:, is_seed].sum(axis=1)
            density = seed_counts / (documents.lengths + documents.lengths.mean())
            density /= max(density.mean(), 1e-12)  # so that a topic with rarer seeds wins a tie
            rows = np.argsort(-density, kind="stable")[: 1 + len(documents) // n_topics]
            rows = rows[density[rows] > best_density[rows]]
            clusters[rows], best_density[rows] = topic, density[rows]
        return clusters

    def weight_topics(self, sizes: np.ndarray) -> np.ndarray:
        """Return topics' merge weights: their `sizes`, or the sum of all for a seeded topic.

        Small topics merge first, which is how a fit loses them. With this weight, a free topic
        joins a seeded one only if it is similar, and hardly moves it.
        """
        weights = sizes.copy()
        weights[..., : self.n_topics] = sizes.sum(axis=-1, keepdims=True)
        return weights
