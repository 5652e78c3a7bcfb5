import importlib
import runpy
import sys
from pathlib import Path

import pytest

SCRIPTS_DIRECTORY = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def import_script(monkeypatch):
    """Return a function that imports `scripts/<name>.py`, as the scripts import each other."""
    monkeypatch.syspath_prepend(SCRIPTS_DIRECTORY)
    return importlib.import_module


@pytest.fixture
def run_script(import_script, tmp_path, monkeypatch, capfd):
    """Return a function that runs `scripts/<name>.py` with arguments and returns its stdout.

    The script runs as `__main__` in the test process, which has already imported the slow
    libraries. Its working directory is `tmp_path`. `SystemExit` propagates to the test.
    """
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        path = str(SCRIPTS_DIRECTORY / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        runpy.run_path(path, run_name="__main__")
        return capfd.readouterr().out

    return run
