"""Inference under fixed topics, against dense sums and Monte Carlo."""

import numpy as np
import pytest
from scipy import sparse

from mtm.inference.mixture import compute_evidence_bound, compute_expected_counts


def test_expected_counts_match_dense_sum():
    rng = np.random.default_rng(0)
    topic_word, doc_topic = rng.dirichlet(np.ones(7), 3), rng.dirichlet(np.ones(3), 5)
    counts = rng.poisson(1, (5, 7))
    joint = doc_topic[:, :, None] * topic_word
    expected = (counts[:, None] * joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
    actual = compute_expected_counts(topic_word, doc_topic, sparse.csr_array(counts))
    assert actual == pytest.approx(expected)


def test_evidence_bound_is_slightly_below_evidence():
    topics, alpha = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]), np.array([2.0, 5.0])
    counts = np.array([9, 4, 6])
    theta = np.random.default_rng(0).dirichlet(alpha, 400_000)
    evidence = np.log(((theta @ topics) ** counts).prod(axis=1).mean())
    bound = compute_evidence_bound(topics, sparse.csr_array([counts]), alpha)[0]
    assert evidence - 0.5 < bound < evidence
