import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

RUN_SCRIPT = Path(__file__).parents[2] / "run.py"
FAULTY_MODEL = """
import os, signal, time
from pathlib import Path
from mtm import FastMTM
import helper

class FaultyModel(FastMTM):
    def fit(self, X):
        with open("fits", "a") as log:
            print(self.random_state, file=log)
        while Path("block").exists():
            time.sleep(0.02)
        if Path(f"raise{self.random_state}").exists():
            raise RuntimeError("injected failure")
        if Path(f"die{self.random_state}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X)
"""


@pytest.fixture
def pop_fitted_seeds(tmp_path):
    """Install faulty.FaultyModel in tmp_path. Return a function that reads and clears its log.

    The model waits while the file `block` exists, and fails if `raise<seed>` or `die<seed>` does.
    """
    (tmp_path / "faulty.py").write_text(FAULTY_MODEL)
    (tmp_path / "helper.py").write_text("SCALE = 1")

    def pop():
        log = tmp_path / "fits"
        seeds = sorted(map(int, log.read_text().split()))
        log.write_text("")
        return seeds

    return pop


@pytest.fixture
def start_mtm(tmp_path):
    """Return a function that starts the command in tmp_path. What still runs is killed later."""
    processes = []
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # ignored in background

    def start(*arguments, **options):
        options = {"stdout": subprocess.DEVNULL, "preexec_fn": restore_sigint} | options
        command = [sys.executable, RUN_SCRIPT, *arguments]
        processes.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return processes[-1]

    yield start
    (tmp_path / "block").unlink(missing_ok=True)
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def wait_for_file(tmp_path):
    """Return a function that waits until a path in tmp_path matches a pattern."""

    def wait(pattern, process):
        while not any(tmp_path.glob(pattern)):
            assert process.poll() is None, f"The command ended before it wrote {pattern}."
            time.sleep(0.002)

    return wait


@pytest.fixture(scope="session")
def read_scores():
    def read(directory):
        return pd.read_csv(directory / "results.csv").query("metric != 'fit_seconds'")

    return read


@pytest.fixture(scope="session")
def compute_reference_scores(run_mtm, read_scores, tmp_path_factory):
    """Return a function that gives the scores of an uninterrupted sweep, without a launcher."""
    scores = {}

    def compute(arguments):
        if (key := tuple(arguments)) not in scores:
            directory = tmp_path_factory.mktemp("reference")
            process = run_mtm(*arguments, f"output_dir={directory}")
            assert process.returncode == 0, process.stderr
            scores[key] = read_scores(directory)
        return scores[key]

    return compute


@pytest.fixture
def study_arguments(tmp_path):
    """Write two different tables with an unused column, and return the arguments for the first."""
    words = ["border visa wall asylum", "tax income budget audit"]
    for name, row_count in [("first", 40), ("second", 60)]:
        table = pd.DataFrame({"text": words * (row_count // 2), "diagnosis": "unused-secret"})
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return [
        "experiment=own",
        "data.path=first.csv",
        "n_topics=2",
        "figure_formats=[]",
        "output_dir=out",
    ]
