"""Framing against subject, where each fitted topic covers two planted subjects."""

import numpy as np
import pytest
from scipy import sparse

import mtm
from mtm.analysis.cooccurrence import Cooccurrence

SUBJECT_SIZE, N_SUBJECTS = 15, 4
FRAMING_WORDS = [60, 61]  # each group's word for the first subject


@pytest.fixture(scope="module")
def merged_fit():
    """A model, its counts and groups. Subjects 0 and 1 share 20 words, as do 2 and 3."""
    rng = np.random.default_rng(0)
    group = np.arange(2000) % 2
    subject = np.where(rng.random(2000) < 0.75, group, 1 - group) + 2 * rng.integers(2, size=2000)
    rates = np.full((2000, 102), 0.02)
    rates[:, :60] += 0.25 * (np.arange(60) // SUBJECT_SIZE == subject[:, None])
    rates[:, 62:] += 0.5 * (np.arange(40) // 20 == subject[:, None] // 2)
    rates[np.arange(2000), 60 + group] += 0.8 * (subject == 0)
    counts = sparse.csr_array(rng.poisson(rates))
    return mtm.FastMTM(2, n_chains=1, random_state=0).fit(counts, environment=group), counts, group


def test_subject_words_are_flagged_and_framing_is_significant(merged_fit):
    model, counts, group = merged_fit
    table = model.wording(counts, group)
    subject_rows = table[(table.q <= 0.05) & (table.word < SUBJECT_SIZE * N_SUBJECTS)]
    assert len(subject_rows) > 80
    assert subject_rows.marks_subject.mean() > 0.85
    assert not (table.significant & table.marks_subject).any()
    favoured = table[table.significant & (table.deviation > 0)]
    assert set(enumerate(FRAMING_WORDS)) <= set(favoured.set_index(["environment", "word"]).index)


def test_contrast_flags_avoided_subject_words(merged_fit):
    model, counts, group = merged_fit
    avoided = model.wording(counts, group, contrast=(0, 1)).query("q <= 0.05 and deviation < 0")
    assert avoided.marks_subject.mean() > 0.8
    assert FRAMING_WORDS[1] in set(avoided.word[avoided.significant])


def test_cooccurrence_matches_weighted_least_squares():
    rng = np.random.default_rng(0)
    counts, topic_counts = rng.poisson(1.0, (50, 6)), rng.random((50, 3))
    weights = rng.random(50)
    y, x = (np.sqrt(weights)[:, None] * values for values in (counts, topic_counts))
    residuals = y - x @ np.linalg.lstsq(x, y)[0]
    expected = residuals.T @ residuals
    actual = Cooccurrence.from_counts(sparse.csr_array(counts), topic_counts, weights, n_basis=4)
    assert actual.squares == pytest.approx(expected.diagonal())
    assert actual.products == pytest.approx((expected * (1 - np.eye(6)))[:, :4])
    assert actual.degrees_of_freedom == 47
