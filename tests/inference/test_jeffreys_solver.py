"""SAGE's solver, against general-purpose optimisers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import log_softmax, softmax

from mtm.inference.sage.jeffreys_solver import JeffreysSolver, solve_factor

SIZES = [1e-4, 0.01, 0.06, 0.4, 1, 2, 2.7, 2.75, 5, 9, 13, 40, 55, 1e3, 1e6]


@pytest.mark.parametrize("observed", [0, *SIZES])
def test_factor_matches_limit_of_em(observed):
    """EM from a flat prior: maximise under Normal(0, tau), then set tau to eta squared."""
    for expected in SIZES:
        precision = 1e-9
        for _ in range(3000):
            eta = optimize.brentq(
                lambda x, e, p: observed - e * np.exp(x) - p * x, -60, 60, (expected, precision)
            )
            if abs(eta) < 1e-6 or abs(precision * eta**2 - 1) < 1e-9:
                break
            precision = 1 / eta**2
        assert np.log(solve_factor(float(observed), float(expected))) == pytest.approx(
            eta, abs=1e-3
        )


@pytest.mark.parametrize("levels", [[range(6)], [[0, 1, 2] * 2, [0] * 3 + [1] * 3, range(6)]])
@pytest.mark.parametrize("smoothing", [0.01, 20])
@pytest.mark.slow
def test_optimum_matches_l_bfgs(levels, smoothing, monkeypatch):
    """Over the background and the non-zero deviations, from a distant start."""
    rng, levels = np.random.default_rng(0), np.array(levels)
    truth = sum((rng.normal(0, 2, (6, 40)) * (rng.random((6, 40)) < 0.1))[each] for each in levels)
    counts = rng.multinomial(2000, softmax(rng.normal(0, 0.5, 40) + truth, axis=1))
    monkeypatch.setattr("mtm.inference.sage.jeffreys_solver.MAX_ITERATIONS", 10_000)
    solver = JeffreysSolver(levels, counts, smoothing)
    solver.fit(counts, tolerance=1e-16)
    fitted_eta = np.concatenate(solver.deviations)
    rows = levels + np.cumsum([0, *map(len, solver.deviations)])[:-1, None]
    assert 0.02 < np.mean(fitted_eta != 0) < 0.3

    def compute_loss(values):
        eta = np.zeros_like(fitted_eta)
        eta[fitted_eta != 0] = values[40:]
        fit = (counts * log_softmax(values[:40] + eta[rows].sum(axis=0), axis=1)).sum()
        return np.log(abs(values[40:])).sum() - fit - smoothing * log_softmax(values[:40]).sum()

    solution = np.append(solver.background, fitted_eta[fitted_eta != 0])
    start = solution * np.append(
        rng.uniform(0.98, 1.02, 40), rng.uniform(1, 1.2, len(solution) - 40)
    )
    options = {"ftol": 1e-15, "maxfun": 10**6}
    # The prior's density is unbounded at 0, so the search excludes it.
    bounds = [(None, None)] * 40 + [sorted([x / 2, 2 * x]) for x in solution[40:]]
    best = optimize.minimize(compute_loss, start, jac="3-point", bounds=bounds, options=options)
    assert compute_loss(start) > compute_loss(solution) + 10
    assert compute_loss(solution) == pytest.approx(best.fun, abs=1e-3)
    assert_allclose(solution[40:], best.x[40:], atol=0.01)
    expected = softmax(solver.background + fitted_eta[rows].sum(axis=0), axis=1)
    assert_allclose(solver.compute_probabilities(), expected)
