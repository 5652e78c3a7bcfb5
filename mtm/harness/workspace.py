"""A sweep's temporary files: its jobs, their shared data and their unfinished results.

These may hold a user's texts, so they are removed as soon as no job can need them. A workspace has
a random name, so a sweep never reads a file that came with its output directory.
"""

import pickle
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mtm.corpus import Splits
from mtm.files import write_text
from mtm.harness.launchers.slurm_queue import has_queued_jobs
from mtm.harness.migrations import remove_version_1_work_files
from mtm.layout import OutputLayout
from mtm.locking import LeaseLock


class Workspace:
    """The workspace `name` in the output directory `layout`."""

    def __init__(self, layout: OutputLayout, name: str) -> None:
        self.layout = layout
        self.directory = layout.workspaces_directory / name
        self._jobs_directory = self.directory / "jobs"
        self._claim_file = self.directory / "claimed"
        self._slurm_file = self.directory / "slurm_job_name"
        self._lock = LeaseLock(self.directory / "command.lease")

    def create(self) -> None:
        """Create the directory if it is missing, and mark it as used by this process."""
        if not self._lock.is_acquired:
            with self.layout.create_directory_lock():
                self._lock.acquire()

    def close(self) -> None:
        """Remove the directory, unless Slurm jobs still need it."""
        if self._lock.is_acquired:
            self._lock.release()
            self.remove_if_inactive()  # first, because taking a lock needs free disk space
            with self.layout.create_directory_lock():
                remove_inactive_workspaces(self.layout)

    def remove_if_inactive(self) -> None:
        """Remove the directory, unless its command or its Slurm jobs may be running."""
        if not self.is_active():
            shutil.rmtree(self.directory, ignore_errors=True)

    def share_splits(self, splits: Splits) -> Path:
        """Write `splits` for other processes, which then need not download or tokenize."""
        self.create()
        file = self.directory / f"data-{secrets.token_hex(4)}.pickle"
        file.write_bytes(pickle.dumps(splits))
        return file

    def get_job_file(self, cell_name: str) -> Path:
        """Return the file of the job that runs `cell_name`. The job removes it when it ends."""
        return self._jobs_directory / f"{cell_name}.json"

    def record_claim(self) -> None:
        """Record that the sweep has passed the overwrite check, and will write results."""
        self._claim_file.touch()

    def record_slurm_jobs(self, job_name: str) -> None:
        """Record that Slurm jobs named `job_name` may outlive this process."""
        write_text(self._slurm_file, job_name)

    def has_claim(self) -> bool:
        return self._claim_file.exists()

    def is_active(self) -> bool:
        """Return True if the sweep's command is running, or its Slurm jobs may be."""
        try:
            if self._lock.is_held():
                return True
        except PermissionError:  # the workspace is another user's
            return True
        has_unfinished_jobs = any(self._jobs_directory.rglob("*.json"))
        try:
            job_name = self._slurm_file.read_text("utf-8", "replace")
        except OSError:  # the sweep does not use Slurm, or its command is removing the directory
            return False
        return has_unfinished_jobs and has_queued_jobs(job_name)


@contextmanager
def open_workspace(layout: OutputLayout) -> Iterator[Workspace]:
    """Yield a new workspace in `layout`. Nothing is written until it is used."""
    workspace = Workspace(layout, secrets.token_hex(8))
    try:
        yield workspace
    finally:
        workspace.close()


def is_sweep_in_progress(layout: OutputLayout) -> bool:
    """Return True if a sweep that has claimed the directory `layout` may still write results."""
    return any(each.has_claim() and each.is_active() for each in _list_workspaces(layout))


def remove_inactive_workspaces(layout: OutputLayout) -> None:
    """Remove what finished or killed sweeps left in `layout`. Hold its directory lock."""
    remove_version_1_work_files(layout.work_directory)
    for workspace in _list_workspaces(layout):
        workspace.remove_if_inactive()


def _list_workspaces(layout: OutputLayout) -> list[Workspace]:
    return [Workspace(layout, each.name) for each in layout.workspaces_directory.glob("*/")]
