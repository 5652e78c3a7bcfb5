"""The distribution of a regression's score Σ x r, if the regressor x were assigned at random.

A robust standard error fails for a rare or heavy-tailed outcome: where a topic's documents happen
to have no large value, the estimate is negative and its standard error is small. The distribution
here holds every residual r fixed, so it also knows of the large values in the other documents.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri, rel_entr

MIN_RELATIVE_MEAN = 0.1  # a linear fit of x can be negative; bounded by this share of its mean
TILTS = 0.1 * 4.0 ** np.arange(9)  # brackets of a saddlepoint, for S in standard deviations


class _Saddlepoint(NamedTuple):
    score: float
    normal_score: float  # the standard normal quantile of the score's lower tail


@dataclass(frozen=True)
class ScoreDistribution:
    """S = Σ `weights` (B - `probabilities`), for independent Bernoulli variables B."""

    weights: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_regression(
        cls, x: np.ndarray, fitted_x: np.ndarray, residuals: np.ndarray, cluster: np.ndarray
    ) -> Self:
        """Draw x for each cluster, and for each document around its cluster's mean.

            S = Σ_clusters mean(x) Σ r + Σ_documents (x - mean(x)) (r - mean(r))

        Args:
            x: A regressor from 0 to 1, less `fitted_x`.
            fitted_x: Its mean given the controls.
            residuals: The outcome's.
            cluster: Each document's cluster, numbered from 0.
        """
        sizes = np.bincount(cluster)
        cluster_x, cluster_fitted_x, cluster_residuals = (
            np.bincount(cluster, values) / sizes for values in (x, fitted_x, residuals)
        )
        margin = MIN_RELATIVE_MEAN * min(fitted_x.mean(), 1 - fitted_x.mean())
        cluster_means = cluster_fitted_x.clip(margin, 1 - margin)
        rows = np.flatnonzero(sizes[cluster] > 1)
        owner = cluster[rows]
        means = (fitted_x[rows] + cluster_x[owner]).clip(margin, 1 - margin)
        # Variances are multiples of a Bernoulli variable's, estimated by the method of moments.
        variances, cluster_variances = means * (1 - means), cluster_means * (1 - cluster_means)
        bessel_factor = sizes[owner] / (sizes[owner] - 1)
        within = bessel_factor @ (x[rows] - cluster_x[owner]) ** 2 / (variances.sum() or 1)
        excess = sizes @ cluster_x**2 - within * cluster_variances.sum()
        between = max(excess / (sizes @ cluster_variances), 0)
        return cls(
            *_match_two_points(
                np.concatenate([cluster_means, means]),
                np.concatenate(
                    [cluster_variances * (between + within / sizes), variances * within]
                ),
                np.concatenate(
                    [cluster_residuals * sizes, residuals[rows] - cluster_residuals[owner]]
                ),
            )
        )

    @property
    def variance(self) -> float:
        p = self.probabilities
        return float(self.weights**2 @ (p * (1 - p)))

    @property
    def skewness(self) -> float:
        p = self.probabilities
        third_cumulant = self.weights**2 @ (self.weights * p * (1 - p) * (1 - 2 * p))
        return float(third_cumulant / (self.variance**1.5 or 1))

    def compute_lower_tail(self, score: float) -> float:
        """Return P(S < `score`) for a negative `score`, and at most 0.5."""
        point = self._find_saddlepoint(lambda point: point.score - score)
        return 0.5 if point is None else min(float(ndtr(point.normal_score)), 0.5)

    def compute_lower_quantile(self, probability: float) -> float:
        """Return the score whose lower tail is `probability`, which must be well below 0.5."""
        point = self._find_saddlepoint(lambda point: point.normal_score - ndtri(probability))
        return 0.0 if point is None else point.score

    def _find_saddlepoint(
        self, compute_excess: Callable[[_Saddlepoint], float]
    ) -> _Saddlepoint | None:
        """Return the root of `compute_excess` at a negative tilt, or None if it is near tilt 0."""
        tilts = -TILTS / np.sqrt(self.variance)
        evaluate_tilt = cache(self._evaluate_tilt)
        if compute_excess(evaluate_tilt(tilts[0])) <= 0:
            return None
        for upper, lower in pairwise(tilts):
            if compute_excess(evaluate_tilt(lower)) <= 0:
                root = brentq(lambda t: compute_excess(evaluate_tilt(t)), lower, upper, rtol=1e-5)
                return evaluate_tilt(root)
        return evaluate_tilt(tilts[-1])  # the lower end of the support

    def _evaluate_tilt(self, t: float) -> _Saddlepoint:
        """Return s = K'(t), and z with P(S < s) = Φ(z) by Barndorff-Nielsen's approximation.

        K is the cumulant generating function, and `t` is negative.

            z = w + log(t sqrt(K'') / w) / w,  w = -sqrt(2 (t s - K))
        """
        weights, p = self.weights, self.probabilities
        tilted = expit(logit(p) + t * weights)
        score = weights @ (tilted - p)
        variance = weights**2 @ (tilted * (1 - tilted))
        divergence = (rel_entr(tilted, p) + rel_entr(1 - tilted, 1 - p)).sum()  # t s - K
        w = -np.sqrt(2 * divergence)
        # K'' vanishes at the end of the support. The floor is where Φ(z) meets Chernoff's bound.
        ratio = max(t * np.sqrt(variance) / w, 1 / (1 - np.sqrt(2 * np.pi) * w))
        return _Saddlepoint(float(score), float(w + np.log(ratio) / w))


def _match_two_points(
    means: np.ndarray, variances: np.ndarray, coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and probabilities of Σ `coefficients` x, for x with two values each.

    Each x has its item of `means` and `variances`. One value is the nearer of 0 and 1, which is
    exact for a certain topic and otherwise lengthens the short tail. If that value would have a
    probability below 0.5, the two values are symmetric instead.
    """
    distances = np.minimum(means, 1 - means)
    p = np.minimum(distances**2 / (distances**2 + variances), 0.5)
    return np.copysign(np.sqrt(variances / (p * (1 - p))), 0.5 - means) * coefficients, p
