"""The consensus of chains' topics, and the samples that the chains run on."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from mtm.inference.documents import Documents
from mtm.inference.gibbs.consensus import Consensus, build_consensus
from mtm.inference.gibbs.exploration import sample_tokens, select_chain_count


def test_consensus_maximizes_its_objective_over_all_partitions():
    rng = np.random.default_rng(0)
    topics = [rng.dirichlet(1 + 50 * each, 3) for each in rng.dirichlet(np.full(12, 0.3), 3)]
    roots = np.sqrt(np.stack(topics, axis=1), dtype=np.float32)
    sizes = rng.integers(50, 200, (3, 3))
    weighted = (roots * (sizes + 1)[..., None]).reshape(9, -1)
    partitions = (np.eye(2)[[0, *labels]].T @ weighted for labels in product([0, 1], repeat=8))
    best = max(partitions, key=lambda sums: np.linalg.norm(sums, axis=1).sum())
    expected = best / np.linalg.norm(best, axis=1, keepdims=True)
    actual = build_consensus(roots, sizes, 2, rng).roots
    assert_allclose((expected @ actual.T).max(axis=1), 1, atol=1e-5)


def test_topic_that_every_chain_splits_differently_is_rejoined():
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(3), np.full(20, 0.05)) + 1e-6
    chains = []
    for chain in range(8):
        parts = topics[[0, 1, 2, chain % 3]] * rng.gamma(5, size=(4, 60))
        chains.append(rng.permutation(parts / parts.sum(axis=1, keepdims=True)))
    consensus = build_consensus(np.sqrt(chains, dtype=np.float32), np.ones((8, 4)), 3, rng)
    assert (np.sqrt(topics) @ consensus.roots.T).max(axis=1).min() > 0.99
    matched_affinity = np.einsum("rkv,kv->rk", consensus.replicate_roots, consensus.roots)
    assert matched_affinity.min() > 0.97


def test_identical_topics_still_fill_every_cluster():
    roots = np.full((4, 5, 9), 1 / 3, np.float32)
    consensus = build_consensus(roots, np.zeros((4, 5)), 3, np.random.default_rng(0))
    assert_allclose(consensus.roots, np.full((3, 9), 1 / 3), rtol=1e-5)


def test_final_chains_move_the_topics_and_add_to_the_replicates_spread():
    roots = np.sqrt(np.full((1, 2), 0.5, np.float32))
    chain_topics = np.array([[[0.9, 0.1]], [[0.7, 0.3]]], np.float32)
    refined = Consensus(roots, np.stack([roots] * 4)).refine_topics(chain_topics)
    assert_allclose(refined.roots**2, [[0.8, 0.2]], rtol=1e-5)
    assert_allclose(refined.replicate_roots[:, 0, 0] ** 2, [0.9, 0.7, 0.9, 0.7], rtol=1e-5)


def test_words_outside_the_chains_follow_their_counts_in_every_topic():
    roots = np.sqrt(np.array([[0.75, 0.25], [0.5, 0.5]], np.float32))
    word_counts = np.array([39.5, 19.5, 39.5])
    extended = Consensus(roots, roots[None]).extend_vocabulary(np.array([0, 2]), word_counts)
    assert_allclose(extended.roots**2, [[0.6, 0.2, 0.2], [0.4, 0.2, 0.4]], rtol=1e-5)


@pytest.mark.parametrize(
    ("n_pairs", "expected_documents", "expected_tokens"),
    [(5, 10, 10_000), (200, 400, 400 * 64), (2000, 60_000 / 64, 60_000)],
)
def test_sample_thins_all_documents_alike_and_bounds_the_total(
    n_pairs, expected_documents, expected_tokens
):
    counts = sparse.csr_array(np.tile([[4000, 2000], [1000, 1000]], (n_pairs, 1)))
    documents = Documents(counts, np.tile([0, 1], n_pairs), np.eye(2, dtype=bool))
    sample = sample_tokens(documents, 2, np.random.default_rng(0))
    assert len(sample) == pytest.approx(expected_documents, rel=0.1)
    assert sample.lengths.sum() == pytest.approx(expected_tokens, rel=0.1)
    mean_lengths = [sample.lengths[sample.group == group].mean() for group in (0, 1)]
    assert mean_lengths[0] / mean_lengths[1] == pytest.approx(3, rel=0.1)
    assert counts.sum() == n_pairs * 8000


@pytest.mark.parametrize(
    ("n_documents", "n_topics", "expected"),
    [(10**3, 16, 48), (10**6, 32, 32), (10**5, 500, 10), (10**5, 1600, 1)],
)
def test_chain_count_falls_with_tokens_and_topics(n_documents, n_topics, expected):
    assert select_chain_count(np.full(n_documents, 10), n_topics) == expected
