"""Smoke tests of the torch models' benchmarks."""

import re

import pytest

pytestmark = pytest.mark.slow


def test_epoch_benchmark_times_both_forms(run_script):
    output = run_script("benchmark_epoch", "--tiny")
    assert "its 2 epochs" in output
    assert re.search(r"dense form: \[[\d.]+ *\].*Ratio of the medians: \d+", output, re.DOTALL)


def test_gpu_benchmark_scores_every_model(run_script):
    perplexities = re.findall(r"cpu: .* perplexity ([\d.]+)", run_script("benchmark_gpu", "--tiny"))
    assert len(perplexities) == 4
    assert perplexities[0] == perplexities[1]  # CUDA graphs have no effect on a CPU
