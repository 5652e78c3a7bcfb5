"""SAGE's three models and the slides' baselines: planted truths, conventions and bad input."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import gammaln, softmax
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import mtm
from mtm.baselines.clusters import UnsupervisedNaiveBayes
from mtm.baselines.geography import GeoMixture, MeanLocation, TextRegression
from mtm.baselines.linear import SVM, NaiveBayes
from mtm.baselines.switching import ALPHA, Switching
from mtm.evaluation.recovery import match_topics
from mtm.inference.documents import Documents
from mtm.inference.sage.regions import compute_distances_km

CITIES = np.array([[40.7, -74.0], [34.1, -118.2], [-17.0, 180.0]])  # the last spans the date line
WORDS = np.array([f"w{number}" for number in range(120)])


def draw_corpus(n_documents, n_topics=1, length=40, seed=0):
    """Label j raises words 5j to 5j + 5, and topic k words 30 + 15k to 45 + 15k."""
    rng = np.random.default_rng(seed)
    label = rng.permutation(n_documents) % 3
    label_eta = 2.0 * (np.arange(120) // 5 == np.arange(3)[:, None])
    topic_eta = 3.0 * (np.arange(120) // 15 == 2 + np.arange(n_topics)[:, None]) * (n_topics > 1)
    topic_word = softmax(np.linspace(0.5, -0.5, 120) + label_eta[:, None] + topic_eta, axis=2)
    mixes = rng.dirichlet(np.full(n_topics, 0.2), n_documents)
    counts = rng.multinomial(length, np.einsum("dk,dkv->dv", mixes, topic_word[label]))
    coordinates = CITIES[label] + rng.normal(0, 0.5, (n_documents, 2))
    coordinates[:, 1] = (coordinates[:, 1] + 180) % 360 - 180
    return sparse.csr_array(counts), label, coordinates, topic_word


@pytest.fixture(scope="module")
def corpus():
    counts, label, coordinates, _ = draw_corpus(150, n_topics=2)
    table = pd.DataFrame(coordinates, columns=["Latitude", "Longitude"])
    table["text"] = [" ".join(WORDS.repeat(row)) for row in counts.toarray()]
    table["side"] = np.array(["left", "right", "centre"])[label]
    return mtm.Corpus.from_frame(table, environment="side")


def test_classifier_recovers_planted_deviations():
    counts, label, _, _ = draw_corpus(900)
    model = mtm.SAGEClassifier().fit(counts, label)
    planted = np.arange(120) // 5 == np.arange(3)[:, None]
    contrast = model.eta_ - np.median(model.eta_, axis=0)
    assert_allclose(contrast[planted], 2, atol=0.35)
    assert np.mean(model.eta_[~planted] == 0) > 0.85
    keywords = model.keywords(5).groupby("label").word.agg(sorted)
    assert keywords.tolist() == np.arange(15).reshape(3, 5).tolist()
    assert model.score(*draw_corpus(300, seed=1)[:2]) > 0.98


def test_classifier_follows_bayes_rule():
    counts, label, _, _ = draw_corpus(90, length=6)
    model = mtm.SAGEClassifier().fit(counts, label.clip(0, 1))
    class_word = softmax(model.background_ + model.eta_, axis=1)
    joint = (class_word ** counts.toarray()[:, None]).prod(axis=2) * [30, 60]
    assert_allclose(model.predict_proba(counts), joint / joint.sum(axis=1, keepdims=True))
    assert_allclose(model.predict_proba(np.zeros((1, 120))), [[1 / 3, 2 / 3]])


def test_less_data_gives_fewer_deviations():
    rng = np.random.default_rng(0)
    classes = softmax(rng.normal(0, 0.5, (4, 500)), axis=1)
    shares = [
        np.mean(mtm.SAGEClassifier().fit(rng.multinomial(n, classes), range(4)).eta_ != 0)
        for n in (500, 5000, 50_000)
    ]
    assert shares[0] < shares[1] / 2 < shares[2] / 3


@pytest.mark.parametrize("model_class", [mtm.SAGETopicModel, Switching])
def test_topics_and_labels_are_recovered(model_class):
    counts, label, _, topic_word = draw_corpus(1500, n_topics=4)
    model = model_class(4, random_state=0).fit(counts, environment=label)
    for each in range(3):
        assert match_topics(topic_word[each], model.topic_word(each))[1].max() < 0.12
    assert match_topics(topic_word.mean(axis=0), model.topic_word())[1].max() < 0.08
    new, truth, _, _ = draw_corpus(300, n_topics=4, seed=1)
    assert np.mean(model.predict(new) == truth) > 0.93


def test_each_facet_recovers_its_planted_deviations(planted):
    model = mtm.SAGETopicModel(5, random_state=0).fit(planted.counts, None, planted.environment)
    order = match_topics(planted.topic_word(), model.topic_word())[0]
    gap, true_gap = (
        np.diff(each, axis=0)[0] for each in (model.interaction_eta_[:, order], planted.gamma)
    )
    top = np.argsort(-abs(gap), axis=1)[:, :8]
    is_planted = np.take_along_axis(np.sign(gap) == np.sign(true_gap), top, axis=1)
    assert is_planted.mean() > 0.7  # by chance, 0.05
    assert np.mean(model.interaction_eta_ == 0) > 0.85
    for label in range(2):
        logits = model.background_ + model.eta_ + model.label_eta_[label]
        expected = softmax(logits + model.interaction_eta_[label], axis=1)
        assert_allclose(model.topic_word(label), expected, rtol=1e-4)


def test_facets_can_be_disabled(corpus):
    plain = mtm.SAGETopicModel(2, 20, 0, interactions=False).fit(corpus)
    assert plain.label_eta_.any()
    assert not plain.interaction_eta_.any()
    assert set(plain.keywords(3).query("label == 'left'").word) < set(WORDS[:5])
    alone = mtm.SAGETopicModel(2, 20, 0, label_facet=False).fit(corpus)
    assert_allclose(alone.topic_word(), softmax(alone.background_ + alone.eta_, axis=1))
    with pytest.raises(AttributeError, match="as environment="):
        alone.predict(corpus)


def test_adapted_model_predicts_new_label_and_has_keywords(corpus):
    is_new = corpus.frame.side == "left"
    model = mtm.SAGETopicModel(2, 30, 0).fit(corpus[~is_new]).adapt(corpus[is_new])
    assert np.mean(model.predict(corpus) == corpus.frame.side) > 0.9
    assert set(model.keywords(3).query("label == 'left'").word) < set(WORDS[:5])


def test_unseen_words_are_about_as_likely_as_in_fast_mtm():
    counts = np.random.default_rng(0).multinomial(50, softmax(-np.log(np.arange(1, 3001))), 140)
    ours, dense = (
        model_class(3, random_state=0).fit(counts[:40]).score(counts[40:])
        for model_class in (mtm.SAGETopicModel, mtm.FastMTM)
    )
    assert ours > dense - 0.05


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([2**60, 2**60 + 1], dtype="Int64"),
        pd.Series([False, True], dtype="boolean"),
        pd.Series(pd.cut([1, 9], 2)),
        pd.Series(pd.period_range("2020", periods=2, freq="Y")),
        pd.Series([1, "other"]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_predicted_classes_keep_their_type(labels, tmp_path):
    mtm.SAGEClassifier().fit(30 * np.eye(2), labels).save(tmp_path / "model.mtm")
    model = mtm.load(tmp_path / "model.mtm")
    assert repr(model.predict(np.eye(2)).tolist()) == repr(labels.tolist())
    assert model.score(np.eye(2), labels) == 1


def test_score_uses_columns_of_fit(corpus):
    table = corpus.frame.rename(columns={"Latitude": "lat", "Longitude": "lng"})
    named = mtm.Corpus.from_frame(table.assign(north=table.lat > 0), environment="side")
    assert mtm.SAGEClassifier().fit(named, "north").score(named) > 0.8
    model = mtm.GeoSAGE(3, random_state=0).fit(named, ["lat", "lng"])
    assert model.score(named) == model.score(named, table[["lat", "lng"]])


def test_switching_sampler_draws_from_posterior():
    """Three tokens, whose 216 assignments can be enumerated."""
    words, documents, smoothing = [0, 1, 1], [0, 0, 1], 0.3
    tables = np.array([[[0, 2, 4], [1, 2, 5]], [[0, 3, 6], [1, 3, 7]]])

    def compute_log_polya(counts, prior):
        sizes = counts.sum(axis=1) + prior * counts.shape[1]
        return gammaln(counts + prior).sum() - gammaln(sizes).sum()

    weights, outcomes = [], []
    for state in itertools.product(itertools.product(range(2), range(3)), repeat=3):
        table_word, doc_topic, routes = np.zeros((8, 2)), np.zeros((2, 2)), np.zeros((4, 3))
        for word, document, (topic, route) in zip(words, documents, state, strict=True):
            table_word[tables[document, topic, route], word] += 1
            doc_topic[document, topic] += 1
            routes[2 * document + topic, route] += 1
        parts = [(table_word, smoothing), (doc_topic, ALPHA), (routes, 1)]
        weights.append(sum(compute_log_polya(*part) for part in parts))
        outcomes.append(table_word)
    model = Switching(2, random_state=0, smoothing=smoothing)
    model.epochs_, model.n_features_in_ = 60_000, 2
    data = Documents(sparse.csr_array([[1, 1], [0, 1]]), np.arange(2), np.eye(2, dtype=bool))
    expected = np.average(outcomes, axis=0, weights=softmax(weights))
    assert_allclose(model._sample_counts(data, tables)[0].T, expected, atol=0.02)


@pytest.mark.parametrize("model_class", [mtm.GeoSAGE, GeoMixture])
@pytest.mark.parametrize("n_topics", [0, 3])
def test_regions_are_recovered(model_class, n_topics):
    counts, _, coordinates, _ = draw_corpus(450, n_topics=3, length=100)
    model = model_class(3, n_topics, 60, random_state=0).fit(counts, coordinates)
    new, label, _, _ = draw_corpus(200, n_topics=3, length=100, seed=1)
    assert adjusted_rand_score(label, model.predict_proba(new).argmax(axis=1)) > 0.8
    assert np.median(model.errors(new, CITIES[label])) < 15
    if model_class is mtm.GeoSAGE:
        regions = model.regions(5).sort_values("latitude", ascending=False)
        assert (
            compute_distances_km(regions[["latitude", "longitude"]].to_numpy(), CITIES).max() < 15
        )
        assert_allclose(regions.spread_km, 52, rtol=0.3)
        keywords = [sorted(map(int, words.split())) for words in regions.words]
        assert keywords == np.arange(15).reshape(3, 5).tolist()


def test_words_move_boundary_between_regions():
    counts, label, _, _ = draw_corpus(900, length=100)
    counts, label = counts[label < 2], label[label < 2]
    coordinates = np.random.default_rng(0).normal(0, 1, (600, 2)) + 1.5 * label[:, None]
    model = mtm.GeoSAGE(2, random_state=0).fit(counts, coordinates)
    # From locations alone, the planted deviation of 2 would be estimated as about 1.3.
    assert model.keywords(5).deviation.min() > 1.7


def test_distances_are_great_circles():
    coordinates, others = np.random.default_rng(0).uniform([-90, -180], [90, 180], (2, 20, 2))
    expected = 6371 * haversine_distances(np.radians(coordinates), np.radians(others)).diagonal()
    assert_allclose(compute_distances_km(coordinates, others), expected)


def test_wrapped_baselines_match_scikit_learn():
    (counts, label, coordinates, _), new = (
        draw_corpus(120, length=8),
        draw_corpus(200, length=8, seed=1)[0],
    )
    tf_idf = TfidfTransformer(sublinear_tf=True)
    for ours, theirs, target in [
        (NaiveBayes(0.3), MultinomialNB(alpha=0.3), label.clip(0, 1)),
        (SVM(2, 0), make_pipeline(tf_idf, LinearSVC(C=2, random_state=0)), label),
        (SVM(2, 0), make_pipeline(tf_idf, LinearSVC(C=2, random_state=0)), label.clip(0, 1)),
        (TextRegression(3), make_pipeline(tf_idf, Ridge(3, tol=1e-9)), coordinates),
    ]:
        expected = theirs.fit(counts, target).predict(new)
        assert_allclose(ours.fit(counts, target).predict(new), expected, atol=1e-4)


def test_clusters_are_found_without_labels():
    counts, label, _, _ = draw_corpus(300)
    model = UnsupervisedNaiveBayes(random_state=0)
    assert model.fit(counts, label).score(counts, label) > 0.97
    assert_array_equal(clone(model).fit(counts, label[::-1]).weights_, model.weights_)


@pytest.mark.parametrize("model", [mtm.SAGEClassifier(), mtm.SAGETopicModel(3, 4, 0, n_chains=2)])
def test_scikit_learn_estimator_checks_pass(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_geolocation_supports_cross_validation():
    counts, _, coordinates, _ = draw_corpus(150)
    assert cross_val_score(mtm.GeoSAGE(3, random_state=0), counts, coordinates, cv=2).min() > -200


@pytest.mark.parametrize(
    "model",
    [
        *(mtm.SAGEClassifier(), NaiveBayes(), SVM(), UnsupervisedNaiveBayes()),
        *(mtm.SAGETopicModel(2, 9), Switching(2, 9), mtm.GeoSAGE(3), mtm.GeoSAGE(3, 2, 9)),
        *(GeoMixture(3), GeoMixture(3, 2, 9), TextRegression(), MeanLocation()),
    ],
    ids=repr,
)
def test_loaded_model_reads_new_corpus_with_its_vocabulary(model, corpus, tmp_path):
    model.fit(corpus).save(tmp_path / "model.mtm")
    loaded = mtm.load(tmp_path / "model.mtm")
    other = mtm.Corpus.from_frame(corpus.frame[["text"]][:5], min_df=1)
    assert len(other.vocabulary) < len(corpus.vocabulary)
    assert_array_equal(loaded.predict(other), model.predict(corpus.counts[:5]))
    assert loaded.score(corpus) == model.score(corpus)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (mtm.SAGEClassifier(), None, "y is None"),
        (mtm.SAGEClassifier(), ["a", None, "b", "a"], "no class .* 1 documents"),
        (mtm.SAGEClassifier(), [0, 1], "2 classes for 4 documents"),
        (mtm.GeoSAGE(), None, "a latitude and a longitude"),
        (mtm.GeoSAGE(), [[40, -74]] * 3 + [[-118, 34]], r"\[-118, 34\] in row 3"),
        (mtm.GeoSAGE(), [[40, -74]] * 3 + [[None, "x"]], "in row 3"),
        (mtm.GeoSAGE(), pd.DataFrame({"lon": [-74] * 4, "lat": 41}), "latitude first"),
        (mtm.GeoSAGE(0), [[40, -74]] * 4, "n_regions"),
        (mtm.SAGETopicModel(interactions="no"), None, "True or False"),
    ],
)
def test_invalid_input_error_names_cause(model, y, message):
    with pytest.raises(mtm.InputError, match=message):
        model.fit(np.eye(4), y)
    assert not hasattr(model, "n_features_in_")


def test_edge_cases_give_valid_predictions():
    counts = np.vstack([np.eye(4), np.zeros(4), [10**6, 0, 0, 0]])
    for labels in (list("aaaaaa"), list("aaaabc"), list("abcdef")):
        model = mtm.SAGEClassifier().fit(counts, labels)
        assert_allclose(model.predict_proba(counts).sum(axis=1), 1)
    for coordinates in ([[10, 20]] * 6, [[10, 20]] * 5 + [[-40, 100]]):
        for n_topics in (0, 2):
            model = mtm.GeoSAGE(20, n_topics, 5, 0).fit(counts, coordinates)
            assert np.isfinite(model.regions().latitude).all()
            assert model.errors(counts, coordinates)[1] < 1
