"""`diagnose_topics`, and the replicates behind a topic's stability."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mtm


def draw_counts(topics, n_documents, rng):
    """Each document has 20 tokens of one topic."""
    return rng.multinomial(20, topics[rng.integers(len(topics), size=n_documents)])


def test_only_an_arbitrary_merge_is_unstable(tmp_path):
    """One topic is three times as large as each of four others, of which two must be merged."""
    topics = np.kron(np.eye(5), np.full(20, 0.05))
    counts = np.random.default_rng(0).multinomial(20, topics[np.tile([0, 0, 0, 1, 2, 3, 4], 100)])
    model = mtm.FastMTM(4, random_state=0).fit(counts)
    model.save(tmp_path / "model.mtm")
    table = mtm.load(tmp_path / "model.mtm").diagnose_topics(counts)
    assert table.share[0] == pytest.approx(3 / 7, abs=0.02)
    assert table.stability[0] > 0.95
    assert table.stability[1] < 0.8


def test_divergence_is_the_share_of_a_topic_that_environments_word_differently():
    rng = np.random.default_rng(0)
    left = np.kron(np.eye(2), np.r_[np.full(20, 0.05), np.zeros(6)])
    right = left.copy()
    right[0, :26] = np.roll(left[0, :26], 6)  # 30% of topic 0 moves to other words
    counts = np.vstack([draw_counts(left, 500, rng), draw_counts(right, 500, rng)])
    environment = np.repeat(["left", "right"], 500)
    model = mtm.FastMTM(2, random_state=0, n_chains=1).fit(counts, environment=environment)
    table = model.diagnose_topics(counts, environment)
    reworded = model.topic_word()[:, :26].sum(axis=1).argmax()
    assert list(table) == [
        *("topic", "name", "share", "npmi", "exclusivity", "stability", "environment_divergence")
    ]
    assert table.environment_divergence[reworded] > 0.15
    assert table.environment_divergence[1 - reworded] < 0.03
    assert table.stability.isna().all()
    assert_allclose(table.share.sum(), 1)


@pytest.mark.parametrize("n_chains", [0, 1.5, "many", None])
def test_invalid_chain_count_is_rejected(n_chains):
    with pytest.raises(mtm.InputError, match="n_chains"):
        mtm.FastMTM(2, n_chains=n_chains).fit(np.eye(4, dtype=int))
