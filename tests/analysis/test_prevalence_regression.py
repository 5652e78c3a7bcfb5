"""The regression of topic shares, against planted effects, statsmodels and `prevalence`."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import linalg
from scipy.special import softmax

import mtm
from mtm.analysis.prevalence import compute_prevalence
from mtm.analysis.prevalence_regression import regress_prevalence
from mtm.analysis.units import Dependence
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics

N_DOCUMENTS = 900  # of `party_fit`


@pytest.fixture(scope="module")
def context(party_fit):
    """The context of `party_fit`, with unequal clusters that are nested in its parties."""
    corpus, model = party_fit
    rows = np.arange(N_DOCUMENTS)
    return model.build_analysis_context(corpus, cluster=rows % 3 + 3 * (np.sqrt(rows) // 2))


@pytest.mark.slow
def test_planted_effects_on_short_documents_are_not_attenuated():
    rng = np.random.default_rng(0)
    truth = plant_corpus(6000, n_words=600, n_topics=5, style=0)
    party, x = truth.environment, rng.normal(size=6000)
    design = np.c_[np.ones(6000), party, x, party * x]
    shares = softmax(design @ rng.normal(0, 0.3, (4, 5)), axis=1)
    truth = truth.resample(shares, 15, rng)
    model = mtm.FastMTM(5, n_chains=1, random_state=0).fit(truth.counts, environment=party)
    regression = mtm.estimate_prevalence(
        model, truth.counts, "party * x", data={"party": party, "x": x}, environment=party
    )
    fitted_index = match_topics(truth.topic_word(), model.topic_word())[0]
    estimates = regression.coefficients.estimate.to_numpy().reshape(5, 4)[fitted_index].T
    uncorrected = np.linalg.lstsq(design, model.transform(truth.counts, party)[:, fitted_index])[0]
    expected = np.linalg.lstsq(design, truth.doc_topic)[0]
    for term in (2, 3):
        scaled = expected[term] / (expected[term] @ expected[term])
        assert estimates[term] @ scaled == pytest.approx(1, abs=0.1)
        assert uncorrected[term] @ scaled < 0.9


@pytest.mark.slow
def test_noise_is_significant_at_the_nominal_rate(planted_fit):
    """Each author has a topic in common, so author-level noise needs the clusters."""
    truth, context, _ = planted_fit
    rng = np.random.default_rng(0)
    author = np.argsort(np.argsort(truth.doc_topic.argmax(axis=1) + rng.normal(0, 2, 4000))) // 40
    context = replace(context, dependence=Dependence(context.documents.counts, author))
    data = {f"x{index}": rng.normal(size=4000) for index in range(20)}
    data |= {f"z{index}": rng.normal(size=100)[author] for index in range(20)}
    formula = " + ".join(f"x{index} + z{index}" for index in range(10))
    formula += "".join(f" + cr(x{index}, df=3) + poly(z{index}, 2)" for index in range(10, 20))
    tests = regress_prevalence(context, formula, data).joint_tests
    assert 0.02 < (tests.p < 0.05).mean() < 0.08
    assert (tests.p < 0.05).groupby(tests.df).mean().max() < 0.12


def test_one_factor_reproduces_prevalence(context):
    data = {"party": context.environment.party.replace("G", None)}
    regression = regress_prevalence(context, "party", data)
    expected = compute_prevalence(context, contrast=("R", "D"))
    coefficients = regression.coefficients.query("term == 'party[T.R]'")
    differences = regression.compare_groups("party", "R", "D")
    for table in (coefficients.rename(columns={"estimate": "difference"}), differences):
        for column in ("difference", "low", "high", "p", "q"):
            assert table[column].to_numpy() == pytest.approx(expected[column].to_numpy())
    assert regression.joint_tests.p.to_numpy() == pytest.approx(expected.p.to_numpy())
    assert "excluded for missing words or covariates: 300" in regression.note

    columns = ["share", "low", "high"]
    predicted = regress_prevalence(context, "party").predict(party=["D", "G", "R"])
    expected = compute_prevalence(context)
    assert predicted[columns].to_numpy() == pytest.approx(expected[columns].to_numpy(), abs=1e-5)


def test_coefficients_match_statsmodels_and_dense_cr2(context, monkeypatch):
    monkeypatch.setattr("mtm.analysis.variance_model.MODEL_VARIANCE_WEIGHT", 1e-12)
    monkeypatch.setattr("mtm.analysis.linear_designs.VALUES_PER_CHUNK", 2000)
    context = replace(context, parameters=replace(context.parameters, replicates=None))
    formula = "party * bs(x, df=4)"
    actual = regress_prevalence(context, formula).coefficients.query("topic == 0")
    table = context.corpus.frame.assign(y=context.calibrated_proportions[:, 0])
    fit = smf.ols(f"y ~ {formula}", table).fit()
    X, cluster = fit.model.exog, context.dependence.assign_units(pd.factorize(table.party)[0])
    weights, variance = np.linalg.pinv(X), 0
    for rows in pd.Series(cluster).groupby(cluster).indices.values():
        root = linalg.sqrtm(np.eye(len(rows)) - X[rows] @ weights[:, rows])
        variance += (weights[:, rows] @ np.linalg.solve(root, fit.resid.to_numpy()[rows])) ** 2
    assert np.sort(actual.estimate) == pytest.approx(np.sort(fit.params))
    has_se = actual.se.notna().to_numpy()[np.argsort(actual.estimate)]
    assert has_se.sum() >= 12
    expected = np.sqrt(variance)[np.argsort(fit.params)][has_se]
    assert actual.sort_values("estimate").se.dropna().to_numpy() == pytest.approx(
        expected, rel=1e-4
    )


def test_groups_are_compared_along_dates(party_fit):
    """R writes on the border early and D late, so they do not differ on average."""
    corpus, model = party_fit
    table, rng = corpus.frame, np.random.default_rng(0)
    is_late = (table.subject == "border") == (table.party == "D")
    days = pd.to_timedelta(rng.uniform(0, 730, N_DOCUMENTS) + 730 * is_late, unit="D")
    data = {"Date sent": (pd.Timestamp("2018-01-01") + days).dt.strftime("%Y-%m-%d")}
    regression = mtm.estimate_prevalence(model, corpus, "party * s(`date sent`, 5) + x", data=data)
    differences = regression.compare_groups(
        "party", "R", "D", **{"date sent": [2019, "2021-01-01"]}
    )
    assert differences.difference[
        differences.topic == model.topic_number("border")
    ].tolist() == pytest.approx([1, -1], abs=0.2)
    assert (regression.joint_tests.query("term.str.contains(':')").q < 0.001).all()
    assert "party:s(`date sent`, 5) (df 10): topics with q <= 0.05: 0, 1, 2" in repr(regression)
    restored = pickle.loads(pickle.dumps(regression))
    pd.testing.assert_frame_equal(restored.predict(x=1), regression.predict(x=1))
    with pytest.raises(mtm.InputError, match="2030-01-01 00:00:00 is outside the documents' range"):
        regression.predict(**{"date sent": 2030})


def test_extrapolated_shares_stay_in_the_simplex(context):
    data = {"score": context.doc_topic[:, 0] + context.corpus.frame.x}
    table = regress_prevalence(context, "score", data).predict(score=[-100, -3, 0, 100])
    assert ((table.low >= 0) & (table.low <= table.share + 1e-12)).all()
    assert ((table.share <= table.high + 1e-12) & (table.high <= 1)).all()
    assert table.groupby("score").share.sum().to_numpy() == pytest.approx(1)
    assert table.query("topic == 0").share.tolist()[::3] == pytest.approx([0, 1])


def test_only_undetermined_estimates_are_missing(context):
    table = context.corpus.frame
    region = np.where((table.party == "G") | (table.index % 2 == 0), "north", "south")
    data = {"region": pd.Categorical(region, ["north", "south", "west"]), "y": 2 * table.x + 1}
    data["year"] = 2000 + table.index % 20
    regression = regress_prevalence(context, "party * region + x + y + year + I(year**2)", data)
    rows = regression.coefficients.query("topic == 0")
    undetermined = rows[rows.estimate.isna()]
    assert set(undetermined.term) == {"Intercept", "x", "y", "party[T.G]:region[T.south]"}
    assert undetermined.reason.str.contains("collinear").all()
    assert regression.joint_tests.query("term == 'party:region'").df.tolist() == [1] * 3
    predicted = regression.predict(party=["G", "R"], region="south")
    assert predicted.share.isna().tolist() == [True, False] * 3


def test_covariates_of_few_clusters_get_no_interval(party_fit):
    corpus, model = party_fit
    author = corpus.frame.author
    data = {"is_leader": author < 2, "pair": author // 3}
    context = model.build_analysis_context(corpus, cluster="author")
    rows = regress_prevalence(context, "party + x + is_leader", data).coefficients
    assert rows.estimate.notna().all()
    assert set(rows.term[rows.se.isna()]) == {"is_leader[T.True]"}
    assert rows.reason.dropna().str.startswith("too few clusters").all()
    # Each author is a cell of their own, so nothing measures how authors vary.
    saturated = regress_prevalence(context, "party * C(pair)", data)
    assert saturated.compare_groups("party", "R", "D").low.isna().all()


def test_hidden_topics_are_left_out(party_fit):
    corpus, model = party_fit
    regression = mtm.estimate_prevalence(model.hide_topics([1]), corpus, "x")
    for table in (regression.coefficients, regression.joint_tests, regression.predict(x=0)):
        assert set(table.topic) == {0, 2}


def test_bad_requests_are_explained(context):
    with pytest.raises(mtm.InputError, match=r"no column 'prty'\. Did you mean 'party'\?"):
        regress_prevalence(context, "prty + x")
    with pytest.raises(mtm.InputError, match="'empty' has no value"):
        regress_prevalence(context, "empty", {"empty": np.full(N_DOCUMENTS, np.nan)})
    regression = regress_prevalence(context, "party + x")
    with pytest.raises(mtm.InputError, match=r"formula 'party \+ x' has no column 'subject'"):
        regression.predict(subject="tax")
    with pytest.raises(mtm.InputError, match=r"party='X'\. There are: 'R', 'D', 'G'"):
        regression.predict(party="X")
    with pytest.raises(mtm.InputError, match="not a number"):
        regression.predict(x="high")
    with pytest.raises(mtm.InputError, match="two different values"):
        regression.compare_groups("party", "R", "r")
    with pytest.raises(mtm.InputError, match="is compared"):
        regression.compare_groups("party", "R", "D", party="G")
