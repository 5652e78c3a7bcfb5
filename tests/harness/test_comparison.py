"""`mtm compare` and experiment=compare_models, on real sweeps."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from make_released_directories import SWEEP_EXPERIMENT, SWEEP_MODULE, build_table

from mtm import Corpus

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).with_name("released")
INPUT_NAME = "news, é.csv"
UNIGRAM_MODEL = """
import numpy as np

class Unigram:
    def fit(self, corpus):
        self.counts = corpus.counts.sum(axis=0)[None]

    def topic_word(self, environment=None):
        return self.counts / self.counts.sum()

    def transform(self, corpus):
        return np.ones((len(corpus), 1))
"""


@pytest.fixture(scope="module")
def directory(run_in_process, planted, tmp_path_factory):
    """Has the sweeps `first` and `second`, of one file with three unequal environments."""
    directory = tmp_path_factory.mktemp("comparison")
    (directory / "model").mkdir()
    (directory / "model/mine.yaml").write_text("_target_: unigram_model.Unigram")
    (directory / "unigram_model.py").write_text(UNIGRAM_MODEL)
    outlets = np.repeat(["AP, Inc.", "large", "small", "tiny"], [40, 220, 37, 3])
    words = ["".join(letters) for letters in itertools.product("bcdfghj", repeat=3)][:300]
    texts = Corpus.from_counts(planted.counts[:300], words, None).texts
    table = pd.DataFrame({"text": texts, "outlet": outlets})
    table.to_csv(directory / INPUT_NAME, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        run_sweep(run_in_process, "first", "model=fast_mtm,mine", "n_topics=5")
        run_sweep(run_in_process, "second", "n_topics=2")
    return directory


@pytest.fixture(autouse=True)
def change_directory(directory, monkeypatch):
    monkeypatch.chdir(directory)


def run_sweep(run_in_process, name, *settings):
    arguments = ["experiment=compare_models", f"data.path={INPUT_NAME}", "data.environment=outlet"]
    defaults = ["data.unseen='ap, inc.',", "data.language=en", "model=fast_mtm", "seed=0,1,2"]
    merged = {setting.partition("=")[0]: setting for setting in [*defaults, *settings]}
    arguments += [*merged.values(), "epochs=20", "model.n_chains=1", f"output_dir={name}"]
    assert not run_in_process("--config-dir", ".", *arguments)


def read_perplexities(directory, model, split):
    results = pd.read_csv(Path(directory, "results.csv"))
    rows = results.query("metric == 'perplexity' and gamma == 'none'")
    return rows[(rows.model == model) & (rows.split == split)].set_index("seed").value


def read_files(directory):
    return {file: file.read_bytes() for file in Path(directory).rglob("*") if file.is_file()}


def test_two_sweeps_are_compared(run_in_process, tmp_path, capsys):
    files = read_files("first")
    assert not run_in_process("compare", "first", "second", "--output", tmp_path / "out.csv")
    row = pd.read_csv(tmp_path / "out.csv").iloc[0]
    first, second = (
        read_perplexities(name, "fast_mtm", "AP, Inc.") for name in ("first", "second")
    )
    expected = 100 * (second / first - 1).mean()
    assert row.estimate == pytest.approx(expected)
    assert 0 < row.low < expected < row.high
    sentence = (
        f"FastMTM (first) is {expected:.1f}% better than FastMTM (second) on unseen AP, Inc.;"
    )
    assert sentence in capsys.readouterr().out
    assert read_files("first") == files
    assert "must name a new file" in run_in_process("compare", "first", "--output", INPUT_NAME)


def test_own_model_joins_the_comparisons_of_a_sweep(run_in_process, capsys):
    assert not run_in_process("gather", "first")
    row = pd.read_csv("first/tables/comparisons.csv").iloc[0]
    fast_mtm, mine = (read_perplexities("first", name, "AP, Inc.") for name in ("fast_mtm", "mine"))
    assert (row.other_model, row.verdict) == ("mine", "better")
    assert row.estimate == pytest.approx(100 * (mine / fast_mtm - 1).mean())
    assert row.sentence in capsys.readouterr().out


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("data.max_words=150", "different vocabularies"),
        ("data.held_out=0.4", "different test documents"),
    ],
)
def test_sweep_on_other_data_is_refused(run_in_process, tmp_path, setting, cause):
    run_sweep(run_in_process, tmp_path / "other", setting, "seed=0", "n_topics=2")
    assert cause in run_in_process("compare", "first", tmp_path / "other")


def test_released_sweep_is_compared_with_a_new_one(run_in_process, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    build_table().to_csv("texts.csv", index=False)
    Path("experiment").mkdir()
    Path("experiment/synthetic.yaml").write_text(SWEEP_EXPERIMENT)
    Path("synthetic.py").write_text(SWEEP_MODULE)
    settings = ["model=fast_mtm", "model.n_chains=1", "n_topics=1", "seed=0,1", "output_dir=new"]
    assert not run_in_process("--config-dir", ".", "experiment=synthetic", *settings)
    assert not run_in_process("compare", RELEASED / "sweep/input", "new", "--output", "out.csv")
    released = read_perplexities(RELEASED / "sweep/expected", "fast_mtm", "test")
    expected = 100 * (read_perplexities("new", "fast_mtm", "test") / released - 1).mean()
    assert pd.read_csv("out.csv").estimate[0] == pytest.approx(expected)
    assert "has no results for 4 of 6 cells" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["second"], "nothing to compare FastMTM with"),
        (["first", "./first"], "is given 2 times"),
        (["first", "absent"], "missing or damaged"),
        (["first", "--reference", "lda"], "one of fast_mtm, mine; got 'lda'"),
        (["first", RELEASED / "study/input"], "use experiment=compare_models"),
    ],
)
def test_invalid_comparison_names_its_cause(run_in_process, arguments, message):
    assert message in run_in_process("compare", *arguments)


def test_received_directory_is_only_data(run_in_process, tmp_path):
    received = shutil.copytree("second", tmp_path / "received")
    plan = json.loads((received / "run.json").read_text("utf-8"))
    target = {"_target_": "os.mkdir", "path": str(tmp_path / "code_was_run")}
    plan["config"] |= {"report": target, "logger": target}
    for cell in plan["cells"].values():
        cell["data"] = cell["model"] = target
    (received / "run.json").write_text(json.dumps(plan), "utf-8")
    assert not run_in_process("compare", "first", received)
    assert not (tmp_path / "code_was_run").exists()
    (received / "cells/link").symlink_to(tmp_path)
    assert "outside the output directory" in run_in_process("compare", "first", received)


def test_input_and_results_of_another_split_are_not_overwritten(run_in_process, tmp_path):
    shutil.copy(INPUT_NAME, tmp_path / "results.csv")
    arguments = ["experiment=compare_models", "model=fast_mtm", "data.environment=outlet"]
    error = run_in_process(
        *arguments, f"data.path={tmp_path}/results.csv", f"output_dir={tmp_path}"
    )
    assert "this run's input" in error
    assert "would be lost" in run_in_process(
        *arguments, f"data.path={INPUT_NAME}", "output_dir=first"
    )
