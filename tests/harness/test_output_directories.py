"""Which runs may use an output directory, and how its path is read."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import mtm

pytestmark = pytest.mark.slow

PLANTED = ["experiment=planted", "model=fast_mtm", "seed=0", "n_topics=2", "data.wording=2"]
PLANTED += ["data.n_train=50", "data.n_validation=10", "data.n_test=10"]
LIMITED_MODEL = """
import mtm

class LimitedModel(mtm.FastMTM):
    def fit(self, X):
        if self.n_topics > 3:
            raise mtm.InputError("Use fewer topics.")
        return super().fit(X)
"""


@pytest.fixture(autouse=True)
def change_to_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_files(directory):
    return {file: file.read_bytes() for file in Path(directory).rglob("*") if file.is_file()}


@pytest.mark.parametrize("sweeper", ["resuming", "basic"])
def test_study_is_repeated_or_extended_but_not_replaced(run_in_process, study_arguments, sweeper):
    arguments = [*study_arguments, f"hydra/sweeper={sweeper}"]
    assert not run_in_process(*arguments)
    cells, documents = read_files("out/cells"), Path("out/documents.csv").read_bytes()
    assert "other data" in run_in_process(*arguments, "data.path=second.csv")
    assert not run_in_process(*arguments, "seed=0,1")
    assert cells.items() < read_files("out/cells").items()
    assert Path("out/documents.csv").read_bytes() == documents
    assert "stability" in pd.read_csv("out/topics.csv")


def test_study_rejects_other_settings_and_its_own_input(run_in_process, study_arguments):
    assert not run_in_process(*study_arguments)
    before = read_files("out")
    for arguments, message in [
        (["data.path=second.csv"], "other data"),
        (["seed=1"], "other settings"),
        (["seed=1,0"], "other settings"),
        (["data.path=out/documents.csv", "data.text=main_topic_name"], "this run's input"),
    ]:
        assert message in run_in_process(*study_arguments, *arguments)
    assert "other settings" in run_in_process(*PLANTED, "output_dir=out")
    assert read_files("out") == before


def test_user_files_are_not_overwritten(run_in_process, study_arguments):
    Path("out").mkdir()
    for name, arguments in [("wording.csv", study_arguments), ("results.csv", PLANTED)]:
        Path("out", name).write_text("mine")
        assert f"holds {name}" in run_in_process(*arguments, "output_dir=out")
        assert read_files("out") == {Path("out", name): b"mine"}
        Path("out", name).unlink()


@pytest.mark.usefixtures("pop_fitted_seeds")
def test_concurrent_study_of_another_file_is_rejected(
    run_in_process, start_mtm, wait_for_file, study_arguments
):
    Path("block").touch()
    process = start_mtm(*study_arguments, "model._target_=faulty.FaultyModel")
    wait_for_file("fits", process)
    assert "other data" in run_in_process(*study_arguments, "data.path=second.csv")
    corpus = mtm.Corpus.from_file("second.csv")
    with pytest.raises(mtm.InputError, match="holds a sweep"):
        mtm.write_report(mtm.FastMTM(2).fit(corpus), corpus, "out", figure_formats=[])
    Path("block").unlink()
    assert process.wait() == 0
    assert len(pd.read_csv("out/documents.csv")) == 40


def test_failed_cells_do_not_block_directory(run_in_process, study_arguments, monkeypatch):
    Path("limited.py").write_text(LIMITED_MODEL)
    monkeypatch.delitem(sys.modules, "limited", raising=False)
    arguments = [*study_arguments, "model._target_=limited.LimitedModel"]
    assert "Use fewer topics" in run_in_process(*arguments, "n_topics=9")
    assert "Use fewer topics" in run_in_process(*arguments, "data.path=second.csv", "n_topics=2,8")
    assert not run_in_process(*arguments, "data.path=second.csv", "n_topics=2,3")
    assert len(pd.read_csv("out/fits/n_topics=3/topics.csv")) == 3
    assert not list(Path("out/logs").iterdir())


@pytest.fixture
def home(tmp_path, monkeypatch):
    directory = tmp_path / "home, é"
    directory.mkdir()
    monkeypatch.setenv("HOME", str(directory))
    yield directory
    assert not list(tmp_path.rglob("~*"))


def test_tilde_is_home_in_study_paths(run_in_process, study_arguments, home):
    shutil.move("first.csv", home)
    arguments = ["experiment=own", "data.path=~/first.csv", "figure_formats=[]"]
    assert not run_in_process(*arguments, "n_topics=2", "output_dir=~/results")
    saved_model = ["model=saved", "model.path=~/results/model.mtm", "output_dir='~/labels'"]
    assert not run_in_process(*arguments, *saved_model)
    (home / "labels/report.html").unlink()
    assert not run_in_process("gather", "~/labels")
    assert (home / "labels/report.html").exists()


def test_tilde_is_home_in_sweep_paths(run_in_process, home):
    (home / "configs/experiment").mkdir(parents=True)
    experiment = "# @package _global_\ndefaults: [planted, _self_]\noutput_dir: ~/from_yaml"
    (home / "configs/experiment/mine.yaml").write_text(experiment)
    assert not run_in_process(*PLANTED, "output_dir=~/results")
    assert not run_in_process("--config-dir=~/configs", "experiment=mine", *PLANTED[1:])
    assert (home / "results/results.csv").exists()
    assert (home / "from_yaml/results.csv").exists()
