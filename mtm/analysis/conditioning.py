"""A topic's posterior probability of being the main one, given the controls as well as the words.

Without the controls in its prior, the probability would not be calibrated at fixed controls.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from mtm.analysis.controls import ControlDesign

MAX_COEFFICIENT_VARIANCE = 9.0  # of the normal prior on a control's effect on a topic's log odds


def condition_on_controls(
    posterior: np.ndarray, prior: np.ndarray, design: ControlDesign
) -> np.ndarray:
    """Update `posterior` (2 x documents) for a prior with log odds logit(`prior`) + `design` @ b.

    Each document's b excludes its own words, by a Newton step, or they would count twice.
    """
    mean_posterior, prior = posterior.mean(axis=0).clip(1e-9, 1 - 1e-9), prior.clip(1e-9, 0.999)
    matrix, squares = design.matrix, design.matrix**2
    variances = _estimate_coefficient_variances(design, mean_posterior - prior)
    shift = _fit_log_odds_shift(logit(mean_posterior), logit(prior), matrix, variances)
    gradient = expit(logit(mean_posterior) + shift) - expit(logit(prior) + shift)
    information = gradient**2 @ squares + 1 / variances
    leverage = squares @ (1 / information)
    own_shift = gradient * leverage / np.maximum(1 - gradient**2 * leverage, 0.1)
    return expit(logit(posterior) + shift - own_shift)


def _estimate_coefficient_variances(design: ControlDesign, gradient: np.ndarray) -> np.ndarray:
    """Return a prior variance for each column of `design`, shared by the columns of a control.

    `gradient` is each document's derivative g of the log likelihood at b = 0. Two documents with
    the same label have E[g g'] = variance E[g²] E[g'²], which gives a moment estimate.
    """

    def sum_pair_products(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
        return np.bincount(design.column_terms, (values @ matrix) ** 2 - values**2 @ matrix**2)

    observed = sum_pair_products(design.matrix, gradient)
    expected = sum_pair_products(design.matrix**2, gradient**2)
    lowest = 1 / np.bincount(design.column_terms)  # few columns say little about their variance
    variances = np.clip(observed / np.maximum(expected, 1e-9), lowest, MAX_COEFFICIENT_VARIANCE)
    return variances[design.column_terms]


def _fit_log_odds_shift(
    posterior_log_odds: np.ndarray,
    prior_log_odds: np.ndarray,
    matrix: sparse.csr_array,
    variances: np.ndarray,
) -> np.ndarray:
    """Return s = `matrix` @ b at the mode of b, under a normal prior with `variances`.

    The log likelihood of the words is Σ log[(1 + posterior odds e^s) / (1 + prior odds e^s)].
    """
    # Scaled by its approximate posterior deviation, b converges in few iterations.
    scales = (expit(prior_log_odds) @ matrix**2 + 1 / variances) ** -0.5

    def compute_loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        b = scales * scaled
        shift = matrix @ b
        # The probabilities that the topic is not the main one.
        posterior_complement = expit(-posterior_log_odds - shift).clip(1e-300)
        prior_complement = expit(-prior_log_odds - shift).clip(1e-300)
        loss = np.log(posterior_complement / prior_complement).sum() + b @ (b / variances) / 2
        return loss, scales * ((posterior_complement - prior_complement) @ matrix + b / variances)

    start = np.zeros(len(scales))
    result = minimize(compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-7)
    return matrix @ (scales * result.x)
