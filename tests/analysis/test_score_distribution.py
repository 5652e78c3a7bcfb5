"""The saddlepoint approximation, against permutations."""

import numpy as np
import pytest

from mtm.analysis.score_distribution import ScoreDistribution


@pytest.mark.parametrize("cluster_size", [1, 10])
def test_lower_tail_matches_permutations(cluster_size):
    rng, cluster = np.random.default_rng(0), np.arange(400 * cluster_size) // cluster_size
    x, residuals = (np.arange(400) < 60) - 0.15, rng.lognormal(0, 1.5, 400)
    residuals -= residuals.mean()
    scores = cluster_size * rng.permuted(np.tile(x, (20_000, 1)), axis=1) @ residuals
    distribution = ScoreDistribution.from_regression(
        x[cluster], np.full(len(cluster), 0.15), residuals[cluster], cluster
    )
    assert distribution.variance == pytest.approx(scores.var(), rel=0.05)
    for probability in (0.025, 0.005):
        quantile = np.quantile(scores, probability)
        assert distribution.compute_lower_quantile(probability) == pytest.approx(quantile, rel=0.05)
        # Independent draws of x vary slightly more than its permutations.
        assert probability < distribution.compute_lower_tail(quantile) < 2 * probability
