"""Write the fixtures of test_migrations.py. Run it with a checkout of commit 2377510:

    python tests/harness/make_released_directories.py PATH_TO_THAT_CHECKOUT

Each fixture has `input/`, which is what `mtm gather` reads, and `expected/`, which has the CSV
files that the release gathered from it. All data is synthetic.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

FIXTURES = Path(__file__).with_name("released")
INPUT_NAMES = ("run.json", "cells", "logs")
SWEEP_EXPERIMENT = """# @package _global_
defaults:
  - /evaluator: [perplexity, topics]
experiment: synthetic
summary: A small sweep
source: {name: synthetic, credits: []}
data: {_target_: synthetic.load_splits}
"""
SWEEP_MODULE = """
import mtm
from mtm.corpus import Splits

def load_splits(fails=False):
    if fails:
        raise ValueError("no data")
    corpus = mtm.Corpus.from_file("texts.csv", environment="party")
    train, validation, test = mtm.split(corpus, [0.2, 0.2])
    return Splits(train, validation, {"test": test}, "Synthetic texts.")
"""
# What the release leaves of a sweep that is killed before its last seed runs.
REMOVE_CELL = """
import shutil, sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from mtm.harness import job
(cell,) = Path("sweep/cells").glob("*seed2*")
shutil.rmtree(cell)
job.write_note(Path("sweep"), cell.name, job.STARTED)
"""


def build_table(row_count=120):
    rng = np.random.default_rng(0)
    subjects = [["border", "visa", "wall", "asylum"], ["tax", "income", "budget", "audit"]]
    subject = rng.integers(2, size=row_count)
    return pd.DataFrame(
        {
            "text": [" ".join(rng.choice(subjects[index], 8)) for index in subject],
            "party": rng.choice(["left", "right"], row_count),
            "year": rng.integers(2020, 2023, row_count),
            "votes": (3 * subject + rng.normal(size=row_count)).round(2),
        }
    )


def copy_fixture(source, destination):
    shutil.rmtree(destination, ignore_errors=True)
    for file in source.rglob("*.*"):
        relative = file.relative_to(source)
        if relative.parts[0] in INPUT_NAMES:
            copy = destination / "input" / relative
        elif file.suffix == ".csv":
            copy = destination / "expected" / relative
        else:
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())


def main(checkout):
    def run_release(*arguments):
        environment = os.environ | {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
        subprocess.run([sys.executable, checkout / "run.py", *arguments], env=environment)

    build_table().to_csv("texts.csv", index=False)
    Path("experiment").mkdir()
    Path("experiment/synthetic.yaml").write_text(SWEEP_EXPERIMENT)
    Path("synthetic.py").write_text(SWEEP_MODULE)
    run_release(
        *("--config-dir", ".", "experiment=synthetic", "model=fast_mtm", "n_topics=2"),
        *("seed=0,1,2", "data.fails=false,true", "logger=wandb", "output_dir=sweep"),
    )
    subprocess.run([sys.executable, "-c", REMOVE_CELL, checkout], check=True)
    run_release("gather", "sweep")
    run_release(
        *("experiment=own", "data.path=texts.csv", "data.environment=party", "data.time=year"),
        *("data.outcome=votes", "n_topics=2", "topic_names=1: Second", "output_dir=study"),
    )
    for name in ("sweep", "study"):
        copy_fixture(Path(name), FIXTURES / name)


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main(release)
