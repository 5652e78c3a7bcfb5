"""Copies as one unit of evidence, with and without clusters."""

import numpy as np
import pytest

import mtm
from mtm.analysis.units import Dependence
from mtm.data_prep.planted import plant_corpus


@pytest.fixture(scope="module")
def copied_fit():
    """2,000 documents by 100 authors with no true difference, then 40 copies each of five."""
    truth = plant_corpus(2000, length=20, n_topics=4, wording=0, style=0, seed=5)
    source = np.r_[:2000, np.repeat(np.arange(5), 40)]
    group = truth.environment[source]
    author = 2 * np.random.default_rng(0).integers(50, size=len(source)) + group
    counts = truth.counts[source]
    model = mtm.FastMTM(4, random_state=0, n_chains=1).fit(counts, environment=group)
    return model, counts, group, author, source


@pytest.mark.parametrize("has_authors", [False, True])
def test_copies_mark_no_word(copied_fit, has_authors):
    model, counts, group, author, _ = copied_fit
    for analyse in (model.wording, model.style):
        table = analyse(counts, group, cluster=author if has_authors else None)
        assert not table.significant.any()
        assert "count as one unit" in table.attrs["note"]


def test_standard_errors_match_those_with_known_sources(copied_fit):
    model, counts, group, _, source = copied_fit
    outcome = np.random.default_rng(1).normal(size=2000)[source]

    def list_standard_errors(cluster):
        options = {"environment": group, "cluster": cluster}
        effect = mtm.estimate_effect(model, counts, outcome, 0, **options)
        return [effect.se, *model.prevalence(counts, contrast=(0, 1), **options).se]

    assert list_standard_errors(None) == pytest.approx(list_standard_errors(source), rel=0.02)


def test_copies_across_clusters_move_without_merging_them(copied_fit):
    _, counts, _, author, source = copied_fit
    units = Dependence(counts, author).assign_units()
    np.testing.assert_array_equal(units[2000:], units[source[2000:]])
    assert np.mean(units[5:2000] == author[5:2000]) > 0.995
    assert len(set(units)) == 100


def test_copies_across_groups_add_no_cluster_to_a_group(copied_fit):
    _, counts, _, author, source = copied_fit
    group = author % 7
    units = Dependence(counts, author).assign_units(group)
    np.testing.assert_array_equal(units % 7, group)
    assert len(set(units[source == 0])) == len(set(group[source == 0]))
