"""Launching jobs in batches, so that a job that dies stops no other."""

from collections import deque
from collections.abc import Iterator
from itertools import batched

from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from mtm.errors import InputError
from mtm.harness.arguments import quote_override_value
from mtm.harness.hydra_compat import is_caused_by_interrupt
from mtm.harness.job import Job, JobResult
from mtm.harness.launchers import slurm
from mtm.harness.status import Status, read_status
from mtm.report import terminal

type Batch = tuple[Job, ...]


def launch_jobs(
    launcher: Launcher, config: DictConfig, jobs: list[Job], max_batch_size: int | None
) -> Iterator[tuple[Job, JobResult]]:
    """Run `jobs`, and yield each with its result, unless the launcher lost that.

    `config` is the master config of `launcher`, which gets up to `max_batch_size` jobs at a time.
    """
    is_remote = slurm.uses_slurm(config)
    queue = deque(batched(jobs, max_batch_size or max(1, len(jobs)), strict=False))
    while queue:
        batch = queue.popleft()
        overrides = [_save_job(job) for job in batch]
        if is_remote:
            earlier_ids = slurm.list_submitted_jobs(config)
            for job in {job.workspace_name: job for job in batch}.values():
                job.workspace.record_slurm_jobs(config.hydra.launcher.name)
            terminal.print_message(
                f"Submitting {len(batch):,} jobs. They continue if this command is stopped."
            )
        try:
            job_returns = launcher.launch(overrides, initial_job_idx=0)
        except Exception as error:  # a worker died, or Slurm rejected the jobs
            if is_caused_by_interrupt(error):
                raise KeyboardInterrupt from None
            summary = (str(error).strip() or repr(error)).splitlines()[0]
            terminal.print_message(f"A job died: {summary}")
            if is_remote and (job_ids := slurm.list_submitted_jobs(config) - earlier_ids):
                state_counts = sorted(slurm.wait_for_jobs(job_ids).items())
                states = ", ".join(f"{count:,} {state}" for state, count in state_counts)
                terminal.print_message(
                    f"The Slurm jobs have ended: {states}. The same command runs what is missing."
                )
            else:
                queue.extend(_plan_retries(batch, error))
        else:
            yield from zip(batch, (each.return_value for each in job_returns), strict=True)


def _save_job(job: Job) -> list[str]:
    """Return the overrides that make the task function run `job`."""
    return [
        f"+job_file={quote_override_value(str(job.save()))}",
        f"output_dir={quote_override_value(job.output_directory)}",
    ]


def _plan_retries(batch: Batch, error: Exception) -> list[Batch]:
    """joblib ends all workers when one dies, so each job that was running is retried alone."""
    statuses = [(job, read_status(job.layout, job.cell.name).status) for job in batch]
    pending = tuple(job for job, status in statuses if status is Status.PENDING)
    if len(pending) == len(batch):
        raise InputError(f"The launcher started no job: {error}") from error
    retries: list[Batch] = [pending] if pending else []
    if len(batch) > 1:
        retries += [(job,) for job, status in statuses if status is Status.RUNNING]
    return retries
