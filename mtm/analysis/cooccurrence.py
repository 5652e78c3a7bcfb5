"""The covariance between words within groups of documents that the fitted topics leave."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from mtm.analysis.rates import EPSILON


@dataclass(frozen=True)
class Cooccurrence:
    """Sums of products of residual counts. The first words are the *basis* of all covariances.

    Attributes:
        products: Words x basis words, with 0 for a word and itself.
        squares: Each word's sum of squares.
        degrees_of_freedom: The number of documents, minus that of the fitted coefficients.
    """

    products: np.ndarray
    squares: np.ndarray
    degrees_of_freedom: int

    @classmethod
    def from_counts(
        cls, counts: sparse.csr_array, topic_counts: np.ndarray, weights: np.ndarray, n_basis: int
    ) -> Self:
        """Regress `counts` Y on `topic_counts` X, and return Y'WY - Y'WX (X'WX)⁺ X'WY.

        Args:
            counts: Documents x words.
            topic_counts: Documents x topics.
            weights: The diagonal of W.
            n_basis: The number of basis words.
        """
        weighted = sparse.diags_array(weights) @ counts
        cross = weighted.T @ topic_counts
        inverse, rank = linalg.pinvh((topic_counts.T * weights) @ topic_counts, return_rank=True)
        coefficients = cross @ inverse
        products = (weighted.T @ counts[:, :n_basis]).toarray() - coefficients @ cross[:n_basis].T
        np.fill_diagonal(products, 0)
        squares = (weighted * counts).sum(axis=0) - (coefficients * cross).sum(axis=1)
        return cls(products, squares.clip(0), len(weights) - rank)

    def compute_loadings(self) -> np.ndarray:
        """Return words x factors, whose inner products are the correlations without their noise.

        For p independent words in n documents, the eigenvalues of the off-diagonal correlations are
        below p / n + 2 sqrt(p / n) (Marchenko and Pastur 1967). Only larger ones give factors.
        """
        n_basis, scale = self.products.shape[1], self.scale
        correlation = self.products / np.outer(scale, scale[:n_basis])
        ratio = n_basis / max(self.degrees_of_freedom, 1)
        signal_range = ratio + 2 * np.sqrt(ratio), np.inf
        values, vectors = linalg.eigh(correlation[:n_basis], subset_by_value=signal_range)
        return correlation @ vectors / np.sqrt(values)

    def compare_slopes(self, other: Self, words: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return z statistics for a steeper regression of each word on its score than in `other`.

        The slope is c / v, for the covariance c of the word with its score, and the score's
        variance v without the words' own variances, which would attenuate it. The statistic tests
        c v' - c' v, which is defined when a side never discusses the subject, and has v = 0.

        Args:
            other: The same words in other documents.
            words: Row indices.
            scores: `words` x basis words: the coefficients of each word's score.
        """
        n_basis = scores.shape[1]
        pooled = self + other
        pooled_variance = pooled.squares[words] / max(pooled.degrees_of_freedom, 1)

        def compute_moments(side: Cooccurrence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            covariance = (side.products[words] * scores).sum(axis=1)
            variance = (scores @ side.products[:n_basis] * scores).sum(axis=1)
            score_squares = (variance + scores**2 @ side.squares[:n_basis]).clip(0)
            word_variance = side.squares[words] / max(side.degrees_of_freedom, 1)
            return covariance, variance, np.maximum(word_variance, pooled_variance) * score_squares

        c, v, error = compute_moments(self)
        other_c, other_v, other_error = compute_moments(other)
        se = np.sqrt(error * other_v**2 + other_error * v**2)
        return np.divide(c * other_v - other_c * v, se, out=np.zeros_like(se), where=se > 0)

    @property
    def scale(self) -> np.ndarray:
        """Each word's root sum of squares."""
        return np.sqrt(self.squares.clip(EPSILON))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.products + other.products,
            self.squares + other.squares,
            self.degrees_of_freedom + other.degrees_of_freedom,
        )

    def __sub__(self, other: Self) -> Self:
        return self + type(self)(-other.products, -other.squares, -other.degrees_of_freedom)
