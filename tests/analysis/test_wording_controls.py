"""Wording and style at equal controls, where time is confounded with party."""

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.analysis.balance import ControlBalance
from mtm.analysis.wording import compare_wording

SUBJECTS = [[f"{subject}{letter}" for letter in "abcdefghijkl"] for subject in ("border", "tax")]


@pytest.fixture(scope="module")
def context():
    """R writes late. Then all say "caravan" on the border and "covid" anywhere; R says "aliens"."""
    rng = np.random.default_rng(0)
    rows = []
    for time in rng.random(1800):
        party = "R" if rng.random() < 0.1 + 0.7 * time else rng.choice(["D", "G"])
        subject = rng.integers(2)
        words = [*rng.choice(SUBJECTS[subject], 10), *["covid"] * rng.poisson(time**2)]
        if subject == 0:
            words += ["caravan"] * rng.poisson(time > 0.6)
            words += ["aliens"] * rng.poisson(0.8 if party == "R" else 0.1)
        date = pd.Timestamp("2018") + pd.Timedelta(days=1000 * time)
        rows.append({"text": " ".join(words), "party": party, "date": date})
    corpus = mtm.Corpus.from_frame(pd.DataFrame(rows), environment="party")
    model = mtm.FastMTM(2, n_chains=1, random_state=0).fit(corpus)
    return model.build_analysis_context(corpus)


def list_favoured_words(tables):
    table = pd.concat(tables)
    return set(table.word[(table.q < 0.05) & (table.deviation > 0) & (table.environment == "R")])


@pytest.mark.parametrize("contrast", [None, ("R", "D")])
def test_change_over_time_is_not_a_partys_wording(context, contrast):
    assert list_favoured_words(compare_wording(context, contrast)) >= {"caravan", "covid"}
    wording, style = compare_wording(context, contrast, controls="date")
    assert list_favoured_words([wording, style]) == {"aliens"}
    aliens = wording.query("significant and word == 'aliens' and environment == 'R'").iloc[0]
    assert aliens.low < np.log(0.8 / 0.1) < aliens.high
    assert "at the same date" in wording.attrs["note"]


def test_weights_balance_the_controls_over_tokens():
    rng = np.random.default_rng(0)
    x, region = rng.normal(size=800), rng.choice(["a", "b", "c"], 800)
    group = np.where(region == "c", 0, rng.random(800) < 1 / (1 + np.exp(-x - (region == "a"))))
    lengths = rng.gamma(2, 5, 800)
    tokens = lengths * ControlBalance([pd.Series(x), pd.Series(region)], group).compute_weights(
        lengths
    )
    for values in (x, x**2, region == "a"):
        first, second = (np.average(values, weights=tokens * (group == each)) for each in (0, 1))
        assert first == pytest.approx(second, abs=1e-3)
    assert tokens[region == "c"].sum() < 0.1


def test_controls_without_overlap_are_explained(context):
    party = context.environment.party
    with pytest.raises(mtm.InputError, match="nothing to compare"):
        compare_wording(context, controls="party")
    wording, _ = compare_wording(context, controls=(party == "G").mask(party.index < 7))
    assert set(wording.environment) == {"D", "R"}
    assert "missing controls: 7. No document of ['G']" in wording.attrs["note"]
