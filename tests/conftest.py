"""Fixtures shared by all tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mtm.data_prep.planted import plant_corpus

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def restore_torch_thread_count():
    """UMAP's parallel kernels reset the count, and torch's threads spin on a busy machine."""
    yield
    if (torch := sys.modules.get("torch")) and "OMP_NUM_THREADS" in os.environ:
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))


@pytest.fixture(scope="session")
def planted():
    return plant_corpus(1500, length=50, n_words=300, n_topics=5, wording=2.0, style=0.0, seed=1)


@pytest.fixture(scope="session")
def run_in_process(tmp_path_factory):
    """Run the command line in this process, which has the libraries loaded. Return its error."""
    from mtm import cli

    cache = tmp_path_factory.mktemp("cache")

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MTM_CACHE", str(cache))
            patch.setattr(sys, "argv", ["mtm", *map(str, arguments)])
            patch.setattr(sys, "path", list(sys.path))
            with pytest.raises(SystemExit) as exit_info:
                cli.main()
        return exit_info.value.code

    return run


@pytest.fixture(scope="session")
def run_mtm(tmp_path_factory):
    """Run the command line as a user would, with a cache of its own."""
    cache = tmp_path_factory.mktemp("cache")

    def run_command(*arguments, cwd=None, **variables):
        environment = os.environ | {"MTM_CACHE": str(cache), "WANDB_MODE": "offline"} | variables
        return subprocess.run(
            [sys.executable, ROOT / "run.py", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=environment | {"WANDB_ERROR_REPORTING": "false"},
            cwd=cwd or tmp_path_factory.mktemp("cwd"),
        )

    return run_command
