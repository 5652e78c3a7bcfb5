"""Launchers and sweepers, and sweeps that are killed, fail or find their files damaged."""

import os
import resource
import signal
import subprocess
import time
from functools import partial

import pandas as pd
import pytest

from mtm.harness.hydra_compat import is_caused_by_interrupt
from mtm.harness.launchers.queue_watcher import QueueWatcher

pytestmark = pytest.mark.slow

DATA = ["experiment=planted", "data.wording=2", "data.seed=0", "data.n_train=600", "n_topics=4"]
TWO_MODELS = [*DATA, "model=fast_mtm,mtm", "seed=0,1", "epochs=3"]
FOUR_SEEDS = [*DATA, "model=fast_mtm", "seed=0,1,2,3"]
FAULTY_MODEL = "model._target_=faulty.FaultyModel"
FAULTY_SWEEP = [*FOUR_SEEDS, FAULTY_MODEL, "output_dir=out"]
JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
SLURM = ["hydra/launcher=submitit_slurm", "hydra.launcher.cpus_per_task=1"]
OBJECTIVE_CALLBACK = """
from hydra.experimental.callback import Callback

class RecordObjective(Callback):
    def on_job_end(self, config, job_return, **kwargs):
        with open("objectives", "a") as log:
            print(job_return.return_value, file=log)
"""
GPU_PROBE = """
import os
from mtm import FastMTM

class GpuProbe(FastMTM):
    def fit(self, X):
        raise OSError(f"visible GPUs: {os.environ.get('CUDA_VISIBLE_DEVICES')!r}")
"""

requires_slurm = pytest.mark.skipif(
    "MTM_TEST_SLURM" not in os.environ, reason="requires Slurm: scripts/with_slurm.sh starts one"
)


def get_cell_timestamps(directory):
    return {file: file.stat().st_mtime_ns for file in directory.glob("cells/*/provenance.json")}


def list_work_files(directory):
    """Return the files in .work/, except for the locks."""
    files = (directory / ".work").rglob("*")
    return [file for file in files if file.is_file() and file.suffix != ".lock"]


def list_queue(field):
    command = ["squeue", "--noheader", "--array", f"--format={field}"]
    return subprocess.check_output(command, text=True).split()


def wait_for_empty_queue():
    while list_queue("%i"):
        time.sleep(0.5)


def preempt_running_jobs():
    subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=2", "true"], check=True)


@pytest.mark.parametrize(
    "launcher",
    [pytest.param(JOBLIB, id="joblib"), pytest.param(SLURM, marks=requires_slurm, id="slurm")],
)
def test_launcher_gives_same_results(
    run_mtm, read_scores, compute_reference_scores, tmp_path, launcher
):
    process = run_mtm(*TWO_MODELS, *launcher, f"output_dir={tmp_path}")
    assert process.returncode == 0, process.stderr
    assert "A worker stopped" not in process.stderr
    expected = compute_reference_scores(TWO_MODELS)
    pd.testing.assert_frame_equal(read_scores(tmp_path), expected, check_exact=True)
    assert not list_work_files(tmp_path)


@requires_slurm
@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.usefixtures("pop_fitted_seeds")
def test_slurm_jobs_outlive_command_and_are_gathered_later(
    run_mtm, start_mtm, wait_for_file, read_scores, compute_reference_scores, tmp_path, stop_signal
):
    directory = tmp_path / "out"
    (tmp_path / "block").touch()
    process = start_mtm(*FAULTY_SWEEP, *SLURM)
    wait_for_file("fits", process)
    process.send_signal(stop_signal)
    process.wait()
    assert run_mtm("gather", directory).returncode == 1  # it must not disturb the queued jobs
    (tmp_path / "block").unlink()
    wait_for_empty_queue()
    assert run_mtm("gather", directory).returncode == 0
    expected = compute_reference_scores(FOUR_SEEDS)
    assert read_scores(directory).value.tolist() == expected.value.tolist()
    assert not list_work_files(directory)


@requires_slurm
@pytest.mark.usefixtures("pop_fitted_seeds")
def test_slurm_jobs_hold_study_directory_until_cancelled(
    run_mtm, start_mtm, wait_for_file, study_arguments, tmp_path
):
    (tmp_path / "block").touch()
    process = start_mtm(*study_arguments, FAULTY_MODEL, *SLURM)
    wait_for_file("fits", process)
    process.kill()
    process.wait()
    second_run = partial(run_mtm, *study_arguments, "data.path=second.csv", cwd=tmp_path)
    assert "other data" in second_run().stderr
    subprocess.run(["scancel", "--name=mtm-own", "--signal=KILL"], check=True)
    wait_for_empty_queue()
    assert second_run().returncode == 0
    assert not list_work_files(tmp_path / "out")


@requires_slurm
def test_cancelled_slurm_jobs_end_command_and_run_again(
    run_mtm, start_mtm, wait_for_file, read_scores, pop_fitted_seeds, tmp_path
):
    arguments = [*FAULTY_SWEEP, "seed=0,1,2", *SLURM, "hydra.launcher.array_parallelism=1"]
    (tmp_path / "block").touch()
    variables = os.environ | {"SQUEUE_PARTITION": "urgent"}  # it must not hide the jobs
    process = start_mtm(*arguments, stdout=subprocess.PIPE, text=True, env=variables)
    wait_for_file("fits", process)
    (array_id,) = set(list_queue("%F"))
    subprocess.run(["scancel", f"{array_id}_2", f"{array_id}_0"], check=True)  # pending, running
    while f"{array_id}_0" in list_queue("%i"):
        time.sleep(0.1)
    (tmp_path / "block").unlink()
    assert "1 COMPLETED" in process.communicate()[0]
    assert process.returncode == 1
    assert read_scores(tmp_path / "out").seed.unique().tolist() == [1]
    assert not list_work_files(tmp_path / "out")
    assert pop_fitted_seeds() == [0, 1]

    assert run_mtm(*arguments, cwd=tmp_path).returncode == 0
    assert pop_fitted_seeds() == [0, 2]


@requires_slurm
@pytest.mark.usefixtures("pop_fitted_seeds")
def test_preempted_slurm_job_ends_command(start_mtm, wait_for_file, tmp_path):
    (tmp_path / "block").touch()
    process = start_mtm(*FAULTY_SWEEP, "seed=0", *SLURM, stdout=subprocess.PIPE, text=True)
    wait_for_file("fits", process)
    preempt_running_jobs()
    assert "1 PREEMPTED" in process.communicate()[0]
    assert process.returncode == 1


@requires_slurm
def test_command_waits_for_requeued_slurm_job(start_mtm, wait_for_file, pop_fitted_seeds, tmp_path):
    (tmp_path / "block").touch()
    process = start_mtm(*FAULTY_SWEEP, "seed=0", *SLURM, "hydra.launcher.partition=requeue")
    wait_for_file("fits", process)
    (job_id,) = list_queue("%i")
    preempt_running_jobs()
    watcher = QueueWatcher()
    assert not watcher.is_done(job_id)
    assert watcher.get_state(job_id) == "PENDING"
    (tmp_path / "block").unlink()
    # Slurm would delay the second attempt by two minutes.
    subprocess.run(["scontrol", "update", f"JobId={job_id}", "StartTime=now+2"], check=True)
    assert process.wait() == 0
    assert pop_fitted_seeds() == [0, 0]


@requires_slurm
@pytest.mark.parametrize(("gpu_count", "expected"), [("null", "''"), (1, "'0'")])
def test_slurm_job_sees_only_allocated_gpus(run_mtm, tmp_path, gpu_count, expected):
    (tmp_path / "probe.py").write_text(GPU_PROBE)
    arguments = [*FOUR_SEEDS, "seed=0", "model._target_=probe.GpuProbe", "output_dir=out", *SLURM]
    allocation = f"hydra.launcher.gpus_per_node={gpu_count}"
    process = run_mtm(*arguments, allocation, cwd=tmp_path, CUDA_VISIBLE_DEVICES="3")
    assert f"visible GPUs: {expected}" in process.stderr


@pytest.mark.usefixtures("pop_fitted_seeds")
def test_basic_sweeper_runs_cells_and_returns_objective(
    run_mtm, read_scores, compute_reference_scores, tmp_path
):
    (tmp_path / "callbacks.py").write_text(OBJECTIVE_CALLBACK)
    (tmp_path / "raise2").touch()
    arguments = [*FAULTY_SWEEP, "hydra/sweeper=basic", "objective.metric=train_documents"]
    arguments.append("objective.split=null")
    callback = "+hydra.callbacks.objective._target_=callbacks.RecordObjective"
    process = run_mtm(*arguments, callback, cwd=tmp_path)
    assert process.returncode == 1
    assert "injected failure" in process.stderr.rpartition("no results")[2]
    assert read_scores(tmp_path / "out").seed.unique().tolist() == [0, 1, 3]
    objectives = (tmp_path / "objectives").read_text().split()
    assert set(objectives) == {"300.0", "nan"}  # 600 documents in two environments

    (tmp_path / "raise2").unlink()
    (tmp_path / "fits").unlink()
    process = run_mtm(*arguments, *JOBLIB, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert (tmp_path / "fits").read_text().split() == ["2"]
    expected = compute_reference_scores(FOUR_SEEDS)
    assert read_scores(tmp_path / "out").value.tolist() == expected.value.tolist()
    assert (tmp_path / "out/report.html").exists()
    assert not list_work_files(tmp_path / "out")


def test_repeatedly_killed_sweep_loses_no_cell(
    run_mtm, start_mtm, wait_for_file, read_scores, compute_reference_scores, tmp_path
):
    directory, timestamps = tmp_path / "out", {}
    for pattern, stop_signal in [
        ("out/.work/sweeps/*/.*-*", signal.SIGKILL),  # while it writes a cell
        ("out/cells/*seed0*", signal.SIGKILL),
        ("out/cells/*seed2*", signal.SIGINT),
    ]:
        process = start_mtm(*FOUR_SEEDS, "output_dir=out")
        wait_for_file(pattern, process)
        process.send_signal(stop_signal)
        assert process.wait()
        assert timestamps.items() <= (timestamps := get_cell_timestamps(directory)).items()
    assert run_mtm(*FOUR_SEEDS, f"output_dir={directory}").returncode == 0
    assert timestamps.items() <= get_cell_timestamps(directory).items()
    pd.testing.assert_frame_equal(read_scores(directory), compute_reference_scores(FOUR_SEEDS))
    assert not list_work_files(directory)


def test_only_missing_damaged_or_stale_cells_rerun(
    run_mtm, read_scores, compute_reference_scores, pop_fitted_seeds, tmp_path
):
    directory, run_sweep = tmp_path / "out", partial(run_mtm, *FAULTY_SWEEP, cwd=tmp_path)
    (tmp_path / "raise1").touch()
    process = run_sweep("seed=0,1,2")
    assert process.returncode == 1
    assert "fast_mtm-seed1-" in process.stderr
    assert "injected failure" in process.stderr
    assert "Missing cells: fast_mtm seed 1" in (directory / "tables/data.md").read_text("utf-8")
    assert pop_fitted_seeds() == [0, 1, 2]

    (tmp_path / "raise1").unlink()
    (tmp_path / "helper.py").write_text('"""A docstring."""\nSCALE = 1  # and a comment')
    scores = next(directory.glob("cells/*seed2*/scores.parquet"))
    scores.write_bytes(scores.read_bytes().replace(b"accuracy", b"accurace"))
    listing = run_sweep("dry_run=true").stdout
    assert [f"seed={seed}: to run" in listing for seed in range(4)] == [False, True, True, True]
    assert run_sweep().returncode == 0
    assert pop_fitted_seeds() == [1, 2, 3]
    expected = compute_reference_scores(FOUR_SEEDS)
    assert read_scores(directory).value.tolist() == expected.value.tolist()

    (tmp_path / "helper.py").write_text("SCALE = 10")
    assert run_sweep("seed=0").returncode == 0
    assert pop_fitted_seeds() == [0]


@pytest.mark.usefixtures("pop_fitted_seeds")
def test_killed_worker_stops_no_other_cell(run_mtm, read_scores, tmp_path):
    (tmp_path / "die0").touch()
    process = run_mtm(*FAULTY_SWEEP, *JOBLIB, cwd=tmp_path)
    assert process.returncode == 1
    assert "fast_mtm-seed0-" in process.stderr.rpartition("no results")[2]
    assert read_scores(tmp_path / "out").seed.unique().tolist() == [1, 2, 3]
    assert not list_work_files(tmp_path / "out")


@pytest.mark.usefixtures("pop_fitted_seeds")
def test_shared_data_has_only_used_columns_and_is_removed_after_ctrl_c(
    start_mtm, wait_for_file, study_arguments, tmp_path
):
    (tmp_path / "block").touch()
    process = start_mtm(*study_arguments, FAULTY_MODEL, *JOBLIB)
    wait_for_file("fits", process)
    shared = b"".join(file.read_bytes() for file in list_work_files(tmp_path / "out"))
    assert b"border visa wall asylum" in shared
    assert b"unused-secret" not in shared
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert not list_work_files(tmp_path / "out")


def test_concurrent_sweeps_share_cells(
    start_mtm, read_scores, compute_reference_scores, pop_fitted_seeds, tmp_path
):
    processes = [start_mtm(*FAULTY_SWEEP) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert pop_fitted_seeds() == [0, 1, 2, 3]
    expected = compute_reference_scores(FOUR_SEEDS)
    assert read_scores(tmp_path / "out").value.tolist() == expected.value.tolist()


def test_failed_write_is_reported_and_leaves_no_partial_cell(start_mtm, tmp_path):
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (20_000, 20_000))
    options = {"preexec_fn": limit_file_size, "stderr": subprocess.PIPE, "text": True}
    process = start_mtm(*FOUR_SEEDS, "seed=0", "output_dir=out", **options)
    assert "File too large" in process.communicate()[1]
    assert process.returncode == 1
    assert not list(tmp_path.glob("out/cells/*"))


def test_killed_fit_resumes_from_checkpoint(
    start_mtm, wait_for_file, read_scores, compute_reference_scores, tmp_path
):
    arguments = [*DATA, "model=mtm", "seed=0", "epochs=150"]
    pattern = "out/.work/checkpoints/*/*/fit.0"
    environment = os.environ | {
        "MTM_CHECKPOINT_SECONDS": "0.3",
        "MTM_CACHE": str(tmp_path / "cache"),
    }
    process = start_mtm(*arguments, "output_dir=out", env=environment)
    wait_for_file(pattern, process)
    process.kill()
    process.wait()
    (checkpoint,) = tmp_path.glob(pattern)

    process = start_mtm(*arguments, "output_dir=out", env=environment)
    checkpoints = set()
    while process.poll() is None:
        checkpoints.update(tmp_path.glob(pattern))
        time.sleep(0.05)
    assert (process.returncode, checkpoints) == (0, {checkpoint})
    pd.testing.assert_frame_equal(
        read_scores(tmp_path / "out"), compute_reference_scores(arguments)
    )
    assert not checkpoint.exists()


def test_interrupt_is_detected_inside_another_error():
    inner, outer = ValueError(), RuntimeError()
    outer.__context__ = inner
    assert not is_caused_by_interrupt(outer)
    inner.__context__ = KeyboardInterrupt()
    assert is_caused_by_interrupt(outer)
