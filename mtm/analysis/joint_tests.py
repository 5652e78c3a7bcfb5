"""The test that all coefficients of a term, such as a spline or a factor, are 0."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc, ndtri

from mtm.analysis.linear_designs import LeastSquares
from mtm.analysis.share_model import ShareModel
from mtm.inference.documents import build_indicator_matrix

MAX_CLUSTER_COUNT = 2000  # more are merged at this step, as correlations need no more precision
MIN_P = 1e-300


def compute_joint_test(model: ShareModel[LeastSquares], columns: slice) -> pd.DataFrame:
    """Test the coefficients `columns` of `model` together, for each topic.

    A Wald test inverts an estimated covariance, and rejects too often with few clusters or skewed
    shares. Instead, d orthogonal combinations are each tested as a coefficient is. Their squared
    normal scores add up to a scaled chi-square with d² / Σ r² degrees of freedom, for their
    correlations r (Satterthwaite's approximation). For d = 1, that is the coefficient's test.

    Returns:
        The columns topic, df (d: the combinations that can be tested), p and is_estimable.
    """
    combinations = model.design.build_orthogonal_combinations(columns)
    n_topics, is_estimable = model.coefficients.shape[1], combinations.shape[0] > 0
    table = pd.DataFrame(
        {"topic": range(n_topics), "df": 0, "p": np.nan, "is_estimable": is_estimable}
    )
    if not is_estimable:
        return table
    estimates = model.estimate_combinations(combinations)
    is_testable = ~np.isnan(estimates.se).any(axis=1)
    if not (count := int(is_testable.sum())):
        return table
    p = estimates.tabulate_coefficients().p.to_numpy().reshape(-1, n_topics)[is_testable]
    statistic = np.square(ndtri(p.clip(MIN_P) / 2)).sum(axis=0)
    scale = (
        _sum_squared_correlations(model, combinations[is_testable], estimates.se[is_testable])
        / count
    )
    return table.assign(df=count, p=chdtrc(count / scale, statistic / scale))


def _sum_squared_correlations(
    model: ShareModel[LeastSquares], combinations: sparse.csr_array, se: np.ndarray
) -> np.ndarray:
    """Return each topic's Σ r² over all pairs of `combinations`, whose standard errors are `se`."""
    if len(se) == 1:
        return np.ones(se.shape[1])
    design, solution = model.design, model.design.solve_gram(combinations)
    cluster = design.partition.cluster % MAX_CLUSTER_COUNT
    sums = np.empty(se.shape[1])
    for topic in range(len(sums)):
        scores = build_indicator_matrix(cluster, model.residuals[:, topic]).tocsr() @ design.matrix
        errors = np.r_[scores @ solution, model.seed_errors[:, :, topic] @ combinations.T]
        errors /= se[:, topic]
        correlations = errors.T @ errors
        np.fill_diagonal(correlations, 1)
        sums[topic] = np.square(correlations.clip(-1, 1)).sum()
    return sums
