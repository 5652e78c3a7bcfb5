"""Tests of a word's rate in one group against its rate in the other groups.

The group's share of the word's tokens is modelled as binomial, after dividing the counts by their
overdispersion between clusters. This follows Korn and Graubard (1998) on clustered proportions.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import betainc, betaincinv, expit, logit

from mtm.analysis.intervals import CONFIDENCE_LEVEL
from mtm.inference.kernels.jit import compile_kernel

EPSILON = 1e-9
MIN_DISPERSION = 0.2  # fractional counts can be underdispersed, so the floor is below 1
OUTLIER_Z = 3.5  # words with a larger |z| are excluded from the baseline rate
N_BASELINE_ITERATIONS = 3
POWER_THRESHOLD = 1e-3  # a test has power if it can reach a smaller p-value


class UnitSums(NamedTuple):
    """Sums over each group's units of the count y, the exposure x and their products.

    Every array broadcasts to groups x words.
    """

    y: np.ndarray
    x: np.ndarray
    yy: np.ndarray
    xy: np.ndarray
    xx: np.ndarray


class RateTest(NamedTuple):
    """The log ratio of two rates, its confidence limits, and the two-sided p-value for 0."""

    log_ratio: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


@dataclass(frozen=True)
class RateComparison:
    """Each group's counts against those of the other groups. All arrays have the same shape.

    Attributes:
        group_counts: The word's tokens in the group.
        other_counts: Its tokens in the other groups.
        null_share: The group's expected share of those tokens under the null hypothesis.
        dispersion: The variance of the counts divided by their binomial variance.
    """

    group_counts: np.ndarray
    other_counts: np.ndarray
    null_share: np.ndarray
    dispersion: np.ndarray

    @classmethod
    def from_sums(cls, sums: UnitSums, null_rates: np.ndarray | float) -> Self:
        """Estimate the null shares and the dispersion from the residuals y - rate x.

        The dispersion is the larger of the pooled estimate and Welch's. Welch's is the larger when
        the smaller side varies more.

        Args:
            sums: Each group's sums over its units.
            null_rates: Groups x words, proportional to y / x under the null hypothesis. A scalar
                means that all groups have the same rate.
        """
        y, x, yy, xy, xx = sums
        exposure = (x + EPSILON) * null_rates + np.zeros_like(y)
        total = y.sum(axis=0) + EPSILON
        share = (exposure / exposure.sum(axis=0)).clip(EPSILON, 1 - EPSILON)
        rate = null_rates * total / exposure.sum(axis=0)
        squared_residuals = (yy - 2 * rate * xy + rate**2 * xx).clip(0)
        residual_sum = squared_residuals.sum(axis=0)
        in_group = squared_residuals / np.maximum(y, share * total)
        in_others = (residual_sum - squared_residuals) / np.maximum(total - y, (1 - share) * total)
        welch, pooled = (1 - share) * in_group + share * in_others, residual_sum / total
        return cls(y, (total - y).clip(0), share, np.maximum(welch, pooled).clip(MIN_DISPERSION))

    @property
    def expected_counts(self) -> np.ndarray:
        """The group's counts if it had the other groups' rate."""
        return self.other_counts * self.null_share / (1 - self.null_share)

    @cached_property
    def z(self) -> np.ndarray:
        """The signed root of deviance / dispersion.

        Unlike Pearson's residual, it is not inflated by a very small expected count.
        """
        z = _compute_deviance_residuals(
            group_counts=self.group_counts.ravel(),
            other_counts=self.other_counts.ravel(),
            null_share=self.null_share.ravel(),
            dispersion=self.dispersion.ravel(),
        )
        return z.reshape(self.group_counts.shape)

    @property
    def root_deviance(self) -> np.ndarray:
        """|z| at a dispersion of 1, that is, if tokens were independent."""
        return np.abs(self.z) * np.sqrt(self.dispersion)

    @property
    def has_power(self) -> np.ndarray:
        """Whether the most extreme split of the tokens has p < `POWER_THRESHOLD` (Tarone 1990)."""
        effective_total = (self.group_counts + self.other_counts) / self.dispersion
        return np.minimum(self.null_share, 1 - self.null_share) ** effective_total < POWER_THRESHOLD

    def test_ratio(self) -> RateTest:
        """Test logit(share) - logit(null share), the log ratio of the rates, against 0.

        With effective counts a in the group and b in the others, the lower limit of the group's
        share is a quantile of Beta(a, b + 1/2), and that of the others' share of Beta(b, a + 1/2).
        The 1/2 makes each tail probability about as large as an exact mid-p-value, or larger.
        """
        # One pseudo-token, split by the null share, keeps both counts positive.
        a = self.group_counts / self.dispersion + self.null_share
        b = self.other_counts / self.dispersion + 1 - self.null_share
        null_log_odds = logit(self.null_share)
        tail = (1 - CONFIDENCE_LEVEL) / 2
        p = 2 * np.minimum(
            betainc(a, b + 0.5, expit(null_log_odds)), betainc(b, a + 0.5, expit(-null_log_odds))
        )
        return RateTest(
            log_ratio=np.log(a / b) - null_log_odds,
            low=logit(betaincinv(a, b + 0.5, tail).clip(EPSILON)) - null_log_odds,
            high=-logit(betaincinv(b, a + 0.5, tail).clip(EPSILON)) - null_log_odds,
            p=p.clip(0, 1),
        )

    def fit_baseline(self) -> Self:
        """Rescale each group's null odds to fit the words with |z| <= `OUTLIER_Z`.

        A group's rates sum to 1, so a few favoured words would otherwise make all the other words
        appear avoided.
        """
        share, total = self.null_share, self.group_counts + self.other_counts
        fitted = self
        for _ in range(N_BASELINE_ITERATIONS):
            is_inlier = np.abs(fitted.z) <= OUTLIER_Z
            group_ratio = _divide_row_sums(self.group_counts, share * total, is_inlier)
            other_ratio = _divide_row_sums(self.other_counts, (1 - share) * total, is_inlier)
            odds = share / (1 - share) * (group_ratio / other_ratio)[:, None]
            fitted = replace(self, null_share=(odds / (1 + odds)).clip(EPSILON, 1 - EPSILON))
        return fitted

    def correct_dispersion(self, unit_sizes: np.ndarray) -> Self:
        """Remove from the dispersion the part that the difference between the groups adds.

        The dispersion is estimated under the null hypothesis, so z² cannot exceed n, the effective
        number of units (Σ s)² / Σ s² for `unit_sizes` s. The result's z² is the likelihood-ratio
        statistic -n log(1 - z² / n). That assumes normally distributed units, so the correction
        stops growing at z² = n / 2.
        """
        n_units = (unit_sizes.sum() ** 2 + EPSILON) / ((unit_sizes**2).sum() + EPSILON)
        r_squared = (self.z**2 / n_units).clip(EPSILON, 0.5)
        return replace(self, dispersion=self.dispersion * r_squared / -np.log1p(-r_squared))

    def select_weaker(self, other: Self) -> Self:
        """Select, elementwise, this comparison or `other`, whichever has the smaller |z|.

        Where their signs differ, the dispersion is raised until |z| <= 1.
        """
        is_weaker = np.abs(self.z) < np.abs(other.z)
        weaker = type(self)(*np.where(is_weaker, self._arrays, other._arrays))
        inflation = np.where(self.z * other.z < 0, weaker.z**2, 1)
        return replace(weaker, dispersion=weaker.dispersion * inflation.clip(1))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.group_counts, self.other_counts, self.null_share, self.dispersion

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in self._arrays))


def _divide_row_sums(observed: np.ndarray, expected: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return (Σ observed + 1) / (Σ expected + 1) for each row, summing where `mask` is true."""
    return ((observed * mask).sum(axis=1) + 1) / ((expected * mask).sum(axis=1) + 1)


@compile_kernel
def _compute_deviance_residuals(
    group_counts: np.ndarray,
    other_counts: np.ndarray,
    null_share: np.ndarray,
    dispersion: np.ndarray,
) -> np.ndarray:
    """Return ±sqrt(2 Σ observed log(observed / expected) / dispersion), summed over both sides."""
    z = np.empty(len(group_counts))
    for i in range(len(z)):
        total = group_counts[i] + other_counts[i] + EPSILON
        sides = (group_counts[i], null_share[i]), (other_counts[i], 1 - null_share[i])
        half_deviance = 0.0
        for observed, share in sides:
            if observed > 0:
                half_deviance += observed * np.log(observed / (share * total))
        magnitude = np.sqrt(2 * max(half_deviance, 0) / dispersion[i])
        z[i] = np.sign(group_counts[i] - null_share[i] * total) * magnitude
    return z
