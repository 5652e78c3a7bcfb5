"""Weights under which two groups have the same controls, so that their words can be compared.

They are overlap weights (Li, Morgan and Zaslavsky 2018): a document counts by the probability that
one with its controls is in the other group. Under a logistic model of that probability, both groups
get the same mean of every column of the design. Controls that only one group has get no weight.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import expit

from mtm.analysis.controls import ControlDesign, is_numeric
from mtm.analysis.covariates import factorize_rows

MAX_BIN_COUNT = 1000  # of a continuous control, so that a fit's cost does not grow with the corpus
RIDGE = 1e-3  # in tokens; it keeps the coefficient finite for a label that only one group has
MAX_ITERATIONS, MAX_STEP_HALVINGS = 30, 20
LOSS_TOLERANCE = 1e-3
MIN_OVERLAP_WEIGHT = 0.01


class ControlBalance:
    """Balances `controls`, which are columns of labels, numbers or dates, between two groups.

    `group` is 0 or 1 for each document, or -1 to exclude it.
    """

    def __init__(self, controls: list[pd.Series], group: np.ndarray) -> None:
        self._rows = np.flatnonzero(group >= 0)
        self._group = group[self._rows]
        controls = [control.iloc[self._rows] for control in controls]
        bins = pd.DataFrame(dict(enumerate(map(_bin_quantities, controls))))
        self._stratum = factorize_rows(bins)[0]
        first_rows = np.unique(self._stratum, return_index=True)[1]
        self._matrix = ControlDesign(controls, self._group).matrix[first_rows]

    def compute_weights(self, lengths: np.ndarray) -> np.ndarray:
        """Return the documents' weights that balance the controls over `lengths` tokens of each.

        They are all 1 if the groups have the same controls already.
        """
        n_strata = self._matrix.shape[0]
        keys = self._group * n_strata + self._stratum
        counts = np.bincount(keys, lengths[self._rows], 2 * n_strata).reshape(2, n_strata)
        log_odds = _fit_log_odds(self._matrix, counts)
        other_shares = (counts.sum(axis=1)[::-1, None] + RIDGE) / (counts.sum() + 2 * RIDGE)
        weights = np.zeros(len(lengths))
        weights[self._rows] = (expit([log_odds, -log_odds]) / other_shares).ravel()[keys]
        return weights

    def find_overlap(self, lengths: np.ndarray) -> np.ndarray:
        """Return whether the other group has controls like each document's, which has `lengths`."""
        return self.compute_weights(lengths) >= MIN_OVERLAP_WEIGHT


def _bin_quantities(control: pd.Series) -> pd.Series:
    """Return quantile bins of dates or fractional numbers. Integers can be codes, and are kept."""
    if not is_numeric(control) or pd.api.types.is_integer_dtype(control):
        return control
    return np.ceil(control.rank(pct=True) * MAX_BIN_COUNT)


def _fit_log_odds(matrix: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """Fit a logistic regression of the second row of `counts` on `matrix`, by Newton's method."""
    totals, penalty = counts.sum(axis=0), RIDGE * sparse.eye_array(matrix.shape[1])

    def compute_loss(b: np.ndarray) -> float:
        log_odds = matrix @ b
        return totals @ np.logaddexp(0, log_odds) - counts[1] @ log_odds + RIDGE * b @ b / 2

    b = np.zeros(matrix.shape[1])
    for _ in range(MAX_ITERATIONS):
        probability = expit(matrix @ b)
        gradient = (totals * probability - counts[1]) @ matrix + RIDGE * b
        hessian = matrix.T * (totals * probability * (1 - probability)) @ matrix + penalty
        step, loss = spsolve(hessian.tocsc(), gradient), compute_loss(b)
        if gradient @ step < LOSS_TOLERANCE:
            break
        candidates = (b - step / 2**halvings for halvings in range(MAX_STEP_HALVINGS))
        b = next((each for each in candidates if compute_loss(each) < loss), b)
    return matrix @ b
