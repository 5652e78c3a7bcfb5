"""Confidence intervals and false discovery control for clustered data."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit
from scipy.stats import false_discovery_control

CONFIDENCE_LEVEL = 0.95
MIN_CLUSTER_COUNT = 5  # on each side of a comparison; without clusters, each document is one


def describe_too_few_clusters(unit_name: str) -> str:
    """Return the `reason` of a row without an interval. `unit_name`: "clusters" or "documents"."""
    return f"too few {unit_name}: an interval needs {MIN_CLUSTER_COUNT} on each side"


def compute_t_interval(
    estimate: np.ndarray, se: np.ndarray, degrees_of_freedom: np.ndarray
) -> pd.DataFrame:
    """Compute the interval `estimate` ± t `se`, for Student's t with `degrees_of_freedom`.

    Returns:
        The columns se, low, high, and p: the two-sided p-value for a true value of 0.
    """
    margin = se * stdtrit(degrees_of_freedom, (1 + CONFIDENCE_LEVEL) / 2)
    p = 2 * stdtr(degrees_of_freedom, -np.abs(estimate) / np.maximum(se, 1e-12))
    return pd.DataFrame({"se": se, "low": estimate - margin, "high": estimate + margin, "p": p})


def compute_share_interval(
    share: np.ndarray, margin: np.ndarray, dispersion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the limits of a score interval for `share`, whose symmetric one has `margin`.

    At a true share s, the variance has a part `dispersion` v(s), with v(s) = s (1 - s). As in
    Wilson's interval, the limits solve (s - share)² = margin² + z² dispersion (v(s) - v(share)).
    """
    share, slope = share.clip(0, 1), dispersion * ndtri((1 + CONFIDENCE_LEVEL) / 2) ** 2
    offset = slope * (0.5 - share) / (1 + slope)
    radius = np.sqrt(offset**2 + margin**2 / (1 + slope))
    return share + offset - radius, share + offset + radius


def add_variances(
    *components: tuple[np.ndarray | float, np.ndarray | float],
) -> tuple[np.ndarray, np.ndarray]:
    """Return Σ v and its degrees of freedom (Σ v)² / Σ (v² / d), for `components` (v, d)."""
    total = np.asarray(sum(variance for variance, _ in components)).clip(1e-30)
    reciprocal = np.asarray(sum((variance / total) ** 2 / df for variance, df in components))
    return total, 1 / reciprocal.clip(1e-12)


def compute_q_values(p: pd.Series, n_tests: int | None = None) -> pd.Series:
    """Adjust p-values for the false discovery rate (Benjamini and Hochberg).

    Args:
        p: The p-values. NaN counts as 1, and its q-value is NaN.
        n_tests: The total number of tests, by default `len(p)`. Those not in `p` count as 1.
    """
    padded = np.ones(n_tests or len(p))
    padded[: len(p)] = p.fillna(1)
    return pd.Series(false_discovery_control(padded)[: len(p)], p.index).where(p.notna())


def compute_degrees_of_freedom(
    weight_sum: np.ndarray, squared_weight_sum: np.ndarray
) -> np.ndarray:
    """Compute Satterthwaite's degrees of freedom, (Σ w)² / Σ w² - 1, and at least 1.

    `weight_sum` is Σ w and `squared_weight_sum` is Σ w², where w is a cluster's weight in the
    variance. Clusters of unequal weight give fewer degrees of freedom.
    """
    return np.maximum(weight_sum**2 / squared_weight_sum - 1, 1)
