"""Detection of copies, against planted sets and independent documents."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mtm.analysis.copies import find_copies
from mtm.data_prep.planted import plant_corpus


@pytest.fixture(scope="module")
def originals():
    counts = plant_corpus(2000, length=12, seed=3).counts
    return counts[np.diff(counts.indptr) >= 6]


@pytest.mark.parametrize(("set_count", "set_size"), [(1, 300), (50, 2), (20, 10)])
@pytest.mark.parametrize("added_word_count", [0, 1, 3])
def test_planted_sets_are_recovered(originals, set_count, set_size, added_word_count):
    rng = np.random.default_rng(0)
    source = np.repeat(np.arange(set_count), set_size - 1)
    added = rng.multinomial(added_word_count, np.full(1500, 1 / 1500), len(source))
    counts = sparse.vstack([originals, originals[source] + sparse.csr_array(added)], format="csr")
    copy_set = find_copies(counts)
    assert np.mean(copy_set[-len(source) :] == copy_set[source]) >= 0.94
    assert len(set(copy_set[: originals.shape[0]])) > 0.995 * originals.shape[0]


@pytest.mark.parametrize(
    ("word_count", "length"), [(6, 1), (6, 2), (20, 3), (6, 6), (10, 8), (6, 12), (12, 200)]
)
def test_independent_documents_of_a_small_vocabulary_are_not_copies(word_count, length):
    rng = np.random.default_rng(0)
    topics = [rng.multinomial(length, np.full(word_count, 1 / word_count), 300) for _ in range(3)]
    counts = sparse.block_diag(list(map(sparse.coo_array, topics)), "csr")
    counts.eliminate_zeros()
    copy_set = find_copies(counts)
    assert np.bincount(copy_set)[copy_set].mean() < 1.1


def test_overlapping_documents_do_not_chain():
    """Each document shares 19 of its 20 words with the next."""
    counts = sum(sparse.eye_array(1000, 1020, k=offset, dtype=int) for offset in range(20))
    assert 2 <= np.bincount(find_copies(sparse.csr_array(counts))).max() <= 15


def test_sets_do_not_depend_on_row_order():
    counts = plant_corpus(3000, length=8, n_words=100, n_topics=3, seed=4).counts
    counts = counts[np.flatnonzero(np.diff(counts.indptr))[np.r_[:2500, :100]]]
    order = np.random.default_rng(0).permutation(counts.shape[0])
    expected, actual = find_copies(counts)[order], find_copies(counts[order])
    assert expected.max() < 2550
    np.testing.assert_array_equal(pd.factorize(actual)[0], pd.factorize(expected)[0])
