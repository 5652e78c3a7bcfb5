"""The benchmarks of the command line run at a tiny size."""

import re

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

TINY_SWEEP = ["model=fast_mtm", "epochs=1", "n_topics=2", "data.n_train=60", "data.n_test=20"]
TINY_SWEEP += ["data.n_validation=20", "data.n_unseen=50", "evaluators.adaptation.sizes=[0]"]


def test_benchmark_own_times_each_size(run_script, tmp_path):
    texts = ["border visa wall asylum", "tax income budget audit"] * 20
    table = pd.DataFrame({"text": texts, "id": range(40), "date": "2020-01-01"})
    table = table.assign(party=table.id // 20, senator=table.id // 4)
    table.to_csv(tmp_path / "tweets.csv", index=False)
    output = run_script("benchmark_own", "30", "--runs", "1", "--file", tmp_path / "tweets.csv")
    assert re.fullmatch(r"30 tweets: [\d.]+ s, in at most [\d.]+ GB\n", output)


def test_benchmark_sweeps_gathers_copied_cells(run_script):
    output = run_script("benchmark_sweeps", "gathering", "--cells", "3", *TINY_SWEEP)
    assert re.fullmatch(r"Listing 3 cells: [\d.]+ s\nGathering them: [\d.]+ s\n", output)


def test_benchmark_sweeps_compares_workers(run_script):
    output = run_script("benchmark_sweeps", "workers", "seed=0", *TINY_SWEEP)
    assert re.search(r"two workers \d+ s: [\d.]+ times", output)
