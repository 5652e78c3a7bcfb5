"""A linear model of topic shares, with intervals over clusters and seeds.

`prevalence` and `estimate_prevalence` differ only in their `LinearDesign`. Every estimate is a
weighted sum of the documents' calibrated proportions. Its two *sides* are the documents with
positive weights and those with negative ones: for a difference between groups, the two groups.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.cluster_sums import WeightSums, sum_residual_squares, sum_weights
from mtm.analysis.context import AnalysisContext
from mtm.analysis.intervals import (
    MIN_CLUSTER_COUNT,
    add_variances,
    compute_degrees_of_freedom,
    compute_share_interval,
    compute_t_interval,
)
from mtm.analysis.linear_designs import FULL_LEVERAGE, LinearDesign
from mtm.analysis.replicates import SEED_VARIANCE_FACTOR
from mtm.analysis.variance_model import TINY, VarianceModel

MAX_ABSORBED_SHARE = 0.5  # of a difference's squared weights, on cluster means that fit exactly


class Estimates(NamedTuple):
    """Combinations x topics. `estimate` is NaN if undetermined, and `se` with too few clusters."""

    estimate: np.ndarray
    se: np.ndarray
    degrees_of_freedom: np.ndarray
    dispersion: np.ndarray  # the modelled variance per unit of share x (1 - share)

    def tabulate_coefficients(self) -> pd.DataFrame:
        """Return the columns row, topic, estimate, se, low, high and p, with t intervals."""
        row, topic = np.indices(self.estimate.shape).reshape(2, -1)
        estimate = self.estimate.ravel()
        interval = compute_t_interval(estimate, self.se.ravel(), self.degrees_of_freedom.ravel())
        return pd.DataFrame({"row": row, "topic": topic, "estimate": estimate}).assign(**interval)

    def tabulate_differences(self) -> pd.DataFrame:
        """Like `tabulate_coefficients`, for a `difference` of two shares, from -1 to 1."""
        table = self.tabulate_coefficients().rename(columns={"estimate": "difference"})
        return table.assign(**table[["difference", "low", "high"]].clip(-1, 1))

    def tabulate_shares(self) -> pd.DataFrame:
        """Return the columns row, topic, share, se, low and high, with score intervals."""
        table = self.tabulate_coefficients().drop(columns="p").rename(columns={"estimate": "share"})
        share, margin = table.share.to_numpy(), (table.high - table.low).to_numpy() / 2
        low, high = compute_share_interval(share, margin, self.dispersion.ravel())
        return table.assign(share=share.clip(0, 1), low=low.clip(0, 1), high=high.clip(0, 1))


@dataclass(frozen=True, eq=False)
class ShareModel[Design: LinearDesign]:
    """The least-squares fit of every topic's calibrated proportions on `design`.

    Attributes:
        coefficients: Coefficients x topics.
        residuals: Documents x topics, after `design.adjust_residuals`.
        cluster_leverage: See `Leverage`.
        seed_errors: Replicates x coefficients x topics: the coefficients' changes, scaled so that
            their squares add up to the variance over seeds.
    """

    design: Design
    coefficients: np.ndarray
    residuals: np.ndarray
    cluster_leverage: np.ndarray
    variance_model: VarianceModel
    seed_errors: np.ndarray

    @classmethod
    def from_context(cls, context: AnalysisContext, design: Design) -> Self:
        """Fit `design` to the proportions of its documents in `context`."""
        residuals = context.calibrated_proportions[design.partition.rows]
        coefficients = design.compute_coefficients(residuals)
        fitted = design.matrix @ coefficients
        residuals -= fitted
        sum_of_squares = np.einsum("dk,dk->k", residuals, residuals)
        leverage = design.adjust_residuals(residuals)
        variance_model = VarianceModel.from_residuals(
            design.partition, fitted, residuals, sum_of_squares, leverage.own
        )
        seed_errors = _compute_seed_errors(context, design)
        residuals = np.ascontiguousarray(residuals, np.float32)
        return cls(design, coefficients, residuals, leverage.cluster, variance_model, seed_errors)

    def estimate_combinations(self, combinations: sparse.csr_array) -> Estimates:
        """Estimate each row of `combinations` times the coefficients, for every topic."""
        blocks = map(self._estimate_sampling_error, self.design.iterate_weights(combinations))
        variance, degrees_of_freedom, dispersion = map(np.concatenate, zip(*blocks, strict=True))
        seed_variance = sum(np.square(combinations @ errors) for errors in self.seed_errors)
        variance, degrees_of_freedom = add_variances(
            (variance, degrees_of_freedom), (seed_variance, max(len(self.seed_errors), 1))
        )
        is_estimable = self.design.is_estimable(combinations)[:, None]
        estimate = np.where(is_estimable, combinations @ self.coefficients, np.nan)
        se = np.where(is_estimable, np.sqrt(variance), np.nan)
        return Estimates(estimate, se, degrees_of_freedom, dispersion)

    def _estimate_sampling_error(
        self, weights: sparse.csr_array
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the variance, its degrees of freedom and the dispersion of each row of `weights`.

        The variance is the CR2 variance plus `VarianceModel`'s addition, or NaN with too few
        clusters.
        """
        cluster = self.design.partition.cluster
        sums = sum_weights(weights, cluster, self._is_absorbed)
        squares = sum_residual_squares(weights, cluster, self.residuals)
        sides = [_replace_values(weights, (sign * weights.data).clip(0)) for sign in (1, -1)]
        fitted_sums = np.array([side @ self.design.matrix @ self.coefficients for side in sides])
        addition, dispersion = self.variance_model.compute_addition(
            sums, fitted_sums, squares.by_side
        )
        variance, degrees_of_freedom = add_variances(
            (squares.total, self._compute_degrees_of_freedom(weights, sums)[:, None]),
            (addition, self.variance_model.degrees_of_freedom),
        )
        variance[_has_too_few_clusters(sums)] = np.nan
        return variance, degrees_of_freedom, dispersion

    @cached_property
    def _is_absorbed(self) -> np.ndarray:
        """Whether the design fits each cluster's mean exactly, which hides its variance."""
        cluster = self.design.partition.cluster
        return np.bincount(cluster, self.cluster_leverage) >= FULL_LEVERAGE * np.bincount(cluster)

    def _compute_degrees_of_freedom(
        self, weights: sparse.csr_array, sums: WeightSums
    ) -> np.ndarray:
        """Return n (1 - h), for the effective number n of clusters and their mean leverage h.

        With equal clusters, that is their number less that of the coefficients that vary only
        between them. At least 1 is subtracted.
        """
        total = sums.squares.sum(axis=0).clip(TINY)
        limit = compute_degrees_of_freedom(total, sums.squared_cluster_squares.clip(TINY**2))
        leverage = np.where(self.cluster_leverage < FULL_LEVERAGE, self.cluster_leverage, 0)
        mean_leverage = _replace_values(weights, weights.data**2) @ leverage / total
        return np.clip((limit + 1) * (1 - mean_leverage), 1, limit)


def _has_too_few_clusters(sums: WeightSums) -> np.ndarray:
    """Return whether each estimate rests on too few clusters for a variance.

    That includes a difference between clusters whose means have coefficients of their own.
    """
    has_few = sums.is_main_side & (sums.cluster_count.round() < MIN_CLUSTER_COUNT)
    is_absorbed = sums.absorbed_squares > MAX_ABSORBED_SHARE * sums.squares.sum(axis=0)
    return has_few.any(axis=0) | (sums.is_main_side.all(axis=0) & is_absorbed)


def _replace_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _compute_seed_errors(context: AnalysisContext, design: LinearDesign) -> np.ndarray:
    """Return `ShareModel.seed_errors`, which has no rows if the fit has no replicates.

    A replicate's proportions are not calibrated, so their deviations from the corpus's shares are
    scaled by the calibration's slope.
    """
    rows, estimates, slope = design.partition.rows, [], None
    constant = design.compute_coefficients(np.ones((len(rows), 1)))
    for replicate in context.iterate_replicates():
        if slope is None:
            spread = replicate.doc_topic.std(axis=0).clip(1e-12)
            slope = context.calibrated_proportions.std(axis=0) / spread
        corpus_shares = constant * replicate.doc_topic.mean(axis=0)
        coefficients = design.compute_coefficients(replicate.doc_topic[rows])
        estimates.append(corpus_shares + slope * (coefficients - corpus_shares))
    if not estimates:
        return np.empty((0, len(constant), context.calibrated_proportions.shape[1]))
    changes = estimates[1:] - estimates[0]
    return changes * np.sqrt(SEED_VARIANCE_FACTOR / len(changes))
