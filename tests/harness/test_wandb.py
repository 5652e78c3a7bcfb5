"""W&B, read back from the files of real offline runs."""

import json
import os
import re
import runpy
import shlex
import shutil
import socket
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from mtm.harness.tracking import WandB
from mtm.layout import OutputLayout

SCRIPT = Path(__file__).parents[2] / "scripts" / "dashboard.py"
BLOCK_SIZE, HEADER_SIZE, FINAL_FRAGMENT_TYPES = 32768, 7, (1, 4)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning:wandb.*")]


@dataclass
class Run:
    directory: Path
    records: list

    def list_records(self, kind):
        return [getattr(each, kind) for each in self.records if each.HasField(kind)]

    @property
    def metadata(self):
        return self.list_records("run")[0]

    @property
    def config(self):
        updates = [self.metadata.config, *self.list_records("config")]
        config = decode_items(item for each in updates for item in each.update)
        return {key: value for key, value in config.items() if not key.startswith("_wandb")}

    @property
    def history(self):
        return [decode_items(each.item) for each in self.list_records("history")]

    @property
    def scores(self):
        items = self.history[-1].items()
        return {name: value for name, value in items if not re.match(r"_|top_words\b|epoch$", name)}

    def get_file(self, name):
        return self.directory / "files" / self.history[-1][f"{name}.path"]

    def read_table(self, name):
        return pd.DataFrame(**json.loads(self.get_file(name).read_text("utf-8")))


def decode_items(items):
    return {each.key or ".".join(each.nested_key): json.loads(each.value_json) for each in items}


def read_records(file):
    """The file is a LevelDB log: records are split into fragments, which never span two blocks."""
    content, offset, message = file.read_bytes(), HEADER_SIZE, b""
    while offset < len(content):
        if (remaining := BLOCK_SIZE - offset % BLOCK_SIZE) < HEADER_SIZE:
            offset += remaining
        _, length, kind = struct.unpack_from("<IHB", content, offset)
        message += content[offset + HEADER_SIZE : offset + HEADER_SIZE + length]
        offset += HEADER_SIZE + length
        if kind in FINAL_FRAGMENT_TYPES:
            yield Record.FromString(message)
            message = b""


def read_runs(output_dir, job_type):
    files = output_dir.glob("wandb/offline-run-*/run-*.wandb")
    runs = [Run(file.parent, list(read_records(file))) for file in files]
    return [run for run in runs if run.metadata.job_type == job_type]


def send_sweep(output_dir, **options):
    logger = WandB(**{"project": "mtm"} | options)
    for cell in (output_dir / "cells").iterdir():
        logger.log_cell(OutputLayout(output_dir), cell.name)
    logger.log_sweep(OutputLayout(output_dir))
    assert not WandB.has_failed


def simulate_rerun(cell):
    file = cell / "provenance.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"code_digest": "edited"}))


@pytest.fixture(scope="module", autouse=True)
def closed_port(tmp_path_factory):
    """W&B's server is a port that refuses connections, and its files are temporary."""
    home = tmp_path_factory.mktemp("wandb")
    with socket.socket() as port, pytest.MonkeyPatch.context() as patch:
        port.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        patch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{port.getsockname()[1]}")
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
            patch.setenv(name, str(home))
        patch.setenv("NETRC", str(home / "netrc"))
        yield


@pytest.fixture(autouse=True)
def stop_wandb_service():
    """Later commands would otherwise inherit this process's W&B service, and share its runs."""
    yield
    wandb.teardown()


@pytest.fixture(scope="module")
def sweep(run_mtm, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep") / "tweets"
    process = run_mtm(
        *("experiment=ood_tweets", "model=vtm,lda", "seed=0,1", "n_topics=5", "epochs=3"),
        *("data.n_train=150", "evaluators.adaptation.sizes=[0]", "+tables.perplexity.chart=dots"),
        *("logger=wandb", f"output_dir={directory}"),
    )
    assert process.returncode == 0, process.stderr
    return directory


@pytest.fixture
def moved_sweep(sweep, tmp_path):
    return shutil.copytree(sweep, tmp_path / "moved", symlinks=True)


@pytest.fixture
def minimal_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(WandB, "has_failed", False)
    cell = tmp_path / "cells" / "lda-seed0"
    cell.mkdir(parents=True)
    (cell / "config.yaml").write_text("{model_name: lda, model: {n_topics: 1}, input_keys: []}")
    (cell / "provenance.json").write_text("{}")
    score = {"metric": "npmi", "split": "train", "gamma": "none", "value": 0.5, "reason": None}
    pd.DataFrame([score]).to_parquet(cell / "scores.parquet")
    pd.DataFrame({"word": ["tax"]}).to_parquet(cell / "top_words.parquet")
    return OutputLayout(tmp_path)


@pytest.fixture(scope="module")
def interviews(tmp_path_factory):
    file = tmp_path_factory.mktemp("own") / "confidential.csv"
    words = [f"{a}{b}ing" for a in ("bak", "cod", "fil", "hop") for b in "lmnrst"]
    texts = [" ".join(each) for each in np.random.default_rng(0).choice(words, (60, 12))]
    ids = [f"respondent{number}" for number in range(60)]
    pd.DataFrame({"text": texts, "id": ids, "side": ["a", "b"] * 30}).to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def run_own(run_mtm, interviews):
    def run(*arguments, **variables):
        study = ("experiment=own", f"data.path={interviews}", "data.id=id", "data.environment=side")
        process = run_mtm(*study, "n_topics=3", "epochs=3", *arguments, **variables)
        assert process.returncode == 0, process.stderr
        return process

    return run


def test_each_cell_is_one_run_with_config_and_scores(sweep):
    results, runs = pd.read_csv(sweep / "results.csv"), read_runs(sweep, "cell")
    assert sorted(run.metadata.display_name for run in runs) == sorted(set(results.cell))
    assert len(runs) == 4
    assert len({run.metadata.run_group for run in runs + read_runs(sweep, "summary")}) == 1
    for run in runs:
        rows = results[results.cell == run.metadata.display_name]
        expected = {"model": rows.model.iloc[0], "seed": rows.seed.iloc[0], "n_topics": 5}
        expected |= {"data.n_train": 150, "model.epochs": 3, "data.seen.spoken.delivery": "spoken"}
        assert expected.items() <= run.config.items()
        provenance = sweep / "cells" / run.metadata.display_name / "provenance.json"
        assert run.config["device"] == json.loads(provenance.read_text())["device"]
        assert not any(isinstance(value, dict | list) for value in run.config.values())
        final = run.history[-1]
        assert sorted(run.scores.values()) == pytest.approx(sorted(rows.value))
        tweets = rows.query("metric == 'perplexity' and split == 'tweets' and gamma == 'none'")
        assert final["perplexity_tweets"] == pytest.approx(tweets.value.item())


def test_run_has_curve_and_top_words(sweep):
    run = next(run for run in read_runs(sweep, "cell") if run.config["model"] == "vtm")
    cell = sweep / "cells" / run.metadata.display_name
    curve, points = pd.read_parquet(cell / "curve.parquet"), pd.DataFrame(run.history[:-1])
    assert len(points) == 3
    assert points.epoch.tolist() == curve.epoch.tolist()
    assert points["curve_elbo"].tolist() == pytest.approx(curve.elbo.tolist())
    words = pd.read_parquet(cell / "top_words.parquet")
    pd.testing.assert_frame_equal(run.read_table("top_words"), words, check_dtype=False)


def test_summary_run_has_tables_and_figures(sweep):
    (run,) = read_runs(sweep, "summary")
    for name in ("results", "tables/perplexity", "tables/top_words"):
        expected = pd.read_csv(sweep / f"{name}.csv")
        pd.testing.assert_frame_equal(
            run.read_table(name.replace("/", "_")), expected, check_dtype=False
        )
    figure = sweep / "figures" / "perplexity.png"
    assert run.get_file("figures_perplexity").read_bytes() == figure.read_bytes()


def test_logged_names_follow_documented_pattern(sweep):
    runs = read_runs(sweep, "cell") + read_runs(sweep, "summary")
    items = [item for run in runs for each in run.list_records("history") for item in each.item]
    names = {item.key or item.nested_key[0] for item in items}
    assert {"perplexity_tweets", "curve_elbo", "tables_perplexity"} <= names
    assert all(re.fullmatch("[_a-zA-Z][_a-zA-Z0-9]*", name) for name in names)


def test_offline_sweep_prints_command_that_finds_its_runs(sweep, tmp_path, capsys):
    directory = shutil.copytree(sweep, tmp_path / "Ann's [red] $sweep", symlinks=True)
    send_sweep(directory)
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert command == ["wandb", "sync", str(directory / "wandb")]
    dry_run = [sys.executable, "-m", *command, "--dry-run"]
    listing = subprocess.check_output(dry_run, stderr=subprocess.STDOUT, text=True)
    assert "Would sync 5 run(s)" in listing


def test_only_missing_runs_are_sent(moved_sweep):
    def count_runs():
        return len(read_runs(moved_sweep, "cell")), len(read_runs(moved_sweep, "summary"))

    send_sweep(moved_sweep)
    assert count_runs() == (4, 1)
    simulate_rerun(next((moved_sweep / "cells").iterdir()))
    send_sweep(moved_sweep)
    assert count_runs() == (5, 1)
    (moved_sweep / "tables" / "data.csv").unlink()
    send_sweep(moved_sweep)
    assert count_runs() == (5, 2)
    send_sweep(moved_sweep, project="another")
    assert count_runs() == (9, 3)


def test_cells_survive_outage_and_are_sent_later_without_documents(run_own, interviews, tmp_path):
    online = {"WANDB_MODE": "online", "WANDB_API_KEY": "0" * 40}
    directory = tmp_path / interviews.stem  # as it is named by default
    arguments = ("seed=0,1", "logger=wandb", f"output_dir={directory}")
    process = run_own(*arguments, "logger.timeout=1", **online)
    assert (process.stdout + process.stderr).count("W&B failed") == 1
    assert len(list(directory.glob("wandb/run-*"))) == 1  # no second attempt
    assert pd.read_csv(directory / "results.csv").cell.nunique() == 2

    process = run_own(*arguments, "logger.mode=offline", **online)
    assert "W&B failed" not in process.stdout + process.stderr
    cells, summaries = read_runs(directory, "cell"), read_runs(directory, "summary")
    assert (len(cells), len(summaries)) == (2, 1)
    assert cells[0].read_table("top_words").topic.tolist() == [0, 1, 2]
    sent = b""
    for run in cells + summaries:
        sent += b"".join(record.SerializeToString() for record in run.records)
        sent += b"".join(each.read_bytes() for each in run.directory.glob("files/**/*.*"))
    documents = pd.read_csv(interviews)
    for secret in [interviews.stem, str(interviews.parent), *documents.text, *documents.id]:
        assert secret.encode() not in sent


def test_wandb_is_not_imported_by_default(run_own, tmp_path):
    process = run_own(f"output_dir={tmp_path}", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "pandas" in imported
    assert "wandb" not in imported
    assert not (tmp_path / "wandb").exists()


def test_missing_login_gives_one_warning(moved_sweep, capsys, monkeypatch):
    monkeypatch.setattr(WandB, "has_failed", False)  # restores it after the test
    for cell in (moved_sweep / "cells").iterdir():
        WandB(project="mtm", mode="online").log_cell(OutputLayout(moved_sweep), cell.name)
    assert "".join(capsys.readouterr()).count("wandb login") == 1


def test_open_user_run_is_not_modified(minimal_layout, tmp_path):
    with wandb.init(dir=tmp_path) as user_run:
        WandB(project="mtm").log_cell(minimal_layout, "lda-seed0")
        assert wandb.run is user_run
        assert "model" not in user_run.config
    (run,) = read_runs(tmp_path, "cell")
    assert run.history[-1]["npmi_train"] == 0.5
    assert run.read_table("top_words").word.tolist() == ["tax"]


def test_logger_mode_overrides_environment_variable(minimal_layout, monkeypatch):
    opened = []
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    monkeypatch.setattr(wandb, "init", lambda **options: opened.append(options["mode"]))
    WandB(project="mtm", mode="online").log_cell(minimal_layout, "lda-seed0")
    assert opened == ["online"]


def test_dashboard_shows_current_runs_and_all_metrics(moved_sweep):
    build_dashboard = runpy.run_path(str(SCRIPT))["build_dashboard"]
    stale = read_runs(moved_sweep, "cell")[0].metadata
    simulate_rerun(moved_sweep / "cells" / stale.display_name)
    send_sweep(moved_sweep)
    workspace = build_dashboard(OutputLayout(moved_sweep), "team", "mtm")
    panels = {section.name: section.panels for section in workspace.sections}
    bars = {
        name for each in panels.values() for bar in each for name in getattr(bar, "metrics", [])
    }
    assert bars == {name for run in read_runs(moved_sweep, "cell") for name in run.scores}
    assert "perplexity_tweets" in [panel.title for panel in panels["perplexity"]]
    assert [panel.y for panel in panels["Training"]] == [["curve_elbo"]]
    assert [panel.media_keys for panel in panels["Figures"]] == [["figures_perplexity"]]
    (summary,) = read_runs(moved_sweep, "summary")
    assert all(summary.get_file(panel.table_name).exists() for panel in panels["Tables"])
    run_set = workspace._to_model().spec.section.run_sets[0]  # as it would be saved
    filters = [(each["op"], each["value"]) for each in run_set.filters["filters"]]
    assert filters == [("=", stale.run_group), ("NIN", [stale.run_id])]
    assert [key.name for key in run_set.grouping] == ["model.value"]


def test_gather_sends_nothing(moved_sweep, run_in_process):
    shutil.rmtree(moved_sweep / "wandb")
    assert "WandB" in (moved_sweep / "run.json").read_text()
    assert not run_in_process("gather", moved_sweep)
    assert not (moved_sweep / "wandb").exists()
