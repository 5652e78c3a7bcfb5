"""One coefficient of a linear regression, with an interval for clustered and skewed outcomes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtm.analysis.controls import ControlDesign
from mtm.analysis.intervals import CONFIDENCE_LEVEL, compute_degrees_of_freedom, compute_t_interval
from mtm.analysis.replicates import SEED_VARIANCE_FACTOR
from mtm.analysis.score_distribution import ScoreDistribution

MIN_TOTAL_CLUSTER_COUNT = 10  # for an interval; without clusters, each document is one
MIN_SKEWNESS = 0.02  # of an estimate; below it, a t test's p = 0.003 is correct to within 20%


class Coefficient(NamedTuple):
    """The fields of an `Effect` that a regression estimates."""

    estimate: float = np.nan
    se: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    reason: str | None = None
    reliability: float = np.nan


class Regression:
    """Least squares of `y` on `design` and one more regressor, with errors by `cluster`."""

    def __init__(self, design: ControlDesign, y: np.ndarray, cluster: np.ndarray) -> None:
        self._design = design
        self._residual_degrees_of_freedom = len(y) - design.rank
        self._y = design.compute_residuals(y)
        self._cluster = pd.factorize(cluster)[0]

    def estimate_coefficient(
        self, measurements: np.ndarray, seed_variance: float, unit_name: str
    ) -> Coefficient:
        """Estimate x·y / x1·x2, where x is the mean of two `measurements` x1 and x2.

        x1 and x2 come from independent chains, so x1·x2 excludes the Monte Carlo variance that
        would inflate x·x. The standard error is cluster-robust, with a correction for leverage.

        Args:
            measurements: 2 x documents probabilities of a binary regressor.
            seed_variance: From `estimate_seed_variances`. It is added to the sampling variance.
            unit_name: "clusters" or "documents", for the `reason`.
        """
        x1, x2 = map(self._design.compute_residuals, measurements)
        x, sum_of_squares = (x1 + x2) / 2, x1 @ x2
        if sum_of_squares < 1 or self._residual_degrees_of_freedom < 2:
            return Coefficient(reason="given the controls, too few documents differ in this topic")
        estimate = float(x @ self._y / sum_of_squares)
        inflation = len(x) / self._residual_degrees_of_freedom
        unexplained = measurements[0] @ (1 - measurements[1]) / inflation
        reliability = float(sum_of_squares / (sum_of_squares + unexplained))
        if self._cluster.max() + 1 < MIN_TOTAL_CLUSTER_COUNT:
            reason = f"too few {unit_name}: an interval needs {MIN_TOTAL_CLUSTER_COUNT}"
            return Coefficient(estimate, reason=reason, reliability=reliability)

        leverage = np.bincount(self._cluster, x**2) / (x @ x)
        influence = np.bincount(self._cluster, x * self._y - x1 * x2 * estimate) / sum_of_squares
        variance = inflation * (influence**2 / np.maximum(1 - leverage, 1e-9)).sum()
        degrees_of_freedom = compute_degrees_of_freedom(leverage.sum(), leverage @ leverage)
        se = np.sqrt([variance + seed_variance])
        interval = compute_t_interval(np.array([estimate]), se, degrees_of_freedom).iloc[0]
        coefficient = Coefficient(estimate, **interval.to_dict(), reliability=reliability)

        residuals = (self._y - estimate * x) * np.sqrt(inflation) / sum_of_squares
        fitted_x = measurements.mean(axis=0) - x
        errors = ScoreDistribution.from_regression(x, fitted_x, residuals, self._cluster)
        return _correct_for_skewness(coefficient, errors)

    def estimate_seed_variances(
        self, regressors: np.ndarray, approximations: Iterator[np.ndarray]
    ) -> np.ndarray:
        """Return the variance over seeds of each regressor's coefficient.

        A coefficient is a·y, so its change is d·y. The part Σ d² y² of the square is due to the
        outcome's noise, which the standard error includes already, and is subtracted.

        Args:
            regressors: Documents x regressors, each for a regression of its own.
            approximations: Tables that approximate `regressors` up to a scale: one for this seed,
                then one for each replicate. If there are none, the variances are 0.
        """

        def compute_weights(table: np.ndarray) -> np.ndarray:
            x = self._design.compute_residuals(table)
            return x / np.maximum((x**2).sum(axis=0), 1e-9)

        all_weights = map(compute_weights, approximations)
        if (own_weights := next(all_weights, None)) is None:
            return np.zeros(regressors.shape[1])
        differences = (weights - own_weights for weights in all_weights)
        squares = [(self._y @ d) ** 2 - self._y**2 @ d**2 for d in differences]
        scale = (own_weights * regressors).sum(axis=0)
        return SEED_VARIANCE_FACTOR * np.mean(squares, axis=0).clip(0) / np.maximum(scale**2, 1e-9)


def _correct_for_skewness(coefficient: Coefficient, errors: ScoreDistribution) -> Coefficient:
    """Extend the t interval of `coefficient`, and raise its p, by the short tail of `errors`.

    In the long tail, a large estimate has a large standard error, so the t test is conservative.
    """
    skewness = errors.skewness
    if abs(skewness) < MIN_SKEWNESS:
        return coefficient
    errors = replace(errors, weights=np.sign(skewness) * errors.weights)  # the short tail is lower
    estimate, p = coefficient.estimate, coefficient.p
    limit = estimate - np.sign(skewness) * errors.compute_lower_quantile((1 - CONFIDENCE_LEVEL) / 2)
    if estimate * skewness < 0:
        p = max(p, 2 * errors.compute_lower_tail(-abs(estimate)))
    low, high = min(coefficient.low, limit), max(coefficient.high, limit)
    return coefficient._replace(low=float(low), high=float(high), p=p)
