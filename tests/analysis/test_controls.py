"""The design matrix of controls, against dense least squares and known functions."""

import numpy as np
import pandas as pd
import pytest

from mtm.analysis.controls import ControlDesign


def test_residuals_and_rank_match_dense_least_squares():
    rng = np.random.default_rng(0)
    author = pd.Series(rng.integers(40, size=500))
    party, age = author.mod(2).astype(str), pd.Series(rng.normal(size=500))
    y = rng.normal(size=500)
    design = ControlDesign([party, age, author], y)
    dense = design.matrix.toarray()
    assert design.rank == np.linalg.matrix_rank(dense)
    assert design.compute_residuals(y) == pytest.approx(y - dense @ np.linalg.lstsq(dense, y)[0])


@pytest.mark.parametrize("is_date", [False, True])
def test_spline_removes_nonlinear_trend(is_date):
    days = np.random.default_rng(0).uniform(0, 1000, 3000)
    control = pd.Timestamp("2020") + pd.to_timedelta(days, "D") if is_date else days
    design = ControlDesign([pd.Series(control, name="time")], days)
    assert design.compute_residuals(np.sin(days / 60)).std() < 0.01
    assert design.description == "time (a cubic spline with 16 degrees of freedom)"


def test_thousands_of_codes_get_indicators():
    rng = np.random.default_rng(0)
    codes = rng.integers(3000, size=10_000)
    design = ControlDesign([pd.Series(codes)], np.zeros(10_000))
    assert np.abs(design.compute_residuals(rng.normal(size=3000)[codes])).max() < 1e-9


def test_integers_that_seldom_repeat_are_codes_only_if_outcome_shows_it():
    rng = np.random.default_rng(0)
    values, noise = rng.integers(435, size=500), rng.normal(size=500)
    for means, expected in [(rng.normal(size=435), "indicator"), (np.arange(435) / 99, "spline")]:
        assert expected in ControlDesign([pd.Series(values)], means[values] + noise).description
