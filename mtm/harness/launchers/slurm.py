"""What Slurm needs beyond Hydra's submitit launcher. `--help` must not import submitit."""

import os
import time
from collections import Counter
from pathlib import Path

from omegaconf import DictConfig, read_write

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"),
    "SRUN_CPUS_PER_TASK",  # since Slurm 22.05, srun may not inherit the job's cores
)


def uses_slurm(config: DictConfig) -> bool:
    """Return True if the launcher of `config` submits jobs to Slurm."""
    return config.hydra.launcher._target_.endswith(".SlurmLauncher")


def prepare_launcher(config: DictConfig) -> None:
    """Adapt the Slurm launcher of the master `config`, before it submits any job."""
    from submitit import SlurmJob

    from mtm.harness.launchers.queue_watcher import QueueWatcher

    SlurmJob.watcher = QueueWatcher()
    if clusters := (config.hydra.launcher.additional_parameters or {}).get("clusters"):
        os.environ["SLURM_CLUSTERS"] = str(clusters)  # or squeue would not list the jobs
    _limit_job_threads(config)


def _limit_job_threads(config: DictConfig) -> None:
    """Limit each job of `config` to its cores, which submitit does not do.

    The line is prepended here, because a user's `setup` would replace a default in the config.
    """
    limits = " ".join(f"{name}=$SLURM_CPUS_PER_TASK" for name in THREAD_VARIABLES)
    line = f'[ -z "$SLURM_CPUS_PER_TASK" ] || export {limits}'
    with read_write(config):
        config.hydra.launcher.setup = [line, *(config.hydra.launcher.setup or [])]


def list_submitted_jobs(config: DictConfig) -> set[str]:
    """Return the ids of the jobs that have files in the submitit directory of `config`."""
    from submitit.core.utils import JobPaths

    directory: Path = JobPaths.get_first_id_independent_folder(
        config.hydra.launcher.submitit_folder
    )
    files = directory.rglob("[0-9]*_submitted.pkl")
    return {file.name.removesuffix("_submitted.pkl") for file in files}


def wait_for_jobs(job_ids: set[str]) -> Counter[str]:
    """Wait for all `job_ids`, and count their final states. submitit stops at the first failure."""
    from submitit import SlurmJob

    while not all(map(SlurmJob.watcher.is_done, job_ids)):
        time.sleep(1)
    return Counter(map(SlurmJob.watcher.get_state, job_ids))
