"""The Poisson solver, against planted factors."""

import numpy as np
import pytest

from mtm.inference.deviation_solver import Deviations, PoissonData, solve_deviations
from mtm.inference.kernels.thread_pool import ThreadPool


@pytest.mark.parametrize("gamma_scale", [0.0, 0.3])
def test_solver_recovers_planted_factors_and_their_variance(gamma_scale):
    rng = np.random.default_rng(0)
    n_words, n_topics = 600, 16
    gamma = rng.lognormal(0, gamma_scale, (n_words, n_topics))
    gamma[np.arange(16), np.arange(16)] = 5
    shift = np.where(np.arange(n_words) // 20 == 1, 3.0, 1.0)
    exposure = np.full((1, n_words, n_topics), 50, np.float32)
    data = PoissonData(rng.poisson(exposure * shift[:, None] * gamma).astype(np.float32), exposure)
    variances = np.full(2, 0.1, np.float32)
    fit = Deviations(np.ones((1, n_words), np.float32), np.ones_like(exposure), variances)
    with ThreadPool() as thread_pool:
        for _ in range(20):
            solve_deviations(fit, data, thread_pool, known_rates=True)
    assert fit.variances[1] == pytest.approx(gamma_scale**2, abs=0.02)
    assert np.median(fit.shift[0, 20:40]) == pytest.approx(3, rel=0.1)
    assert np.median(fit.gamma[0].diagonal()) == pytest.approx(5, rel=0.25)
    if not gamma_scale:
        assert (np.abs(np.log(fit.gamma)) < 0.01).mean() > 0.8
