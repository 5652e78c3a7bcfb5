"""A directory that someone sent runs no code, and reaches no file outside itself."""

import json
import pickle
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest

from mtm.harness.plan import Plan
from mtm.layout import OutputLayout

RELEASED = Path(__file__).with_name("released")
MARKER = "code_was_run"
CREATE_MARKER = {"_target_": "os.mkdir", "path": MARKER}
CHECKPOINT_MODEL = """
import pickle
import mtm

class CheckpointModel(mtm.FastMTM):
    def fit(self, X, checkpoint=None):
        if checkpoint is not None and checkpoint.exists():
            pickle.loads(checkpoint.read_bytes())
        elif checkpoint is not None:
            checkpoint.write_bytes(pickle.dumps(None))
            raise RuntimeError("stopped after a checkpoint")
        return super().fit(X)
"""


class MarkerPickle:
    def __reduce__(self):
        return Path.mkdir, (Path(MARKER),)


@pytest.fixture(autouse=True)
def assert_no_code_ran(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("marker_module.py").write_text(f"import os\nos.mkdir({MARKER!r})\nReport = None")
    yield
    assert not (tmp_path / MARKER).exists()


def copy_directory(name):
    return shutil.copytree(RELEASED / name / "input", Path("received"))


def edit_json(file, edit):
    content = json.loads(file.read_text("utf-8"))
    edit(content)
    file.write_text(json.dumps(content), "utf-8")


def update_checksums(cell):
    files = [file for file in cell.iterdir() if file.name != "provenance.json"]
    checksums = {file.name: zlib.crc32(file.read_bytes()) for file in files}
    edit_json(cell / "provenance.json", lambda content: content.update(files=checksums))


@pytest.mark.parametrize("target", ["os.makedirs", "marker_module.Report"])
def test_gather_rejects_unknown_report(run_in_process, target):
    directory = copy_directory("study")
    edit_json(
        directory / "run.json", lambda plan: plan["config"].update(report={"_target_": target})
    )
    assert "runs no code that a directory names" in run_in_process("gather", directory)


def test_gather_treats_targets_and_interpolations_as_data(run_in_process, monkeypatch):
    monkeypatch.setenv("PRIVATE", "private-value")
    directory = copy_directory("study")

    def edit_plan(plan):
        plan["config"]["logger"] = CREATE_MARKER
        plan["config"]["report"]["topic_names"] = ["${oc.env:PRIVATE}", CREATE_MARKER]
        for cell in plan["cells"].values():
            cell["data"] = cell["model"] = {"_target_": "marker_module.Report"}

    edit_json(directory / "run.json", edit_plan)
    assert not run_in_process("gather", directory)
    assert "${oc.env:PRIVATE}" in (directory / "topics.csv").read_text("utf-8")


def test_gather_does_not_resolve_cell_configs(run_in_process, monkeypatch):
    monkeypatch.setenv("PRIVATE", "private-value")
    directory = copy_directory("sweep")
    for cell in directory.glob("cells/*"):
        (cell / "config.yaml").write_text("model: ${oc.env:PRIVATE}")
        update_checksums(cell)
    run_in_process("gather", directory)
    page = (directory / "report.html").read_text("utf-8")
    assert "${oc.env:PRIVATE}" in page
    assert "private-value" not in page


def test_gather_does_not_unpickle_arrays(run_in_process):
    (cell,) = copy_directory("study").glob("cells/*")
    np.savez(cell / "topics.npz", topic_word=np.array([MarkerPickle()]), words=["word"])
    update_checksums(cell)
    assert "topics.npz is damaged" in run_in_process("gather", "received")


@pytest.mark.parametrize("name", ["../../outside", "/outside", "*"])
@pytest.mark.parametrize("kind", ["cell", "table"])
def test_gather_rejects_names_that_escape(run_in_process, kind, name):
    directory = copy_directory("sweep")

    def edit_plan(plan):
        entries = plan["cells"] if kind == "cell" else plan["config"]["tables"]
        entries[name] = next(iter(entries.values()))

    edit_json(directory / "run.json", edit_plan)
    assert "expected a plain file name" in run_in_process("gather", directory)


def test_checksummed_file_outside_cell_is_not_read(run_in_process):
    (cell,) = copy_directory("study").glob("cells/*")
    Path("outside").write_bytes(b"")
    edit_json(cell / "provenance.json", lambda each: each["files"].update({"../../../outside": 0}))
    assert "missing or damaged" in run_in_process("gather", "received")


@pytest.mark.parametrize("link", ["tables", "fits", ".work", "logs", "cells/any/model.mtm"])
def test_links_out_of_directory_are_rejected(run_in_process, study_arguments, tmp_path, link):
    directory = copy_directory("study")
    Path("outside").mkdir()
    shutil.rmtree(directory / link, ignore_errors=True)
    (directory / link).parent.mkdir(exist_ok=True)
    (directory / link).symlink_to(tmp_path / "outside")
    assert "outside the output directory" in run_in_process("gather", directory)
    assert "outside the output directory" in run_in_process(*study_arguments, "output_dir=received")
    assert not list(Path("outside").iterdir())


@pytest.mark.slow
def test_sweep_does_not_load_planted_checkpoint_or_data(run_mtm, study_arguments, tmp_path):
    Path("checkpointing.py").write_text(CHECKPOINT_MODEL)
    arguments = [*study_arguments, "model._target_=checkpointing.CheckpointModel"]
    sender = {"cwd": tmp_path, "MTM_CACHE": str(tmp_path / "sender_cache")}
    assert "stopped after a checkpoint" in run_mtm(*arguments, **sender).stderr
    (checkpoint,) = Path("out/.work/checkpoints").rglob("fit.0")
    planted_data = [Path("out/.work/data/0.pickle"), Path("out/.work/sweeps/0/data-0.pickle")]
    for file in [checkpoint, *planted_data]:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(pickle.dumps(MarkerPickle()))
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=1"]
    assert "stopped after a checkpoint" in run_mtm(*arguments, *launcher, cwd=tmp_path).stderr
    assert not any(file.exists() for file in planted_data)


def test_cells_of_an_earlier_multirun_stay_untrusted_until_they_are_planned_again(tmp_path):
    def add_job(multirun_id, name, earlier):
        plan = Plan(OutputLayout(tmp_path), {}, {name: None}, multirun_id=multirun_id)
        plan.add_cells(earlier)
        return plan

    stored = Plan(OutputLayout(tmp_path), {}, dict.fromkeys("ab"), multirun_id="earlier")
    plan = add_job("now", "c", stored)
    assert plan.inherited_cells == ["a", "b"]
    assert add_job("now", "a", plan).inherited_cells == ["b"]
