"""The slides' findings and published values, on synthetic results."""

import pandas as pd
import pytest

from mtm.replication.published import load_published_values
from mtm.replication.verdicts import compare_claims
from mtm.report.results import Results
from mtm.report.tables import score_table


def build_results(frame_name, rows):
    frame = pd.DataFrame(rows)
    cells = frame[["model", "seed", "data.n_train"]].drop_duplicates().assign(state="done")
    keys = ["model", "data.n_train"] if cells["data.n_train"].nunique() > 1 else ["model"]
    published = load_published_values("sage_classify", {}, is_same_data=False)
    return Results({frame_name: frame}, cells, keys, published=published)


def build_non_zero_results(shares_by_size):
    keys = {"model": "sage_classifier", "split": "train", "gamma": "none", "metric": "non_zero"}
    rows = [
        keys | {"data.n_train": str(size), "seed": seed, "value": share + seed / 1000}
        for size, share in shares_by_size.items()
        for seed in range(3)
    ]
    return build_results("scores", pd.DataFrame(rows).assign(reason=None))


@pytest.mark.parametrize(
    ("sizes", "expected"), [([550, 900, 11314], ["0.02", "0.10"]), ([550], ["0.02"]), ([900], [])]
)
def test_published_value_appears_only_with_its_setting(sizes, expected):
    results = build_non_zero_results(dict.fromkeys(sizes, 0.5))
    table = score_table(results, title="", metrics={"non_zero": 2}, columns="data.n_train")
    assert table.text.filter(like="(paper)").iloc[0].tolist() == expected


def test_sparsity_is_compared_between_smallest_and_largest_size():
    comparisons = compare_claims(build_non_zero_results({900: 0.9, 550: 0.02, 11314: 0.07}), [7])
    assert comparisons[["estimate", "verdict"]].to_numpy().tolist() == [[pytest.approx(5), "holds"]]


def test_accuracy_is_compared_at_each_size():
    n_correct = {("550", "sage_classifier"): 900, ("900", "sage_classifier"): 700}
    rows = [
        {"model": model, "seed": seed, "data.n_train": size, "split": "test"}
        | {"outcome": float(document < n_correct.get((size, model), 800))}
        for size in ("550", "900")
        for model in ("sage_classifier", "naive_bayes")
        for seed in range(2)
        for document in range(1000)
    ]
    comparisons = compare_claims(build_results("document_outcomes", rows), [6])
    assert comparisons.estimate.tolist() == pytest.approx([10, -10])
    assert comparisons.verdict.tolist() == ["holds", "does not hold"]
    half_widths = comparisons.high - comparisons.estimate
    assert half_widths.tolist() == pytest.approx([1.86] * 2, abs=0.2)  # of a binomial share
