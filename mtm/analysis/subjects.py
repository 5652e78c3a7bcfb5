"""Whether a group uses a word more only because it discusses the word's subject more.

A fitted topic can cover several subjects. A subject's words co-occur within groups, and differ
between groups in proportion to their loadings on it. So a word's *neighbours*, the words with
similar loadings, predict its difference if it marks a subject. Framing words co-occur only through
the label, which is held fixed, or through the subject that they frame, whose words differ less.
"""

import functools
import operator
from dataclasses import dataclass
from typing import Self

import numpy as np

from mtm.analysis.cluster_statistics import ClusterStatistics
from mtm.analysis.cooccurrence import Cooccurrence
from mtm.analysis.rates import EPSILON
from mtm.analysis.responsibilities import TopicResponsibilities

MIN_BASIS_SIZE, MAX_BASIS_SIZE = 500, 1000  # more words would add noise and time
BASIS_Z = 2.5  # between those sizes, the basis has the words whose rates differ with a larger |z|
LENGTH_OFFSET = 10  # a document of n tokens has the weight 1 / (n + LENGTH_OFFSET)
MIN_SIMILARITY = 0.6  # the cosine between the loadings of a word and of a neighbour
MIN_EXPLAINED_SHARE = 0.25  # of a word's excess tokens, for it to mark a subject
# Any one of these is evidence of framing:
RESIDUAL_Z = 2.5  # for the excess tokens that the neighbours do not explain
SLOPE_Z = 2.5  # for the other side's omitting the word when it uses the neighbours
RELATIVE_RATIO = 1.5  # the word's ratio of rates, over its neighbours'


@dataclass(frozen=True)
class _Contrast:
    """Each word's weighted tokens on the side that favours the tested words, and on the other.

    `null_share` is the first side's share of them that its shares of the fitted topics imply.
    """

    counts: np.ndarray
    other_counts: np.ndarray
    null_share: np.ndarray

    @property
    def excess(self) -> np.ndarray:
        return self.counts - self.null_share * (self.counts + self.other_counts)

    @property
    def z(self) -> np.ndarray:
        total = self.counts + self.other_counts + 1
        return self.excess / np.sqrt(total * self.null_share * (1 - self.null_share))

    def compute_ratio(self, pseudo_count: float) -> np.ndarray:
        """Return the ratio of the sides' rates, with `pseudo_count` split by the null share."""
        return (self.counts / self.null_share + pseudo_count) / (
            self.other_counts / (1 - self.null_share) + pseudo_count
        )

    def swap_sides(self) -> Self:
        return type(self)(self.other_counts, self.counts, 1 - self.null_share)


def find_subject_words(
    responsibilities: TopicResponsibilities,
    statistics: ClusterStatistics,
    group: np.ndarray,
    word: np.ndarray,
    is_favoured: np.ndarray,
) -> np.ndarray:
    """Return whether a difference in subject explains each difference in a word's rate.

    Args:
        responsibilities: The documents' counts and fitted topics.
        statistics: The documents' groups and clusters.
        group, word: The indices of each difference.
        is_favoured: Whether the group uses the word more than the other groups do.
    """
    marks_subject = np.zeros(len(word), bool)
    if not len(word):
        return marks_subject
    topic_counts = responsibilities.doc_topic_counts
    lengths = topic_counts.sum(axis=1)
    weights = statistics.compute_weights(lengths)
    observed = (statistics.membership * weights @ responsibilities.counts).toarray()
    topic_sizes = statistics.membership * weights @ topic_counts + EPSILON

    basis = _select_basis(observed, topic_sizes.sum(axis=1, keepdims=True))
    columns = np.r_[basis, np.setdiff1d(word, basis)]
    word_rows = np.empty(observed.shape[1], int)
    word_rows[columns] = np.arange(len(columns))
    counts = responsibilities.counts[:, columns]
    contrasts = _contrast_groups(
        observed[:, columns], topic_sizes @ responsibilities.word_rates[:, columns]
    )

    @functools.lru_cache(maxsize=2)  # the matrices of many groups would not fit in memory
    def compute_cooccurrence(index: int) -> Cooccurrence:
        rows = statistics.membership[[index]].indices
        row_weights = weights[rows] / (lengths[rows] + LENGTH_OFFSET)
        return Cooccurrence.from_counts(counts[rows], topic_counts[rows], row_weights, len(basis))

    pooled = functools.reduce(operator.add, map(compute_cooccurrence, range(len(contrasts))))
    loadings = pooled.compute_loadings()
    for index in np.unique(group).tolist():
        inside, contrast = compute_cooccurrence(index), contrasts[index]
        outside = pooled - inside
        for is_selected, sides, oriented in [
            ((group == index) & is_favoured, (inside, outside), contrast),
            ((group == index) & ~is_favoured, (outside, inside), contrast.swap_sides()),
        ]:
            words, inverse = np.unique(word_rows[word[is_selected]], return_inverse=True)
            marks_subject[is_selected] = _classify_words(words, oriented, sides, loadings)[inverse]
    return marks_subject


def _contrast_groups(observed: np.ndarray, expected: np.ndarray) -> list[_Contrast]:
    """Contrast each group with the others. Both arguments are groups x words, or broadcast."""
    null_share = (expected / expected.sum(axis=0)).clip(EPSILON, 1 - EPSILON)
    return list(map(_Contrast, observed, observed.sum(axis=0) - observed, null_share, strict=True))


def _select_basis(observed: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """Return the words whose rates differ most. They depend on neither the fit nor its seed."""
    z = np.abs([contrast.z for contrast in _contrast_groups(observed, group_sizes)]).max(axis=0)
    size = np.clip(np.count_nonzero(z > BASIS_Z), MIN_BASIS_SIZE, MAX_BASIS_SIZE)
    return np.argsort(-z, kind="stable")[:size]


def _classify_words(
    words: np.ndarray,
    contrast: _Contrast,
    sides: tuple[Cooccurrence, Cooccurrence],
    loadings: np.ndarray,
) -> np.ndarray:
    """Return whether each of `words`, which the first of `sides` favours, marks a subject."""
    basis = slice(sides[0].products.shape[1])
    scale = (sides[0] + sides[1]).scale
    norms = np.linalg.norm(loadings, axis=1) + EPSILON
    similarity = loadings[words] @ loadings[basis].T / np.outer(norms[words], norms[basis])
    is_same_word = words[:, None] == np.arange(basis.stop)
    similarity[(similarity < MIN_SIMILARITY) | is_same_word] = 0
    # Neighbours that one side rarely uses may frame the same subject, so they get less weight.
    ratios = contrast.compute_ratio(1)
    weights = similarity * (norms**2 / np.sqrt(ratios))[basis]

    # Excess tokens per unit of loading estimate the difference in the subject's prevalence.
    difference = contrast.excess / (scale * norms)
    predicted = _compute_weighted_medians(difference[basis], weights)
    explained_share = predicted / difference[words].clip(EPSILON)
    neighbour_ratios = _compute_weighted_medians(contrast.compute_ratio(EPSILON)[basis], weights)
    slope_z = sides[0].compare_slopes(sides[1], words, similarity * (norms / scale)[basis])
    return (
        weights.any(axis=1)
        & (explained_share > MIN_EXPLAINED_SHARE)
        & (contrast.z[words] * (1 - explained_share.clip(max=1)) < RESIDUAL_Z)
        & (slope_z < SLOPE_Z)
        & (ratios[words] < RELATIVE_RATIO * neighbour_ratios)
    )


def _compute_weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the median of `values` under each row of `weights`, which may be all zeros."""
    order = np.argsort(values)
    cumulative = weights[:, order].cumsum(axis=1)
    return values[order][(cumulative < cumulative[:, -1:] / 2).sum(axis=1)]
