"""Prevalence, against planted differences and Welch's t-test."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import mtm
from mtm.analysis.prevalence import compute_prevalence
from mtm.analysis.units import Dependence


def test_planted_differences_are_recovered(planted_fit):
    truth, context, fitted_index = planted_fit
    noise = np.random.default_rng(0).normal(0, 0.5, 4000)
    labels_unknown_to_fit = (truth.doc_topic[:, :5].sum(axis=1) + noise > 0.5).astype(int)
    for labels in (truth.environment, labels_unknown_to_fit):
        expected = pd.DataFrame(truth.doc_topic).groupby(labels).mean().diff().iloc[1].to_numpy()
        actual = compute_prevalence(context, labels, contrast=(1, 0)).difference[fitted_index]
        slope = actual @ expected / (expected @ expected)
        assert slope == pytest.approx(1, abs=0.1)


def test_intervals_match_welch_t_test(party_fit):
    corpus, model = party_fit
    proportions = model.build_analysis_context(corpus).calibrated_proportions[:, 0]
    party, author = corpus.frame.party, corpus.frame.author
    # All authors have the same number of documents, so their means are equally weighted.
    author_means = pd.Series(proportions).groupby([party, author]).mean()
    # Authors who vary less than independent documents would get part of the deficit added.
    cases = [(False, pd.Series(proportions, party), 1.02), ("author", author_means, 1.1)]
    for cluster, values, max_ratio in cases:
        expected = stats.ttest_ind(values["R"], values["D"], equal_var=False)
        low, high = expected.confidence_interval()
        actual = model.prevalence(corpus, contrast=("R", "D"), cluster=cluster).iloc[0]
        assert actual.difference == pytest.approx((low + high) / 2)
        assert 0.995 < (actual.high - actual.low) / (high - low) < max_ratio
        assert actual.p == pytest.approx(expected.pvalue, abs=0.015)


def test_sparse_period_gets_a_narrow_interval_that_covers(party_fit):
    """A topic is rare in 100 small periods, and varies widely between authors in a large one."""
    rng = np.random.default_rng(0)
    period = np.r_[np.repeat(np.arange(100), 160), np.full(20_000, 100)]
    author = np.arange(len(period)) // 20
    true_share = np.where(period < 100, 0.005, 0.3)
    has_topic = rng.random(len(period)) < true_share * rng.gamma(4, 0.25, author.max() + 1)[author]
    context = replace(
        party_fit[1].build_analysis_context(party_fit[0]),
        has_words=np.ones(len(period), bool),
        corpus=None,
        environment=pd.DataFrame({"period": period}),
        dependence=Dependence(sparse.eye_array(len(period), format="csr"), author),
    )
    context = replace(context, parameters=replace(context.parameters, replicates=None))
    vars(context)["calibrated_proportions"] = has_topic[:, None].astype(float)
    table = compute_prevalence(context)[:100]
    assert np.mean((table.low <= 0.005) & (table.high >= 0.005)) >= 0.93
    exact = stats.binomtest(0, 160).proportion_ci().high
    assert table.high[table.share == 0].to_numpy() == pytest.approx(exact, rel=0.25)


def test_difference_that_depends_on_the_seed_is_not_significant(planted_fit):
    _, context, _ = planted_fit
    agreeing = compute_prevalence(context, contrast=(0, 1))
    swapped = [agreeing.difference.idxmin(), agreeing.difference.idxmax()]
    replicates = context.parameters.replicates.copy()
    replicates[::2, swapped] = replicates[::2, swapped[::-1]]
    context = replace(context, parameters=replace(context.parameters, replicates=replicates))
    disagreeing = compute_prevalence(context, contrast=(0, 1))
    assert (agreeing.q[swapped] < 1e-6).all()
    assert (disagreeing.p[swapped] > 0.05).all()
    assert (disagreeing.q < 0.05).sum() >= (agreeing.q < 0.05).sum() - 2


def test_too_few_clusters_give_a_reason_and_no_interval(party_fit):
    corpus, model = party_fit
    table = model.prevalence(corpus, cluster=np.arange(900) % 9)
    assert table.low.isna().all()
    assert table.reason.str.startswith("too few clusters").all()


def test_prevalence_by_two_columns(party_fit):
    corpus, model = party_fit
    table = model.prevalence(corpus, by=["party", "subject"])
    is_subject = table.subject == [model.topic_names_[topic] for topic in table.topic]
    assert len(table) == 27
    assert table.share[is_subject].min() > 0.9
    assert table.share[~is_subject].max() < 0.1


def test_dates_are_rounded_to_a_period(party_fit):
    corpus, model = party_fit
    days = pd.Series(pd.date_range("2020-01-01", periods=900), name="day")
    days = days.mask(days.index < 31)
    months = model.prevalence(corpus, by=days.astype("str")).query("topic == 0")
    assert str(months.day.iloc[0].date()) == "2020-02-01"
    assert months.documents[:2].tolist() == [29, 31]
    years = model.prevalence(corpus, by=days, period="year")
    assert years.documents[:3].tolist() == [335, 365, 169]


def test_unknown_column_is_rejected(party_fit):
    corpus, model = party_fit
    with pytest.raises(mtm.InputError, match=r"no column 'yaer'\. Its columns"):
        model.prevalence(corpus, by="yaer")
    with pytest.raises(mtm.InputError, match="count matrix has no column"):
        model.prevalence(corpus.counts, by="party")
