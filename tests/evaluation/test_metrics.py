"""Perplexity and coherence, against manual calculations and a second implementation."""

import importlib.util
import os
from math import log
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from mtm.analysis.diagnostics import compute_npmi
from mtm.evaluation.likelihood import compute_perplexity
from mtm.inference import mixture


def test_completion_perplexity_matches_manual_calculation():
    # The topics share no word, so theta = (3 + 1, 1 + 1) / 6 from the observed counts.
    topic_word = np.array([[0.5, 0.5, 0, 0], [0, 0, 0.25, 0.75]])
    observed, scored = sparse.csr_array([[2, 1, 1, 0]]), sparse.csr_array([[1, 0, 0, 2]])
    log_likelihood = mixture.score_completion(topic_word, observed, scored, alpha=1.0)
    assert compute_perplexity(log_likelihood, scored) == pytest.approx((3 * 4 * 4) ** (1 / 3))


def test_npmi_matches_manual_calculation():
    counts = sparse.csr_array([[1, 2, 0], [1, 1, 0], [3, 0, 1], [0, 0, 1]])
    pairs = [log(0.5 / (0.75 * 0.5)) / log(2), log(0.25 / (0.75 * 0.5)) / log(4), -1]
    assert compute_npmi(np.array([[0.5, 0.3, 0.2]]), counts) == pytest.approx([np.mean(pairs)])
    assert compute_npmi(np.array([[0.1, 0.5, 0.4]]), counts, n_words=2) == pytest.approx([-1])


def test_token_split_preserves_counts_and_is_hypergeometric():
    counts = sparse.csr_array(np.tile([3, 0, 1, 1], (20_000, 1)))
    observed, scored = mixture.split_document_tokens(counts)
    assert (observed + scored != counts).nnz == 0
    assert (observed.sum(axis=1) == 3).all()
    shares = np.bincount(observed[:, [0]].toarray().ravel()) / 20_000
    assert shares == pytest.approx([0, 0.3, 0.6, 0.1], abs=0.015)


@pytest.mark.skipif("MTM_REFERENCE" not in os.environ, reason="MTM_REFERENCE is not set")
def test_metrics_match_reference_implementation(planted):
    spec = importlib.util.spec_from_file_location("reference", Path(os.environ["MTM_REFERENCE"]))
    reference = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(reference)
    noise = np.random.default_rng(0).dirichlet(np.ones(300), 5)
    topic_word = 0.9 * planted.topic_word() + 0.1 * noise
    observed, scored = mixture.split_document_tokens(planted.counts)
    for alpha in reference.ALPHAS:
        theta = reference.fold_in(topic_word, observed, alpha)
        expected = reference.perplexity(topic_word, theta, scored)
        log_likelihood = mixture.score_completion(topic_word, observed, scored, alpha)
        assert compute_perplexity(log_likelihood, scored) == pytest.approx(expected, rel=1e-6)
    expected = reference.npmi(topic_word, planted.counts)
    assert compute_npmi(topic_word, planted.counts).mean() == pytest.approx(expected)
