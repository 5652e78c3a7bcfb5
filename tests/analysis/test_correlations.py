"""Correlations between topics and their hierarchy, against planted proportions."""

import copy
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import fcluster

import mtm
from mtm.analysis.correlations import correlate_moments
from mtm.analysis.topic_moments import sum_moments
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics
from mtm.inference.documents import Documents
from mtm.inference.parameters import WordLogits

TOPIC_WORD = plant_corpus(2, n_words=240, n_topics=6, seed=1).topic_word()
CORRELATION = 0.4
PAIRS = {frozenset(pair) for pair in [(0, 1), (2, 3)]}


def sample_weights(rng, n_documents):
    """Gamma weights. Each of `PAIRS` shares a term with 0.32 / 4 of its variance of 0.2."""
    weights = rng.gamma([0.12] * 4 + [0.25] * 2, size=(n_documents, 6))
    weights[:, :4] += rng.gamma(0.32, size=(n_documents, 2)).repeat(2, axis=1) / 2
    return weights


def sample_counts(rng, weights, length, topic_word=TOPIC_WORD):
    doc_topic = weights / weights.sum(axis=1, keepdims=True)
    lengths = rng.poisson(length, len(weights))
    return sparse.csr_array(rng.multinomial(lengths, doc_topic @ topic_word))


def build_moments(doc_topic):
    extended = np.column_stack([doc_topic, np.ones(len(doc_topic))])
    return extended.T @ extended


@pytest.fixture(scope="module")
def correlated_fit():
    """Counts, a model, and the fitted indices of `PAIRS`."""
    rng = np.random.default_rng(0)
    counts = sample_counts(rng, sample_weights(rng, 1200), 40)
    model = mtm.FastMTM(6, random_state=0, n_chains=8).fit(counts)
    index = match_topics(TOPIC_WORD, model.topic_word())[0]
    return counts, model, sorted(sorted(index[list(pair)].tolist()) for pair in PAIRS)


def find_planted_rows(table, pairs):
    return np.array([[row.topic, row.other_topic] in pairs for row in table.itertuples()])


@pytest.mark.parametrize("alpha", [[0.1, 0.5, 3], [0.02, 0.1, 0.3, 1, 2, 8]])
def test_asymmetric_dirichlet_has_no_correlation(alpha):
    alpha = np.array(alpha)
    shares = alpha / alpha.sum()
    moments = np.outer(*[np.append(shares, 1)] * 2)
    moments[:-1, :-1] += (np.diag(shares) - np.outer(shares, shares)) / (alpha.sum() + 1)
    assert correlate_moments(moments) == pytest.approx(0, abs=1e-9)


def test_nearly_constant_topic_leaves_others_uncorrelated():
    rng = np.random.default_rng(0)
    general = rng.beta(20, 30, (20_000, 1))
    doc_topic = np.hstack([general, (1 - general) * rng.dirichlet([0.2] * 6, 20_000)])
    assert abs(correlate_moments(build_moments(doc_topic))[6:]).max() < 0.02


def test_moments_match_enumerated_token_pairs():
    topic_word = np.kron(np.eye(3), [0.5, 0.5])  # each topic has two words of its own
    counts = np.random.default_rng(0).poisson(1.2, (30, 6))
    block, expected = np.arange(30) % 2, np.zeros((2, 4, 4))
    for row, index in zip(counts, block, strict=True):
        tokens = [np.append(np.eye(3)[word // 2], 1) for word in np.repeat(range(6), row)]
        products = [np.outer(*pair) for pair in itertools.permutations(tokens, 2)]
        expected[index] += min((row.sum() - 1) / 9, 1) * np.mean(products, axis=0)
    documents = Documents(sparse.csr_array(counts), np.zeros(30, int), np.zeros((1, 0), bool))
    logits = WordLogits(np.log(topic_word + 1e-30), np.zeros((0, 6)), np.zeros((0, 3, 6)))
    actual = sum_moments(documents, logits, np.full(6, 100), block)
    assert actual == pytest.approx(expected)


def test_planted_correlations_are_recovered(correlated_fit):
    counts, model, pairs = correlated_fit
    table = model.correlate_topics(counts)
    assert list(table) == ["topic", "other_topic", "correlation", "low", "high"]
    is_planted = find_planted_rows(table, pairs)
    assert table.correlation[is_planted].tolist() == pytest.approx([CORRELATION] * 2, abs=0.1)
    assert (table.low[is_planted] > 0.2).all()
    assert table.correlation[~is_planted].abs().max() < 0.08
    assert ((table.low < 0) & (table.high > 0))[~is_planted].sum() >= 11  # of 13


def test_short_documents_do_not_attenuate_correlations(correlated_fit):
    _, model, pairs = correlated_fit
    rng = np.random.default_rng(1)
    table = model.correlate_topics(sample_counts(rng, sample_weights(rng, 6000), 6))
    estimate = table.correlation[find_planted_rows(table, pairs)].mean()
    assert estimate == pytest.approx(CORRELATION, abs=0.08)


@pytest.mark.slow
def test_clusters_widen_intervals(correlated_fit):
    _, model, _ = correlated_fit
    rng = np.random.default_rng(2)
    counts = sample_counts(rng, sample_weights(rng, 40).repeat(15, axis=0), 40)
    clustered = model.correlate_topics(counts, cluster=np.arange(600) // 15)
    independent = model.correlate_topics(counts)
    assert clustered.correlation.tolist() == pytest.approx(independent.correlation.tolist())
    assert (clustered.high - clustered.low).mean() > 2 * (independent.high - independent.low).mean()

    too_few = model.correlate_topics(counts, cluster=np.arange(600) // 150)
    assert too_few.low.isna().all()
    assert too_few.correlation.notna().all()
    assert "Too few clusters" in too_few.attrs["note"]


@pytest.mark.slow
def test_disagreeing_replicates_widen_intervals(correlated_fit):
    counts, model, pairs = correlated_fit
    unstable, first, other = copy.deepcopy(model), pairs[0][0], pairs[1][0]
    unstable.replicates_[:, [first, other]] = model.replicates_[:, [other, first]]
    before, after = (each.correlate_topics(counts) for each in (model, unstable))
    is_planted = find_planted_rows(before, pairs)
    assert ((after.high - after.low) > 2 * (before.high - before.low))[is_planted].all()


def test_hierarchy_joins_correlated_topics_first(correlated_fit):
    counts, model, pairs = correlated_fit
    table = model.build_hierarchy(counts)
    assert sorted(table.topics[:2]) == pairs
    assert table.topics.iloc[-1] == list(range(6))
    assert table.distance.tolist() == pytest.approx(1 - (table.correlation + table.overlap) / 2)
    assert table.names[0] == " | ".join(model.labels().name[table.topics[0]])

    linkage = np.column_stack([table[["left", "right", "distance"]], table.topics.map(len)])
    clusters = fcluster(linkage, 4, "maxclust")
    assert all(clusters[first] == clusters[second] for first, second in pairs)

    merged = model.merge_topics(table.topics[:2])
    assert merged.n_topics_ == 4
    assert merged.correlate_topics(counts).correlation.abs().max() < 0.15


def test_hierarchy_joins_topics_that_share_words():
    rng = np.random.default_rng(0)
    topic_word = np.hstack([np.eye(6).repeat(8, axis=1), np.eye(3).repeat(2, 0).repeat(8, 1)]) / 16
    counts = sample_counts(rng, rng.gamma(0.1, size=(600, 6)) + 1e-12, 30, topic_word)
    model = mtm.FastMTM(6, random_state=0, n_chains=1).fit(counts)
    index = match_topics(topic_word, model.topic_word())[0]
    table = model.build_hierarchy(counts)
    assert sorted(table.topics[:3]) == sorted(map(sorted, index.reshape(3, 2).tolist()))
    assert table.correlation.abs().max() < 0.1  # shared words are not a correlation


@pytest.mark.slow
def test_hidden_topics_are_left_out(correlated_fit):
    counts, model, _ = correlated_fit
    whole, hidden = model.correlate_topics(counts), model.hide_topics([1])
    expected = whole.query("topic != 1 and other_topic != 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(hidden.correlate_topics(counts), expected)
    hierarchy = hidden.build_hierarchy(counts)
    assert hierarchy.node.tolist() == [6, 7, 8, 9]
    assert hierarchy.topics.iloc[-1] == [0, 2, 3, 4, 5]
    assert model.hide_topics([0, 1, 2, 3, 4]).build_hierarchy(counts).empty


def test_unidentified_correlations_are_missing(correlated_fit):
    counts, model, _ = correlated_fit
    two_topics = model.merge_topics([[0, 1, 2], [3, 4, 5]])
    table = two_topics.correlate_topics(counts)
    assert table.correlation.isna().tolist() == [True]
    assert "at least 3 topics" in table.attrs["note"]
    assert two_topics.build_hierarchy(counts).topics.tolist() == [[0, 1]]
    assert model.correlate_topics(np.eye(240, dtype=int)).correlation.isna().all()
