"""Effects of the main topic, against planted effects and statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import mtm
from mtm.analysis.effects import estimate_effects
from mtm.analysis.intervals import compute_q_values
from mtm.analysis.posterior import PosteriorSampler
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics
from mtm.inference.documents import Documents
from mtm.inference.gibbs.transform import sample_main_topic_probabilities


@pytest.fixture(scope="module")
def short_document_fit():
    """The context of 7-word documents, and for each fitted topic an outcome with an effect of 1."""
    truth = plant_corpus(8000, length=7, wording=0, style=0, seed=5)
    model = mtm.FastMTM(10, random_state=0).fit(truth.counts, environment=truth.environment)
    fitted_index = match_topics(truth.topic_word(), model.topic_word())[0]
    rng, main_topic = np.random.default_rng(0), fitted_index[truth.doc_topic.argmax(axis=1)]
    outcomes = {topic: rng.normal(main_topic == topic, 0.5) for topic in range(10)}
    return model.build_analysis_context(truth.counts, truth.environment), outcomes


def test_main_topic_probabilities_match_dirichlet_draws():
    counts, alpha = np.array([1, 0, 0, 2], np.float32), np.array([0.2, 1.5, 0.4, 0.1])
    rng = np.random.default_rng(0)
    draws = np.tile(counts, (2000, 41, 1))
    actual = sample_main_topic_probabilities(draws, alpha, rng).mean(axis=(0, 1))
    expected = np.bincount(rng.dirichlet(counts + alpha, 200_000).argmax(axis=1)) / 200_000
    assert actual == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize("has_confounder", [False, True])
def test_planted_effect_is_recovered_with_nominal_coverage(planted_fit, has_confounder):
    truth, context, fitted_index = planted_fit
    rng = np.random.default_rng(0)
    effects = []
    for topic in range(10):
        is_main = truth.doc_topic.argmax(axis=1) == topic
        confounder = rng.normal(is_main)
        controls = [confounder] if has_confounder else []
        mean = 0.2 * is_main + 0.5 * truth.environment + sum(controls)
        for _ in range(10):
            outcome = rng.normal(mean, 0.5)
            effects += estimate_effects(context, outcome, [fitted_index[topic]], controls)
    table = pd.DataFrame(effects)
    assert table.estimate.mean() == pytest.approx(0.2, abs=0.02)
    assert 0.9 <= ((table.low < 0.2) & (table.high > 0.2)).mean() < 1


def test_effect_matches_least_squares_when_topics_are_certain(party_fit):
    corpus, model = party_fit
    frame, rng = corpus.frame, np.random.default_rng(1)
    treated = frame.subject == "tax"
    y = treated * rng.normal(1, 1, 60)[frame.author] + frame.x + rng.normal(size=900)
    y[:5] = np.nan
    x = frame.x.round()  # few values, so each gets an indicator
    design = pd.concat(
        [treated, pd.get_dummies(x, drop_first=True), pd.get_dummies(frame.party)], axis=1
    ).astype(float)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": frame.author[5:]}}
    for cluster, covariance in [(False, {"cov_type": "HC1"}), ("author", clustered)]:
        expected = sm.OLS(y[5:], design[5:]).fit(**covariance)
        effect = mtm.estimate_effect(model, corpus, y, "tax", [x], cluster=cluster)
        assert effect.estimate == pytest.approx(expected.params.iloc[0], rel=0.005)
        assert effect.se == pytest.approx(expected.bse.iloc[0], rel=0.02)
        assert effect.documents == 895
    assert "60 clusters" in " ".join(effect.summary().split())


@pytest.mark.parametrize("is_clustered", [False, True])
@pytest.mark.parametrize("outcome_name", ["clicks", "likes"])
def test_skewed_outcome_gives_no_false_effects(planted_fit, outcome_name, is_clustered):
    _, context, _ = planted_fit
    rng, author = np.random.default_rng(0), np.arange(4000) % 100
    if is_clustered:
        context = replace(context, dependence=replace(context.dependence, cluster=author))
    tables = []
    for _ in range(10):
        scale = rng.lognormal(0, 1, 100)[author] if is_clustered else 1
        clicks, likes = rng.random(4000) < 0.005 * scale, rng.lognormal(0, 2.5, 4000) * scale
        outcome = 1.0 * clicks if outcome_name == "clicks" else likes
        tables.append(pd.DataFrame(estimate_effects(context, outcome, range(10), ())))
    assert sum((compute_q_values(table.p) < 0.05).any() for table in tables) <= 1
    effects = pd.concat(tables)
    assert ((effects.p < 0.05) == (effects.low * effects.high > 0)).all()


def test_effects_on_rare_outcome_are_found_in_both_directions(party_fit):
    corpus, model = party_fit
    is_tax, uniforms = corpus.frame.subject == "tax", np.random.default_rng(0).random(900)
    assert mtm.estimate_effect(model, corpus, uniforms < 0.01 + 0.07 * is_tax, "tax").low > 0
    assert mtm.estimate_effect(model, corpus, uniforms < 0.05 * ~is_tax, "tax").high < 0


@pytest.mark.parametrize("n_districts", [12, 300])
def test_district_codes_control_as_labels_do(party_fit, n_districts):
    corpus, model = party_fit
    rng, half = np.random.default_rng(0), n_districts // 2
    is_rural = rng.random(900) < np.where(corpus.frame.subject == "farm", 0.8, 0.2)
    codes = pd.Series(2 * rng.integers(half, size=900) + is_rural, name="district")
    y = rng.normal(2.0 * is_rural)
    by_codes, by_labels = (
        mtm.estimate_effect(model, corpus, y, "farm", [district])
        for district in (codes, "district " + codes.astype(str))
    )
    assert by_codes == by_labels
    assert by_codes.low < 0 < by_codes.high < 0.4
    assert f"district (an indicator for each of {codes.nunique()} values)" in by_codes.method


def test_control_with_many_labels_does_not_attenuate_effect(short_document_fit):
    context, outcomes = short_document_fit
    labels = np.random.default_rng(0).integers(500, size=len(outcomes[0]))
    without_control, with_control = (
        np.mean(
            [estimate_effects(context, y, [k], controls)[0].estimate for k, y in outcomes.items()]
        )
        for controls in ([], [labels])
    )
    assert with_control == pytest.approx(without_control, abs=0.05)


def test_effects_on_short_documents_are_calibrated(short_document_fit):
    context, outcomes = short_document_fit
    effects = pd.DataFrame(estimate_effects(context, y, [k], ())[0] for k, y in outcomes.items())
    assert effects.estimate.mean() == pytest.approx(1, abs=0.2)
    assert ((effects.low < 1) & (effects.high > 1)).sum() >= 8
    assert effects.high.median() < 2


def test_concentration_is_recovered_from_token_pairs():
    truth = plant_corpus(8000, length=7, n_environments=1, seed=3)
    documents = Documents(truth.counts, truth.environment, np.ones((1, 1), bool))
    sampler = PosteriorSampler(documents[documents.lengths > 0], lambda _: truth.topic_word(0))
    assert sampler.estimate_concentration(truth.alpha / 8) == pytest.approx(2, rel=0.15)


def test_effect_that_depends_on_seed_is_not_significant(party_fit):
    corpus, model = party_fit
    context, topic = model.build_analysis_context(corpus), model.topic_number("tax")
    y = np.random.default_rng(0).normal(corpus.frame.subject == "tax")
    topic_word = context.parameters.compute_topic_word()

    def estimate_effect(replicates):
        parameters = replace(context.parameters, replicates=np.array(replicates))
        return estimate_effects(replace(context, parameters=parameters), y, [topic], ())[0]

    stable = estimate_effect([topic_word, topic_word])
    unstable = estimate_effect([topic_word, np.roll(topic_word, 1, axis=0)])
    assert stable.estimate == unstable.estimate
    assert stable.p < 1e-9
    assert unstable.p > 0.05


def test_too_few_clusters_give_a_reason_and_no_interval(party_fit):
    corpus, model = party_fit
    effect = mtm.estimate_effect(model, corpus, "x", 0, cluster=np.arange(900) % 9)
    assert np.isnan(effect.low)
    assert "too few clusters" in effect.summary()


def test_effect_is_estimated_on_held_out_documents(party_fit):
    corpus, _ = party_fit
    train, test = mtm.split(corpus, [0.5])
    model = mtm.FastMTM(3, random_state=0).fit(train)
    topic = model.top_words().query("word == 'corn'").topic.iloc[0]
    effect = mtm.estimate_effect(model, test, 2.0 * (test.frame.subject == "farm"), topic)
    assert effect.estimate == pytest.approx(2, abs=0.02)
    assert effect.documents == len(test)
    assert "fitted on these" not in effect.method


@pytest.mark.parametrize(
    ("outcome", "topic", "controls", "message"),
    [
        ("x", 3, [], "from 0 to 2"),
        ("party", 0, [], "'R' is not a number"),
        ([1, 2], 0, [], "2 values for 900"),
        ("x", 0, ["X"], "cannot be a control"),
    ],
)
def test_invalid_argument_is_rejected(party_fit, outcome, topic, controls, message):
    corpus, model = party_fit
    with pytest.raises(mtm.InputError, match=message):
        mtm.estimate_effect(model, corpus, outcome, topic, controls)


def test_model_without_topic_mixture_is_rejected(party_fit):
    corpus, _ = party_fit
    classifier = mtm.SAGEClassifier().fit(corpus, corpus.frame.party)
    with pytest.raises(mtm.InputError, match=r"requires a mixture model .*; got SAGEClassifier"):
        mtm.estimate_effect(classifier, corpus, "x", 0)
