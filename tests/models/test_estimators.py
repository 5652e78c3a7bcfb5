"""Behaviour common to the topic models: scikit-learn's conventions, edge cases and `adapt`."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import mtm
from mtm.baselines.lda import LDA
from mtm.data_prep.planted import plant_corpus
from mtm.inference.mixture import score_completion, split_document_tokens

COUNTS = np.random.default_rng(0).poisson(1, (12, 9))


@pytest.fixture(params=["FastMTM", "MTM", "SAGETopicModel"])
def model(request):
    options = {} if request.param == "MTM" else {"n_chains": 2}
    return getattr(mtm, request.param)(n_topics=3, epochs=4, random_state=0, **options)


def test_scikit_learn_estimator_checks_pass(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    failures = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert len(results) > 40
    assert failures == {}


def test_pipeline_routes_environment_separately_from_target(model):
    texts, target = ["tax cut jobs", "war peace army"] * 9, [0, 1] * 9
    labels = list("abc") * 6
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(CountVectorizer(), model, LogisticRegression())
        pipeline.fit(texts, target, environment=labels)
        assert pipeline.predict(texts, environment=labels).shape == (18,)
    assert model.environments_ == ["a", "b", "c"]


def test_grid_search_routes_environment_to_fit_and_score(model, planted):
    counts, labels = planted.counts, planted.environment
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"n_topics": [3, 4]}, cv=2).fit(counts, environment=labels)
    train, test = next(KFold(2).split(counts))
    expected = model.fit(counts[train], None, labels[train]).score(counts[test], None, labels[test])
    assert search.cv_results_["split0_test_score"][0] == expected


@pytest.mark.parametrize(
    ("counts", "labels", "n_topics"),
    [
        (np.vstack([COUNTS, np.zeros(9), np.eye(9)[0]]), list("ab") * 7, 3),
        (np.eye(9), None, 3),
        (COUNTS, ["only"] * 12, 3),
        (COUNTS, ["alone"] + ["rest"] * 11, 3),
        (np.vstack([COUNTS, np.zeros(9)]), ["words"] * 12 + ["silent"], 3),
        (np.vstack([COUNTS, np.zeros(9)]), ["a"] * 12 + ["last, silent"], 3),
        (COUNTS, ["a", None, np.nan] * 4, 3),
        (COUNTS[:2], ["a", "b"], 8),
        (COUNTS, list("ab") * 6, 1),
        (COUNTS[:, :1] + 1, list("ab") * 6, 3),
        (np.hstack([COUNTS * 3000, np.zeros((12, 2))]), list("ab") * 6, 3),
    ],
)
def test_edge_cases_give_valid_distributions(model, counts, labels, n_topics):
    doc_topic = model.set_params(n_topics=n_topics).fit_transform(counts, environment=labels)
    for rows in [doc_topic, *map(model.topic_word, [None, *model.environments_])]:
        assert rows.min() > 0
        assert rows.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("counts", "labels", "message"),
    [
        (-COUNTS, None, "Negative"),
        (COUNTS / 7, None, "must be integers"),
        (COUNTS * np.nan, None, "NaN"),
        (COUNTS * 0, None, "two documents with words"),
        (COUNTS, ["a"], "1 labels for 12 documents"),
        (np.ones((1001, 2)), range(1001), "column of ids"),
    ],
)
def test_invalid_input_error_names_cause(model, counts, labels, message):
    with pytest.raises(ValueError, match=message):
        model.fit(counts, environment=labels)


def test_failed_fit_restores_previous_state(model):
    before = model.fit_transform(COUNTS, environment=list("ab") * 6)
    with pytest.raises(mtm.InputError):
        model.fit(np.ones((5, 500)), environment=["a"])
    assert (model.transform(COUNTS, list("ab") * 6) == before).all()


def test_fitted_model_rejects_unknown_columns_and_labels(model):
    model.fit(COUNTS, environment=list("ab") * 6)
    with pytest.raises(ValueError, match="expecting 9 features"):
        model.transform(COUNTS[:, :5])
    with pytest.raises(mtm.InputError, match="does not know the environment 'c'"):
        model.topic_word("c")
    with pytest.warns(UserWarning, match="does not know the environment 'c'"):
        assert (model.transform(COUNTS, ["c"] * 12) == model.transform(COUNTS)).all()
    with pytest.raises(mtm.InputError, match="an environment that the model does not know"):
        model.adapt(COUNTS, ["a"] * 12)
    with pytest.raises(mtm.InputError, match="No document of 'c'"):
        model.adapt(COUNTS * 0, ["c"] * 12)


@pytest.mark.parametrize("model_class", [mtm.FastMTM, mtm.MTM, LDA])
def test_adapt_learns_new_environment_and_changes_nothing_else(model_class):
    truth = plant_corpus(1500, n_words=400, n_topics=4, n_environments=3, wording=1.0, seed=4)
    known, new = truth.counts[truth.environment < 2], truth.counts[truth.environment == 2]
    labels = truth.environment[truth.environment < 2]
    model = model_class(4, epochs=20, random_state=0).fit(known, environment=labels)
    before = {name: model.topic_word(name) for name in [None, *model.environments_]}
    adapted = model.adapt(new[:100], environment=[2] * 100)
    assert adapted.environments_ == [*model.environments_, 2]
    for name, topics in before.items():
        assert (adapted.topic_word(name) == topics).all()
        assert (model.topic_word(name) == topics).all()
    unadapted, learned, best = (
        score_completion(topics, *split_document_tokens(new[100:]), 0.3).sum()
        for topics in (model.topic_word(), adapted.topic_word(2), truth.topic_word(2))
    )
    assert (learned - unadapted) / (best - unadapted) > 0.5


def test_adapt_predicts_unseen_words_from_similar_environment():
    truth = plant_corpus(n_words=1000, n_topics=4, wording=0.0, seed=4)
    model = mtm.FastMTM(4, random_state=0).fit(truth.counts, environment=truth.environment)
    few = truth.counts[truth.environment == 1][:5]
    shift = model.adapt(few, ["like 1"] * 5).shift_[2]
    unseen, difference = few.sum(axis=0) == 0, truth.shift[1] - truth.shift[0]
    assert shift[unseen & (difference > 0)].mean() > shift[unseen & (difference < 0)].mean() + 0.5


def test_adapt_uses_model_vocabulary_and_columns(model):
    def build_corpus(texts, party, medium):
        frame = pd.DataFrame({"text": texts, "party": party, "medium": medium})
        return mtm.Corpus.from_frame(frame, environment=["party", "medium"], min_df=1, max_df=1.0)

    model.fit(build_corpus(["tax jobs", "war tonight"] * 10, ["D"] * 10 + ["R"] * 10, "speech"))
    adapted = model.adapt(build_corpus(["aardvark tonight tax"] * 20, ["D", "R"] * 10, "tweet"))
    assert adapted.environments_ == ["D", "R", "speech", "tweet"]
    assert set(adapted.words_[adapted.shift_[3].argsort()[-2:]]) == {"tax", "tonight"}


def test_numeric_column_with_other_name_is_rejected():
    table = pd.DataFrame({"treated": [0, 1] * 6, "female": [0, 0, 1] * 4})
    model = mtm.FastMTM(2, 4, 0).fit(COUNTS, environment=table.treated)
    with pytest.raises(mtm.InputError, match=r"\['treated'\].*\['female'\]"):
        model.transform(COUNTS, table.female)
    expected = model.transform(COUNTS, table.treated)
    for same in (table.treated.rename("Treated "), table.treated.to_numpy()):
        np.testing.assert_array_equal(model.transform(COUNTS, same), expected)


@pytest.mark.parametrize(
    ("texts", "message"),
    [(["a b"], "fitted on a count matrix"), (pd.DataFrame({"text": ["a"]}), r"Corpus\.from_frame")],
)
def test_texts_instead_of_counts_are_rejected(texts, message):
    with pytest.raises(mtm.InputError, match=message):
        mtm.FastMTM(2, 3).fit(COUNTS).transform(texts)
