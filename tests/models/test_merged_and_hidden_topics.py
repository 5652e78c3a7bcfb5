"""`merge_topics` and `hide_topics`, which edit a fitted model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import false_discovery_control

import mtm
from mtm.baselines.lda import LDA
from mtm.baselines.switching import Switching
from mtm.errors import InputError

MODELS = {
    "FastMTM": lambda: mtm.FastMTM(5, random_state=0, n_chains=4),
    "SAGETopicModel": lambda: mtm.SAGETopicModel(5, random_state=0, n_chains=1),
    "MTM": lambda: mtm.MTM(5, epochs=3, random_state=0),
    "LDA": lambda: LDA(5, epochs=2, random_state=0),
    "Switching": lambda: Switching(5, epochs=20, random_state=0),
}
SLOW_MODELS = ("MTM", "LDA", "Switching")


@pytest.fixture(scope="module")
def corpus(planted):
    words = [f"w{index}" for index in range(planted.counts.shape[1])]
    return mtm.Corpus.from_counts(planted.counts[:600], words, planted.environment[:600])


@pytest.fixture(scope="module")
def model(corpus):
    return MODELS["FastMTM"]().fit(corpus).name_topics(list("abcde"))


@pytest.mark.filterwarnings("ignore:The model does not know")  # LDA knows only the adapted one
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_MODELS)) for name in MODELS],
)
def test_merged_proportion_is_the_sum_after_saving_and_adapting(name, corpus, tmp_path):
    model = MODELS[name]().fit(corpus)
    doc_topic = model.transform(corpus)
    model.merge_topics([3, 1]).save(tmp_path / "model.mtm")
    merged = mtm.load(tmp_path / "model.mtm")

    expected = doc_topic[:, [0, 1, 2, 4]] + np.outer(doc_topic[:, 3], [0, 1, 0, 0])
    np.testing.assert_allclose(merged.transform(corpus), expected)
    for environment in [None, *model.environments_]:
        np.testing.assert_allclose(
            merged.topic_word(environment)[[0, 2, 3]], model.topic_word(environment)[[0, 2, 4]]
        )
    np.testing.assert_array_equal(model.transform(corpus), doc_topic)
    adapted = merged.adapt(corpus[:50], environment=["new"] * 50)
    assert adapted.topic_word("new").shape == (4, 300)
    np.testing.assert_allclose(adapted.transform(corpus), expected)
    assert merged.score(corpus) == pytest.approx(model.score(corpus), abs=0.15)


def test_merged_wording_pools_each_environments_tokens(model, corpus, planted):
    merged, lengths = model.merge_topics(["b", "d"]), corpus.counts.sum(axis=1)
    token_counts = model.transform(corpus) * lengths[:, None]
    for environment in model.environments_:
        sizes = token_counts[planted.environment[:600] == environment].sum(axis=0)[[1, 3]]
        expected = sizes @ model.topic_word(environment)[[1, 3]] / sizes.sum()
        assert np.abs(merged.topic_word(environment)[1] - expected).sum() < 0.06
        assert np.abs(merged.topic_word()[1] - expected).sum() > 0.12


def test_merged_sage_deviations_stay_sparse_and_give_the_mixture(corpus):
    model = MODELS["SAGETopicModel"]().fit(corpus)
    merged = model.merge_topics([0, 1])
    np.testing.assert_array_equal(merged.eta_[0] == 0, (model.eta_[:2] == 0).all(axis=0))
    np.testing.assert_array_equal(
        merged.interaction_eta_[:, 0] == 0, (model.interaction_eta_[:, :2] == 0).all(axis=1)
    )
    logits = merged.background_ + merged.eta_ + merged.label_eta_[0] + merged.interaction_eta_[0]
    assert np.abs(softmax(logits, axis=1) - merged.topic_word(0)).sum(axis=1).max() < 0.15


def test_analyses_of_a_merged_model_use_its_replicates(model, corpus):
    merged = model.hide_topics("e").merge_topics([[1, 3], [0, 2]])
    assert merged.fitted_topics_ == [[0, 2], [1, 3], [4]]
    diagnostics = merged.diagnose_topics(corpus)
    assert diagnostics.name.tolist() == ["a", "b"]
    assert (diagnostics.stability > 0.8).all()
    shares = model.prevalence(corpus).share.to_numpy()
    np.testing.assert_allclose(merged.prevalence(corpus).share, shares[:4] + shares[4:8], atol=0.01)
    assert merged.wording(corpus).query("significant").recurrence.min() >= 0.75
    assert merged.merge_topics([1, 2]).fitted_topics_ == [[0, 2], [1, 3, 4]]
    assert merged.merge_topics([1, 2]).hidden_topics_ == []


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ([1], "at least 2 topics"),
        ([], "at least 2 topics"),
        ([1, "b"], "each topic only once"),
        ([[0, 1], [1, 2]], "each topic only once"),
        ([1, 5], "from 0 to 4; got 5"),
        ([1, "z"], "No topic is named 'z'"),
    ],
)
def test_invalid_merges_are_rejected(model, topics, message):
    with pytest.raises(InputError, match=message):
        model.merge_topics(topics)


@pytest.mark.parametrize(
    "get_table",
    [
        lambda model, corpus: model.labels(),
        lambda model, corpus: model.top_words(),
        lambda model, corpus: model.prevalence(corpus),
        lambda model, corpus: model.diagnose_topics(corpus),
        lambda model, corpus: model.typical_documents(corpus),
        lambda model, corpus: mtm.align(model, model),
        lambda model, corpus: mtm.stability([model, model]),
    ],
)
def test_tables_lose_only_the_hidden_topics_rows(model, corpus, get_table):
    actual = get_table(model.hide_topics([1]).hide_topics("d"), corpus)
    expected = get_table(model, corpus).query("topic in [0, 2, 4]")
    pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected.reset_index(drop=True))


def test_regression_correlations_and_hierarchy_leave_out_hidden_topics(model, corpus):
    edited = model.merge_topics([3, 4]).hide_topics([1])
    regression = mtm.estimate_prevalence(edited, corpus, "C(environment)")
    assert set(regression.coefficients.topic) == set(regression.joint_tests.topic) == {0, 2, 3}
    pairs = edited.correlate_topics(corpus)
    assert {*pairs.topic, *pairs.other_topic} == {0, 2, 3}
    assert edited.build_hierarchy(corpus).topics.iloc[-1] == [0, 2, 3]


def test_false_discovery_control_ignores_hidden_topics(model, corpus):
    hidden = model.hide_topics([1, 3])
    differences = hidden.prevalence(corpus, contrast=0)
    assert differences.topic.tolist() == [0, 2, 4]
    np.testing.assert_allclose(differences.q, false_discovery_control(differences.p))
    wording, all_wording = hidden.wording(corpus), model.wording(corpus)
    pairs = wording.merge(all_wording, on=["topic", "environment", "word"])
    assert len(pairs) == len(wording) == all_wording.topic.isin([0, 2, 4]).sum()
    np.testing.assert_array_equal(pairs.deviation_x, pairs.deviation_y)
    assert (pairs.q_x != pairs.q_y).any()


def test_hidden_topics_are_saved_and_keep_their_proportions(model, corpus, tmp_path):
    model.hide_topics(["b"]).save(tmp_path / "model.mtm")
    hidden = mtm.load(tmp_path / "model.mtm")
    np.testing.assert_array_equal(hidden.transform(corpus), model.transform(corpus))
    assert hidden.labels().name.to_dict() == {0: "a", 2: "c", 3: "d", 4: "e"}
    assert hidden.topic_number("e") == 4
    assert len(hidden.show_all_topics().labels()) == len(model.labels()) == 5
    assert len(hidden.merge_topics([2, 3]).fit(corpus).labels()) == 5
    with pytest.raises(InputError, match="must leave a topic visible"):
        hidden.hide_topics([0, 2, 3, 4])
