"""The variance that a topic's share implies, as a floor for estimates from few clusters.

Shares are skewed, so a few clusters that all lack a topic understate its variance.
"""

from typing import NamedTuple, Self

import numpy as np

from mtm.analysis.cluster_sums import WeightSums
from mtm.analysis.intervals import compute_degrees_of_freedom
from mtm.analysis.linear_designs import Partition
from mtm.inference.documents import build_indicator_matrix

MODEL_VARIANCE_WEIGHT = 100  # in clusters, relative to a side's own variance
TINY = 1e-100  # the divisor for a side without documents


class VarianceModel(NamedTuple):
    """The variance of documents' proportions as a function of their share s, with v = s (1 - s).

    A document's variance is `document_scale` v, and the covariance of two in one unit is
    `cluster_scale` v². So a topic that is frequent in one period does not widen the intervals of
    another, where it is rare. Each topic's two scales are pooled over all documents.
    """

    document_scale: np.ndarray
    cluster_scale: np.ndarray
    degrees_of_freedom: float

    @classmethod
    def from_residuals(
        cls,
        partition: Partition,
        fitted: np.ndarray,
        residuals: np.ndarray,
        sum_of_squares: np.ndarray,
        leverage: np.ndarray,
    ) -> Self:
        """Match the moments of a fit.

        Args:
            partition: The documents' units and cells.
            fitted, residuals: Documents x topics. The residuals are adjusted for leverage.
            sum_of_squares: Each topic's, of the residuals before that adjustment.
            leverage: Each document's own.
        """
        bernoulli = _compute_bernoulli_variance(fitted)
        document_scale = sum_of_squares / ((1 - leverage) @ bernoulli).clip(1)

        unit_sizes = np.bincount(partition.unit)
        cell_sizes = np.bincount(partition.cell)
        cell_weights = (np.bincount(partition.unit_cell) - 1) / cell_sizes.clip(1)
        has_pairs = unit_sizes > 1
        unit_weights = cell_weights[partition.unit_cell] * has_pairs
        by_unit = build_indicator_matrix(partition.unit).tocsr()[has_pairs]

        def sum_pair_products(values: np.ndarray) -> np.ndarray:
            squares = unit_weights[partition.unit] @ np.square(values)
            return unit_weights[has_pairs] @ np.square(by_unit @ values) - squares

        cluster_scale = sum_pair_products(residuals).clip(0) / sum_pair_products(bernoulli).clip(
            1e-12
        )
        squared_sizes, is_filled = np.bincount(partition.unit_cell, unit_sizes**2), cell_sizes > 0
        by_cell = compute_degrees_of_freedom(cell_sizes[is_filled], squared_sizes[is_filled])
        return cls(document_scale, cluster_scale, float(by_cell.sum()))

    def compute_addition(
        self, sums: WeightSums, fitted_sums: np.ndarray, own_variances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return estimates x topics: the variance to add, and the modelled variance divided by v.

        A side of n clusters that varies less than predicted gets w / (w + n) of the deficit, for
        w = `MODEL_VARIANCE_WEIGHT`.

        Args:
            sums: Of the estimates' weights.
            fitted_sums: 2 x estimates x topics: each side's weighted sum of fitted shares.
            own_variances: 2 x estimates x topics: each side's cluster-robust variance.
        """
        total, squares, pair_products, cluster_count = np.array(sums[:4])[..., None]
        shares = fitted_sums / total.clip(TINY)
        sizes = np.where(sums.is_main_side[..., None], total**2 / squares.clip(TINY), 0)
        # A difference is a test of equal shares, so both sides may have the pooled share.
        pooled = (sizes * shares).sum(axis=0) / sizes.sum(axis=0).clip(TINY)
        bernoulli = np.maximum(*map(_compute_bernoulli_variance, (shares, pooled)))
        within_unit = np.minimum(self.cluster_scale * bernoulli, self.document_scale)
        dispersion = self.document_scale * squares + within_unit * pair_products
        deficit = (dispersion * bernoulli - own_variances).clip(0)
        deficit *= MODEL_VARIANCE_WEIGHT / (MODEL_VARIANCE_WEIGHT + cluster_count)
        return deficit.sum(axis=0), dispersion.sum(axis=0)


def _compute_bernoulli_variance(shares: np.ndarray) -> np.ndarray:
    return (shares * (1 - shares)).clip(0)
