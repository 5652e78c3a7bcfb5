"""Directories that commit 2377510 wrote. make_released_directories.py made the fixtures."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import mtm
from mtm.harness.status import Status, read_status
from mtm.layout import OutputLayout

RELEASED = Path(__file__).with_name("released")


def copy_directory(name, tmp_path):
    return shutil.copytree(RELEASED / name / "input", tmp_path / name)


def assert_same_tables_as_release(directory):
    expected_directory = RELEASED / directory.name / "expected"
    expected_files, actual_files = (
        sorted(file.relative_to(root) for file in root.rglob("*.csv"))
        for root in (expected_directory, directory)
    )
    new_tables = ["prevalence", "differences", "wording"] if directory.name == "study" else []
    assert set(actual_files) == {*expected_files, *(Path(f"tables/{n}.csv") for n in new_tables)}
    assert len(expected_files) > 5
    for file in expected_files:
        actual, expected = pd.read_csv(directory / file), pd.read_csv(expected_directory / file)
        if file.name == "results.csv":  # it has gained the fixed settings
            actual = actual[[column for column in actual if column in expected]]
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-12, obj=str(file))


def test_released_sweep_gathers(run_in_process, tmp_path):
    directory = copy_directory("sweep", tmp_path)
    error = run_in_process("gather", directory)
    assert error.count("ValueError('no data')") == 3
    assert error.count("It was interrupted or killed") == 1
    assert_same_tables_as_release(directory)
    assert (directory / "run.json").read_bytes() == (RELEASED / "sweep/input/run.json").read_bytes()


def test_released_study_gathers(run_in_process, tmp_path):
    directory = copy_directory("study", tmp_path)
    shared_table = directory / ".work/data/0123456789abcdef.pickle"
    shared_table.parent.mkdir(parents=True)
    shared_table.touch()
    assert not run_in_process("gather", directory)
    assert_same_tables_as_release(directory)
    assert mtm.load(directory / "model.mtm").topic_names_ == ["", "Second"]
    assert "We analysed 120 documents" in (directory / "report.html").read_text("utf-8")
    assert not shared_table.exists()


def test_released_study_is_not_refitted(run_in_process, study_arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = copy_directory("study", tmp_path)
    assert "other versions" in run_in_process(*study_arguments, f"output_dir={directory}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It has not run.", Status.PENDING),
        ("It was stopped or killed, or is still running.", Status.RUNNING),
        ("KeyError: 'x'\n\nTraceback", Status.FAILED),
    ],
)
def test_released_status_sentences_are_read(tmp_path, text, expected):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/cell.txt").write_text(text)
    assert read_status(OutputLayout(tmp_path), "cell").status is expected


def test_newer_plan_is_rejected(run_in_process, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"version": 99}))
    assert "Upgrade mtm" in run_in_process("gather", tmp_path)
