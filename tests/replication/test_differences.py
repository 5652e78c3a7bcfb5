"""Paired differences, on stored cells whose true differences are known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mtm.harness.cell_store import CellStore
from mtm.replication.cell_scores import CellScores
from mtm.replication.differences import compute_differences
from mtm.replication.pairing import Configuration, group_by_data, select_pairs

DOCUMENT_COUNT = 200
# Documents differ far more than models do, so only a paired interval is narrow.
DIFFICULTY = np.random.default_rng(0).normal(6, 1, DOCUMENT_COUNT)


@pytest.fixture
def store_cell(tmp_path):
    directories = (tmp_path / str(index) for index in itertools.count())

    def store(scores=(), data_digest="0" * 64, **frames):
        directory = next(directories)
        directory.mkdir()
        rows = [{"metric": "fit_seconds", "value": 1.0}, *scores]
        defaults = {"split": "train", "gamma": "none", "reason": None}
        frames["scores"] = pd.DataFrame([defaults | row for row in rows])
        for name, frame in frames.items():
            frame.to_parquet(directory / f"{name}.parquet", index=False)
        np.savez(directory / "topics.npz", topic_word=np.ones((1, 1, 2)), words=["a", "b"])
        return CellScores(CellStore(directory), data_digest, "topic_distance")

    return store


def build_likelihoods(excess=0.0, **columns):
    frame = pd.DataFrame(
        {"id": range(DOCUMENT_COUNT), "log_likelihood": -10 * (DIFFICULTY + excess)}
    )
    defaults = {"split": "test", "environment": "a", "gamma": "none", "tokens": 10}
    return frame.assign(**defaults | columns)


def compare_cells(first, second):
    pair = Configuration("mtm", cells=first), Configuration("mine", cells=second)
    return compute_differences([pair])


@pytest.mark.parametrize("other_seeds", [[0, 1, 2], [7, 8, 9]])
def test_interval_over_seeds_is_a_paired_t_interval(store_cell, other_seeds):
    percentages = [4.0, 5.0, 6.0]
    first = {seed: store_cell(document_likelihood=build_likelihoods()) for seed in range(3)}
    second = {
        seed: store_cell(document_likelihood=build_likelihoods(np.log1p(percentage / 100)))
        for seed, percentage in zip(other_seeds, percentages, strict=True)
    }
    (row,) = compare_cells(first, second).itertuples()
    expected = stats.ttest_1samp(percentages, 0).confidence_interval()
    assert (row.low, row.high) == pytest.approx(expected)
    assert (row.verdict, row.seeds) == ("better", 3)
    assert (
        row.sentence
        == "MTM is 5.0% better than mine on the test documents; 95% interval 2.5% to 7.5%."
    )


def test_one_seed_has_interval_over_documents_and_no_verdict(store_cell):
    excess = np.random.default_rng(1).normal(-0.05, 0.05, DOCUMENT_COUNT)
    cells = [{0: store_cell(document_likelihood=build_likelihoods(each))} for each in (0, excess)]
    (row,) = compare_cells(*cells).itertuples()
    expected = 100 * np.expm1(stats.ttest_1samp(excess, 0).confidence_interval())
    assert (row.low, row.high) == pytest.approx(expected, abs=0.08)
    assert row.verdict == "unclear"
    assert row.sentence.endswith(f"interval {-row.high:.1f}% to {-row.low:.1f}% for this one seed.")
    assert "worse than mine" in row.sentence


def test_cell_without_clusters_uses_those_of_its_partner(store_cell):
    cluster = np.arange(DOCUMENT_COUNT) // 10
    effects = np.random.default_rng(1).normal(0, 0.02, 20)
    released = store_cell(document_likelihood=build_likelihoods())
    current = store_cell(document_likelihood=build_likelihoods(effects[cluster], cluster=cluster))
    (row,) = compare_cells({0: released}, {0: current}).itertuples()
    expected = 100 * np.expm1(stats.ttest_1samp(effects, 0).confidence_interval())
    assert (row.low, row.high) == pytest.approx(expected, abs=0.1)


def test_seen_environments_are_pooled_by_size_and_use_their_own_gamma(store_cell):
    names = np.repeat(["large", "small", "new"], [120, 40, 40])
    counts = [
        {"metric": "train_documents", "split": name, "value": 9} for name in ("large", "small")
    ]
    shared = build_likelihoods(split=names, environment=names)
    with_gamma = [
        build_likelihoods(
            np.where(names == name, gain, 1), split=names, environment=names, gamma=name
        )
        for name, gain in [("large", -0.04), ("small", -0.2)]
    ]
    first = store_cell(counts, document_likelihood=pd.concat([shared, *with_gamma]))
    rows = compare_cells({0: first}, {0: store_cell(counts, document_likelihood=shared)})
    assert rows.test_set.tolist() == ["unseen new", *["the seen environments"] * 2]
    assert rows.estimate.tolist() == pytest.approx([0, 0, 100 * np.expm1(0.08)])
    assert rows.sentence[0] == "MTM is identical to mine on unseen new."


@pytest.mark.parametrize(
    ("metric", "outcome", "expected"),
    [
        ("accuracy", 1.0, "25.000 points worse than mine in accuracy"),
        ("mean_km", 2.75, "2.000 km better"),
    ],
)
def test_outcomes_are_compared_in_their_unit_and_direction(store_cell, metric, outcome, expected):
    frame = pd.DataFrame({"split": "test", "id": range(20)})
    scores = [{"metric": metric, "value": 1.0}]
    cells = [
        {0: store_cell(scores, document_outcomes=frame.assign(outcome=each))}
        for each in (0.75, outcome)
    ]
    assert expected in compare_cells(*cells).sentence.item()


def test_scores_without_documents_are_paired_by_the_data_of_each_seed(store_cell):
    def store_seeds(values):
        return {
            seed: store_cell([{"metric": "topic_distance", "value": value}], str(seed) * 64)
            for seed, value in values.items()
        }

    first, second = store_seeds({0: 0.5, 1: 0.9, 2: 0.1}), store_seeds({1: 0.7, 2: 0.0, 3: 0.3})
    (row,) = compare_cells(first, second).itertuples()
    assert (row.estimate, row.seeds) == (pytest.approx(0.15), 2)
    assert "0.150 higher than mine in topic distance" in row.sentence
    assert compare_cells({1: first[1]}, second).sentence.item().endswith("gives no interval.")


@pytest.mark.filterwarnings("ignore:invalid value")
def test_infinite_perplexity_gives_a_reason(store_cell):
    cells = [{0: store_cell(document_likelihood=build_likelihoods(each))} for each in (0, np.inf)]
    assert compare_cells(*cells).sentence.item().endswith("as a score is not finite.")


@pytest.mark.parametrize(
    ("columns", "data_digest", "cause"),
    [
        ({"id": 7}, "0" * 64, "different test documents (other ids)"),
        ({"split": "ads"}, "0" * 64, "(200 of test against 200 of ads)"),
        ({"tokens": 11}, "0" * 64, "same ids, but different content"),
        ({}, "1" * 64, "trained or scored on different documents"),
    ],
)
def test_different_data_is_not_paired(store_cell, columns, data_digest, cause):
    first = store_cell(document_likelihood=build_likelihoods())
    second = store_cell((), data_digest, document_likelihood=build_likelihoods(**columns))
    assert cause in first.describe_mismatch(second)
    assert (
        len(group_by_data([Configuration("m", cells={0: cell}) for cell in (first, second)])) == 2
    )


def test_default_pairs_match_models_across_directories_and_settings_within_one():
    keys = [("lda", "5", "a"), ("lda", "9", "a"), ("mtm", "5", "a"), ("mtm", "9", "a")]
    keys += [("lda", "9", "b"), ("mine", "9", "b")]
    group = [Configuration(model, {"n_topics": size}, name) for model, size, name in keys]

    def list_indices(**options):
        return {tuple(map(group.index, pair)) for pair in select_pairs(group, **options)}

    assert list_indices() == {(1, 4), (2, 0), (2, 3), (3, 5)}
    assert list_indices(reference="mine") == {(5, index) for index in range(5)}
    assert len(list_indices(all_pairs=True)) == 15
