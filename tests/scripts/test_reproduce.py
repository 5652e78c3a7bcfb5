"""scripts/reproduce.py, which runs several sweeps and combines their verdicts."""

import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "scripts/reproduce.py"


def test_interrupted_reproduction_resumes(tmp_path):
    output = tmp_path / "the paper's, é"
    command = [sys.executable, SCRIPT, "model=mtm,vtm", "seed=0,1", "epochs=30", "data.n_train=99"]
    command += ["--source", "bundled", "--experiments", "ideology", "--output", output]
    restore_sigint = partial(
        signal.signal, signal.SIGINT, signal.SIG_DFL
    )  # background jobs ignore it
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=restore_sigint
    ) as process:
        while not list(output.glob("ideology/cells/mtm-*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "minutes" in process.stdout.read()
    assert process.returncode == 130
    assert len(list(output.glob("ideology/cells/*"))) < 4

    assert subprocess.run(command).returncode == 0
    assert "] mtm seed=0:" not in (output / "ideology/sweep.log").read_text()
    single, combined = (
        pd.read_csv(each / "tables/claims.csv") for each in [output / "ideology", output]
    )
    pd.testing.assert_frame_equal(combined.drop(columns="experiment"), single)
    assert 'href="ideology/report.html"' in (output / "report.html").read_text()
