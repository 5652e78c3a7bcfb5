"""Sums over clusters, from which word rates and their overdispersion are estimated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mtm.analysis.rates import EPSILON, RateComparison, UnitSums
from mtm.inference.kernels.jit import compile_kernel

HALF_SATURATION_TOKENS = 100  # a unit of this size has half of the maximum total weight


class _Units(NamedTuple):
    """A partition of documents into units, ordered by group so that its sums stay in cache."""

    documents: np.ndarray  # document indices, ordered by unit
    ends: np.ndarray  # each unit's end offset in `documents`
    group: np.ndarray  # each unit's group


class _SparsityPattern(NamedTuple):
    """The indices of a CSR matrix. They are unsigned, so that numba omits its wraparound check."""

    indptr: np.ndarray
    indices: np.ndarray


class ClusterStatistics:
    """Compares word rates between groups, with units as the independent observations.

    A *unit* is the documents of one cluster in one group. An *entry* is a stored value of `counts`,
    and arrays of entries are aligned with `counts.data`.

    Args:
        counts: Documents x words. Only its sparsity pattern is used.
        group: Each document's group index, or -1 to exclude the document.
        n_groups: The number of groups.
        cluster: Each document's cluster index.
        compute_balance: From the documents' token counts, a further factor on their weights.

    Attributes:
        membership: Groups x documents: 1 where the document is in the group.
        min_cluster_counts: For each group, the smaller of its number of clusters and that of the
            other groups together.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        group: np.ndarray,
        n_groups: int,
        cluster: np.ndarray,
        compute_balance: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self._compute_balance = compute_balance
        rows = np.flatnonzero(group >= 0)
        n_clusters = cluster.max() + 1
        keys = group[rows] * n_clusters + cluster[rows]
        unit_keys, document_counts = np.unique(keys, return_counts=True)
        unit_group, unit_cluster = np.divmod(unit_keys, n_clusters)
        self._units = _Units(
            rows[np.argsort(keys, kind="stable")], np.cumsum(document_counts), unit_group
        )
        self._pattern = _SparsityPattern(
            counts.indptr.astype(np.uint64), counts.indices.astype(np.uint32)
        )
        self._n_groups, self._n_words = n_groups, counts.shape[1]
        self.membership = sparse.csr_array(
            (np.ones(len(rows)), (group[rows], rows)), (n_groups, len(group))
        )
        self.min_cluster_counts = _count_smaller_side(unit_group, unit_cluster, n_groups)

    def compute_weights(self, lengths: np.ndarray) -> np.ndarray:
        """Weight each document by 1 / (1 + n / `HALF_SATURATION_TOKENS`), for a unit of n tokens.

        `lengths` are the documents' token counts, and the weights are scaled to keep their total.
        A unit is one observation however long it is: without weights, a few prolific authors would
        determine every comparison.
        """
        unit_lengths = self._sum_by_unit(lengths)
        unit_weights = 1 / (1 + unit_lengths / HALF_SATURATION_TOKENS)
        document_counts = np.diff(self._units.ends, prepend=0)
        weights = np.zeros(len(lengths))
        weights[self._units.documents] = np.repeat(unit_weights, document_counts)
        weights = weights * (unit_lengths.sum() + EPSILON) / ((weights * lengths).sum() + EPSILON)
        if self._compute_balance is not None:
            weights *= self._compute_balance(weights * lengths)
        return weights

    def compare_token_rates(
        self, entries: np.ndarray, lengths: np.ndarray, null_rates: np.ndarray | float = 1.0
    ) -> RateComparison:
        """Compare each word's rate per token between the groups.

        Args:
            entries: Each entry's weighted token count.
            lengths: Each document's weighted token count, which is the exposure.
            null_rates: Groups x words, proportional to the rates under the null hypothesis.
        """
        unit_lengths = self._sum_by_unit(lengths)
        sums = self._compute_sums(entries, np.zeros_like(entries), unit_lengths)
        sums = sums._replace(
            x=self._sum_by_group(unit_lengths), xx=self._sum_by_group(unit_lengths**2)
        )
        comparison = RateComparison.from_sums(sums, null_rates)
        return comparison.fit_baseline().correct_dispersion(unit_lengths)

    def compare_topic_odds(
        self, inside: np.ndarray, outside: np.ndarray, lengths: np.ndarray, null_odds: np.ndarray
    ) -> RateComparison:
        """Compare between the groups the odds that a word's tokens belong to one topic.

        Args:
            inside: Each entry's weighted token count in the topic.
            outside: Each entry's weighted token count in the other topics, which is the exposure.
            lengths: Each document's weighted token count in the topic.
            null_odds: Groups x words, proportional to the odds under the null hypothesis.
        """
        unit_lengths = self._sum_by_unit(lengths)
        sums = self._compute_sums(inside, outside, np.zeros_like(unit_lengths))
        return RateComparison.from_sums(sums, null_odds).correct_dispersion(unit_lengths)

    def _sum_by_unit(self, document_values: np.ndarray) -> np.ndarray:
        starts = np.r_[0, self._units.ends[:-1]]
        return np.add.reduceat(document_values[self._units.documents], starts)

    def _sum_by_group(self, unit_values: np.ndarray) -> np.ndarray:
        return np.bincount(self._units.group, unit_values, self._n_groups)[:, None]

    def _compute_sums(
        self, y_entries: np.ndarray, x_entries: np.ndarray, unit_lengths: np.ndarray
    ) -> UnitSums:
        sums = np.zeros((self._n_groups, self._n_words, len(UnitSums._fields)))
        _accumulate_unit_sums(self._units, self._pattern, y_entries, x_entries, unit_lengths, sums)
        return UnitSums(*sums.transpose(2, 0, 1))


def _count_smaller_side(
    unit_group: np.ndarray, unit_cluster: np.ndarray, n_groups: int
) -> np.ndarray:
    """Return, for each group, min(clusters in the group, clusters in any other group)."""
    groups_per_cluster = np.bincount(unit_cluster)
    only_in_group = np.bincount(unit_group, groups_per_cluster[unit_cluster] == 1, n_groups)
    in_group = np.bincount(unit_group, minlength=n_groups)
    return np.minimum(in_group, np.count_nonzero(groups_per_cluster) - only_in_group)


@compile_kernel
def _accumulate_unit_sums(
    units: _Units,
    pattern: _SparsityPattern,
    y_entries: np.ndarray,
    x_entries: np.ndarray,
    unit_lengths: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each unit's y, x, y², y (x + length) and x² to `sums`, which is groups x words x 5.

    y and x are the unit's totals of `y_entries` and `x_entries` for one word. The exposure is
    either x or the unit's length, and the caller passes zeros for the other.
    """
    documents, ends, unit_group = units
    indptr, words = pattern
    y_totals, x_totals = np.zeros(sums.shape[1]), np.zeros(sums.shape[1])
    start = 0
    for unit in range(len(ends)):
        group_sums, length = sums[unit_group[unit]], unit_lengths[unit]
        for index in range(start, ends[unit]):
            for entry in range(indptr[documents[index]], indptr[documents[index] + 1]):
                y_totals[words[entry]] += y_entries[entry]
                x_totals[words[entry]] += x_entries[entry]
        for index in range(start, ends[unit]):
            for entry in range(indptr[documents[index]], indptr[documents[index] + 1]):
                word = words[entry]
                y, x = y_totals[word], x_totals[word]
                y_totals[word] = x_totals[word] = 0  # a word in several documents is added once
                group_sums[word, 0] += y
                group_sums[word, 1] += x
                group_sums[word, 2] += y * y
                group_sums[word, 3] += y * (x + length)
                group_sums[word, 4] += x * x
        start = ends[unit]
