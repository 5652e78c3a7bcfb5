"""The recommendation in a study's table of scores."""

import pandas as pd

from mtm.report.results import DASH, Results
from mtm.study.quality_table import build_quality_table


def build_results(perplexities, metrics=None):
    """`perplexities` maps (model, n_topics) to one per seed, or to None for a failed cell."""
    metrics = {"stability": 0.9, "unigram_perplexity": 1000} if metrics is None else metrics
    cells, scores = [], []
    for (model, size), values in perplexities.items():
        for seed, perplexity in enumerate(values):
            labels = {"model": model, "n_topics": str(size), "seed": seed}
            cells.append(labels | {"state": "done" if perplexity else "missing"})
            for metric, value in (
                metrics | {"perplexity": perplexity} if perplexity else {}
            ).items():
                scores.append(labels | {"metric": metric, "value": value})
    frame = pd.DataFrame(scores).assign(split="held_out", reason=None)
    return Results({"scores": frame}, pd.DataFrame(cells), ["model", "n_topics"])


def test_each_model_gets_recommendation_from_mean_over_seeds():
    table, sentences = build_quality_table(
        build_results(
            {
                ("a", 5): [800, 800],
                ("a", 10): [620, 500],
                ("a", 20): [600, 600],
                ("b", 5): [800, 800],
                ("b", 10): [700, 700],
                ("b", 20): [None, None],
            }
        )
    )
    assert sentences == [
        "model=a: 10 topics are recommended.",
        "model=b: 10 topics are recommended. 10 is the largest size that was tried: also try 20.",
    ]
    assert table.text.recommended.tolist() == ["", "yes", "", "", "yes", ""]
    assert table.text.score.iloc[[0, -1]].tolist() == ["0.201", DASH]  # 0.9 log(1000 / 800)


def test_results_without_selection_scores_get_no_recommendation():
    table, sentences = build_quality_table(build_results({("a", 5): [800], ("a", 10): [700]}, {}))
    assert not sentences
    assert table.text.perplexity.tolist() == ["800", "700"]
