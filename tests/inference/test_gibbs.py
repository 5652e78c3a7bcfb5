"""The parts of the Gibbs fit, each against an exact or brute-force version."""

import copy
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats
from scipy.special import digamma, gammaln

from mtm.inference.documents import Documents
from mtm.inference.gibbs import updates
from mtm.inference.gibbs.backends.cpu.backend import CPUBackend
from mtm.inference.gibbs.backends.protocol import IterationInputs, SufficientStatistics, WordFactors
from mtm.inference.gibbs.fit import fit_gibbs
from mtm.inference.gibbs.merging import merge_closest_topics
from mtm.inference.gibbs.transform import ALPHA_FACTOR, sample_posterior_means
from mtm.inference.gibbs.word_model import initialize_word_model, update_word_model
from mtm.inference.kernels.thread_pool import ThreadPool


@pytest.fixture
def thread_pool():
    with ThreadPool() as pool:
        yield pool


class ReferenceBackend:
    """A `SamplerBackend` in plain NumPy, written from the protocol's docstrings alone."""

    def __init__(self, documents, levels, thread_pool):
        counts, self.levels, self.group = documents.counts, levels, documents.group
        self.word = np.repeat(counts.indices, counts.data)
        self.document = np.repeat(np.arange(len(documents)), documents.lengths)
        self.position = np.concatenate([np.arange(length) for length in documents.lengths])
        self.n_words, self.recorded = counts.shape[1], 0

    def initialize_topics(self, clusters, n_topics, rng):
        drawn = rng.integers(2 * n_topics, size=len(self.word))
        self.topic = np.where(drawn < n_topics, drawn, clusters[self.document])
        self.n_topics = n_topics
        return self.relabel_topics(np.arange(n_topics))

    def relabel_topics(self, labels):
        self.topic, self.n_topics = labels[self.topic], labels.max() + 1
        self.doc_topic = self.count_topics(self.document, len(self.group))
        sizes = self.count_topics(self.group[self.document], len(self.levels))
        return SufficientStatistics(self.count_topics(self.word, self.n_words), sizes)

    def count_topics(self, rows, n_rows):
        counts = np.zeros((n_rows, self.n_topics), np.float32)
        np.add.at(counts, (rows, self.topic), 1)
        return counts

    def set_word_factors(self, factors):
        by_level = factors.gamma * factors.shift[:, :, None]
        self.factors = by_level[self.levels].prod(axis=1) * factors.inverse_exposure

    def sample_topics(self, inputs, rng, with_log_weight=False):
        one_hot, log_weight = np.eye(self.n_topics, dtype=np.float32), 0.0
        for position in range(self.position.max() + 1):
            tokens = np.flatnonzero(self.position == position)
            d, v, own = self.document[tokens], self.word[tokens], one_hot[self.topic[tokens]]
            g = self.group[d]
            self.doc_topic[d] -= own
            weights = (self.doc_topic[d] + inputs.alpha[g]) * self.factors[g, v]
            weights *= (inputs.word_topic[v] - own + inputs.eta) * inputs.inverse_normalizers[g]
            self.topic[tokens] = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
            self.doc_topic[d] += one_hot[self.topic[tokens]]
            log_weight += np.log(weights.sum(axis=1)).sum()
        counts = self.relabel_topics(np.arange(self.n_topics))
        alpha = inputs.alpha[self.group]
        terms = alpha * (digamma(alpha + self.doc_topic) - digamma(alpha))
        by_group = np.eye(len(self.levels), dtype=np.float32)[self.group].T @ terms
        return SufficientStatistics(counts.word_topic, counts.topic_sizes, by_group, log_weight)

    def add_level_counts(self, counts):
        for levels in self.levels[self.group[self.document]].T:
            np.add.at(counts, (levels, self.word, self.topic), 1)

    def record_document_counts(self):
        self.recorded = self.recorded + self.doc_topic

    def get_recorded_document_counts(self):
        return self.recorded


@pytest.fixture(scope="module")
def documents(planted):
    return Documents(planted.counts, planted.environment, np.eye(2, dtype=bool))


@pytest.mark.parametrize("create_backend", [CPUBackend, ReferenceBackend])
def test_fit_recovers_planted_topics_on_any_backend(planted, documents, create_backend):
    rng = np.random.default_rng(0)
    result = fit_gibbs(documents, np.zeros(2, int), 5, 60, rng, create_backend)
    for group in range(2):
        fitted = result.word_model.compute_topic_word(group)
        affinity = np.sqrt(planted.topic_word(group)) @ np.sqrt(fitted).T
        assert affinity.max(axis=1).min() > 0.97
    assert_allclose(result.doc_topic.sum(axis=1), documents.lengths, rtol=1e-5)


@pytest.mark.parametrize("n_topics", [3, 20, 40])
def test_backend_draws_topics_with_exact_probabilities(n_topics, thread_pool):
    """One-token documents of one word, all in the last topic, under two columns' factors."""
    n, rng = 5000, np.random.default_rng(0)
    documents = Documents(sparse.csr_array(np.ones((n, 1), np.int32)), np.zeros(n, int), np.eye(1))
    alpha, scale, exposure, gamma, shift = (
        rng.lognormal(size=shape).astype(np.float32)
        for shape in [(1, n_topics)] * 3 + [(2, 1, n_topics), (2, 1)]
    )
    gamma[0, 0, -1] /= n
    other_tokens = np.eye(n_topics)[-1] * (n - 1)
    weights = ((other_tokens + 0.5) * alpha * scale * exposure * gamma.prod(axis=0))[0]
    backend, drawn = CPUBackend(documents, np.array([[0, 1]]), thread_pool), np.zeros(n_topics)
    backend.initialize_topics(np.zeros(n), n_topics, rng)
    for _ in range(200):
        word_topic = backend.relabel_topics(np.full(n_topics, n_topics - 1)).word_topic
        backend.set_word_factors(WordFactors(shift, gamma, exposure))
        statistics = backend.sample_topics(IterationInputs(word_topic, 0.5, alpha, scale), rng)
        assert_array_equal(statistics.word_topic, statistics.topic_sizes)
        drawn += statistics.word_topic[0]
    expected = weights / weights.sum() * drawn.sum()
    # Tokens share variates, which at these sizes can double the variance.
    assert stats.chi2.sf(((drawn - expected) ** 2 / expected).sum() / 2, n_topics - 1) > 0.001


def test_statistics_of_disjoint_documents_add_to_those_of_all(documents, thread_pool):
    """Each word has weight in only one topic, so the statistics are deterministic."""
    rng, n_words = np.random.default_rng(0), documents.counts.shape[1]
    one_hot = np.eye(3, dtype=np.float32)[np.arange(n_words) % 3]
    factors = WordFactors(np.ones((2, n_words), np.float32), np.stack([one_hot] * 2), one_hot)
    alpha = np.full((2, 3), 0.5, np.float32)
    inputs = IterationInputs(np.ones((n_words, 3), np.float32), 0.1, alpha, np.ones_like(alpha))

    def sample_part(rows):
        backend = CPUBackend(documents[rows], np.array([[0], [1]]), thread_pool)
        backend.initialize_topics(np.zeros(len(documents[rows])), 3, rng)
        backend.set_word_factors(factors)
        return backend.sample_topics(inputs, rng)

    total = sample_part(np.s_[:400]) + sample_part(np.s_[400:])
    doc_topic, membership = documents.counts @ one_hot, np.eye(2)[documents.group].T
    assert_array_equal(total.word_topic, one_hot * documents.counts.sum(axis=0)[:, None])
    assert_array_equal(total.topic_sizes, membership @ doc_topic)
    exact = membership @ (0.5 * (digamma(0.5 + doc_topic) - digamma(0.5)))
    assert_allclose(total.alpha_statistic, exact, rtol=0.03)


def test_alpha_updates_converge_to_maximum_likelihood():
    rng = np.random.default_rng(0)
    doc_topic = rng.multinomial(30, rng.dirichlet([0.2, 0.5, 1.5], 5000))
    documents = Documents(sparse.csr_array(doc_topic), np.zeros(5000, int), np.eye(1))
    histogram, alpha = updates.count_lengths(documents), np.ones((1, 3), np.float32)
    for _ in range(200):
        terms = (alpha * (digamma(alpha + doc_topic) - digamma(alpha))).sum(axis=0, keepdims=True)
        alpha = updates.update_alpha(alpha, SufficientStatistics(None, None, terms), histogram)
    optimum = optimize.minimize(
        lambda x: -stats.dirichlet_multinomial.logpmf(doc_topic, np.exp(x), 30).mean(), np.zeros(3)
    )
    assert_allclose(alpha[0], np.exp(optimum.x), rtol=0.01)


def test_eta_updates_converge_to_planted_prior():
    rng = np.random.default_rng(0)
    word_topic = rng.multinomial(5000, rng.dirichlet(np.full(2000, 0.4), 10)).T
    statistics, eta = SufficientStatistics(word_topic, word_topic.sum(axis=0)[None]), 2.0
    for _ in range(100):
        eta = updates.update_eta(eta, statistics)
    assert eta == pytest.approx(0.4, rel=0.05)


def test_word_model_update_normalizes_and_leaves_its_input_unchanged(thread_pool):
    rng, levels = np.random.default_rng(0), np.array([[0, 2], [0, 3], [1, 3]])
    group_counts = rng.poisson(rng.lognormal(2, 1, (3, 700, 5))).astype(np.float32)
    level_counts = np.array([group_counts[(levels == i).any(axis=1)].sum(0) for i in range(4)])
    variances = np.full((2, 2), 0.5, np.float32)
    model = initialize_word_model(levels, np.ones((4, 700), np.float32), variances, 5)
    before = copy.deepcopy(model)
    updated = update_word_model(model, level_counts, group_counts.sum(axis=1), 0.1, thread_pool)
    np.testing.assert_equal(vars(model), vars(before))
    assert updated.gamma.std() > 0.1
    for group in range(3):
        assert_allclose(updated.compute_topic_word(group).sum(axis=1), 1, rtol=1e-5)


def test_posterior_means_match_sum_over_all_assignments():
    rng = np.random.default_rng(0)
    topic_word, alpha = rng.dirichlet(np.ones(30), 3), np.array([0.1, 0.3, 0.6])
    documents = rng.integers(30, size=(200, 4))
    assignments = np.array(list(product(range(3), repeat=4)))
    sizes = np.eye(3)[assignments].sum(axis=1)
    prior = np.exp(gammaln(sizes + ALPHA_FACTOR * alpha).sum(axis=1))
    joint = topic_word[assignments, documents[:, None]].prod(axis=2) * prior
    exact = (joint @ sizes / joint.sum(axis=1, keepdims=True) + alpha) / (4 + alpha.sum())
    counts = sparse.csr_array(np.eye(30, dtype=int)[documents].sum(axis=1))
    errors = sample_posterior_means(topic_word, counts, alpha) - exact
    assert errors.std() < 0.03
    assert errors.mean(axis=0) == pytest.approx(0, abs=0.005)


def test_several_surplus_topics_can_merge_into_one():
    rates = np.eye(3)[:, [0, 1, 2, 2, 2, 2]] + np.random.default_rng(0).uniform(0, 0.01, (3, 6))
    assert merge_closest_topics(rates, np.full(6, 100.0), 3).tolist() == [0, 1, 2, 2, 2, 2]
