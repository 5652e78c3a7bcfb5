"""Smoke tests of the benchmarks of models and analyses, with --tiny. No duration is asserted."""

import ast
import os
import re
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow

requires_peers = pytest.mark.skipif(
    not (find_spec("tomotopy") and find_spec("topica")),
    reason="needs tomotopy and topica: install the extra `benchmark`",
)
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads memory from /proc")
TINY_VOCABULARY_SIZE = 100  # also the perplexity of a uniform distribution


def parse_numbers(output, label):
    """Return the numbers that follow `label` on the only line of `output` that contains it."""
    (line,) = [line for line in output.splitlines() if label in line]
    numbers = re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", line.partition(label)[2])
    return [float(number) for number in numbers]


@requires_peers
def test_benchmark_scores_every_model(run_script, tmp_path):
    output = run_script("benchmark", "--tiny", "--seeds", 2)
    results = pd.read_csv(tmp_path / "outputs/benchmark/results.csv")
    repeated = ["FastMTM", "one chain", "tomotopy", "tomotopy, adapted", "tomotopy + shift"]
    single = ["gensim", "scikit-learn", "topica STM", "topica SAGE", "MTM"]
    expected_fit_counts = dict.fromkeys(repeated, 2) | dict.fromkeys(single, 1)
    assert results.model.value_counts().to_dict() == expected_fit_counts
    assert results.perplexity.between(1, TINY_VOCABULARY_SIZE).all()
    assert results.npmi.between(-1, 1).all()
    perplexity = results.groupby("model").perplexity.mean()
    assert perplexity["tomotopy + shift"] < perplexity["tomotopy"]  # the styles are planted
    ratio = perplexity["FastMTM"] / perplexity["tomotopy"]
    assert parse_numbers(output, "FastMTM")[-1] == pytest.approx(ratio, abs=1e-3)
    image = (tmp_path / "outputs/benchmark/perplexity_against_time.png").read_bytes()
    assert image.startswith(b"\x89PNG")


@requires_peers
@pytest.mark.parametrize("name", ["fit_tomotopy", "fit_topica_sage", "fit_topica_stm"])
def test_peer_topics_use_corpus_column_order(import_script, name):
    train = import_script("corpora").build_tiny_splits().train
    fit = getattr(import_script("peers"), name)(train, n_topics=2, epochs=3, seed=0)
    for environment in fit.environments or [None]:
        documents = train if environment is None else train[train.frame.environment == environment]
        word_probabilities = fit.topic_word(environment).mean(axis=0)
        assert np.corrcoef(word_probabilities, documents.counts.sum(axis=0))[0, 1] > 0.9


@requires_peers
def test_sage_benchmark_scores_classifiers_and_topic_models(run_script):
    output = run_script("benchmark_sage", "--tiny")
    accuracies = re.findall(r"(?:SAGE|naive Bayes) +([\d.]+)", output)
    assert len(accuracies) == 4  # two classifiers at two sizes
    assert min(map(float, accuracies)) > 0.7
    _, perplexity, topica_perplexity = output.splitlines()[-1].rsplit(maxsplit=2)
    assert 1 < float(perplexity) < TINY_VOCABULARY_SIZE
    assert 1 < float(topica_perplexity) < TINY_VOCABULARY_SIZE


def test_recovery_benchmark_recovers_planted_topics(run_script):
    lines = run_script("benchmark_recovery", "--tiny").splitlines()
    balanced, imbalanced = (ast.literal_eval(line.partition(": ")[2]) for line in lines)
    assert set(imbalanced) - set(balanced) == {"prevalence_slope"}
    assert float(balanced["accuracy"].split()[0]) > 0.7  # chance is 1/3


def test_analysis_benchmark_separates_true_from_shuffled_labels(run_script):
    output = run_script("benchmark_analysis", "planted", "shuffled", "--tiny", "--runs", 1)
    words_found, precision, *_, effect, _ = parse_numbers(output, "tiny")
    assert words_found > 0.1
    assert precision > 0.5
    assert effect == pytest.approx(0.2, abs=0.1)
    assert parse_numbers(output, "true, clustered")[1] > 0  # the number of significant words
    assert parse_numbers(output, "20 random groups")[1] == 0


def test_topic_count_benchmark_counts_planted_sizes(run_script):
    output = run_script("benchmark_topic_count", "planted", "--tiny", "--runs", 1)
    assert parse_numbers(output, "recommended:") == [1, 1]


def test_correlations_benchmark_recovers_planted_correlations(run_script):
    output = run_script("benchmark_correlations", "--tiny", "--runs", 1)
    *_, true, plain, estimate, _, _, _ = parse_numbers(output, "logistic normal")
    assert abs(estimate - true) < abs(plain - true)


def test_units_benchmark_marks_no_word_for_copies(run_script):
    output = run_script("benchmark_analysis", "units", "--tiny", "--runs", 1)
    assert parse_numbers(output, "retweet")[1] == 0
    assert parse_numbers(output, "sparse coverage")[0] > 0.8


def test_effects_benchmark_measures_false_and_planted_effects(run_script):
    output = run_script("benchmark_analysis", "effects", "--tiny", "--runs", 1)
    assert parse_numbers(output, "clicks, clustered")[0] <= 0.2  # draws with a false effect
    assert parse_numbers(output, "600 of 7 words")[0] == pytest.approx(1, abs=0.3)


def test_regression_benchmark_recovers_planted_coefficients(run_script):
    output = run_script("benchmark_analysis", "regression", "--tiny", "--runs", 1)
    assert parse_numbers(output, "party:x: estimated over true") == pytest.approx([1, 1], abs=0.3)


@requires_linux
def test_scaling_benchmark_reports_epochs_and_memory(run_script):
    output = run_script("benchmark_scaling", "--tiny")
    pattern = r"(\w+), \{'n_documents': 200, .*\}: [\d.]+ s, (\d+) epochs, \d+ MB more"
    epochs = dict(re.findall(pattern, output))
    assert list(epochs) == ["FastMTM", "MTM"]
    assert epochs["MTM"] == "3"


def test_call_in_new_process_starts_a_child(import_script):
    assert import_script("measurement").call_in_new_process(os.getppid) == os.getpid()


@requires_peers
@requires_linux
def test_million_benchmark_runs_both_fits_and_the_command(run_script):
    output = run_script("benchmark_million", "--tiny")
    for model in ("FastMTM", "tomotopy"):
        _, perplexity, _ = parse_numbers(output, f"{model}:")
        assert 1 < perplexity < TINY_VOCABULARY_SIZE
    assert parse_numbers(output, "From the file to the report:")[1] > 0  # peak GB


@requires_peers
@pytest.mark.filterwarnings("ignore:The training result may differ")  # from tomotopy
def test_features_benchmark_times_every_feature(run_script):
    output = run_script("benchmark_features", "--tiny")
    for feature in ("FastMTM.fit", "prevalence", "save", "load"):
        assert len(parse_numbers(output, feature)) == 2  # its time and its peer's
    for feature in ("wording", "SAGEClassifier.predict", "Scholar.transform"):
        assert len(parse_numbers(output, feature)) == 1


@pytest.mark.skipif("MTM_MIRROR" not in os.environ, reason="needs a download: set MTM_MIRROR")
def test_blog_corpus_has_documented_size(import_script):
    splits = import_script("corpora").CORPORA["blogs"]()
    assert splits.train.counts.shape == (3080, 2538)  # as in docs/performance.md


def test_word_benchmark_times_each_option(run_script):
    lines = run_script("benchmark_words", "--tiny").splitlines()
    assert [line.split()[0] for line in lines[1:5]] == ["default:", "stem:", "phrases:", "both:"]
    assert "phrases: united_states" in lines[5]


def test_reading_benchmark_compares_both_formats(run_script):
    lines = run_script("benchmark_reading", "--tiny").splitlines()
    assert [line.partition(":")[0] for line in lines] == [
        "50 paragraphs, csv",
        "50 paragraphs, parquet",
    ]


@requires_peers
def test_stability_benchmark_finds_planted_topics_under_every_seed(run_script):
    lines = run_script("benchmark_stability", "--tiny", "--seeds", "2").splitlines()
    (scores,) = (line.split() for line in lines if line.startswith("FastMTM"))
    assert float(scores[-3]) > 0.9  # the overlap
    assert any(line.startswith("words") for line in lines)


def test_steering_benchmark_recovers_more_rare_topics_with_seeds(run_script):
    output = run_script("benchmark_steering", "--tiny")
    precision = dict(re.findall(r"^(\w*seeded) +[\d.]+ +([\d.]+)", output, re.MULTILINE))
    assert float(precision["seeded"]) > float(precision["unseeded"]) + 0.2
    assert 1 / 3 <= parse_numbers(output, "planted, n_chains=auto")[0] < 0.5  # of three topics
