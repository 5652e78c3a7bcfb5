"""One job of a sweep, in whichever process the launcher runs it."""

import functools
import hashlib
import json
import math
import secrets
import shutil
import sys
import traceback
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from mtm.corpus import Splits
from mtm.files import get_cache_directory, write_atomically, write_text
from mtm.harness.cell import Cell
from mtm.harness.cell_store import CellStore
from mtm.harness.data_cache import load_shared_splits, load_splits
from mtm.harness.fitting import fit_and_evaluate
from mtm.harness.provenance import Provenance, compute_code_provenance
from mtm.harness.status import Status, describe_failure, write_status
from mtm.harness.targets import Settings, call_target
from mtm.harness.workspace import Workspace
from mtm.layout import OutputLayout
from mtm.report import terminal


@dataclass(frozen=True)
class JobResult:
    """The cell's `objective`, which is NaN if it has none, or the cause of its `failure`."""

    objective: float = math.nan
    failure: str | None = None


@dataclass(frozen=True)
class Job:
    """All that is needed to run a cell, so that editing a config cannot change a queued job.

    Attributes:
        data_file: The splits, if another process has loaded them.
        checkpoint_key: Makes the path of the checkpoints unpredictable to other people.
        module_paths: The command's `sys.path`, which has the user's own modules.
    """

    cell: Cell
    title: str
    output_directory: str
    workspace_name: str
    data_provenance: Provenance
    data_file: str | None
    checkpoint_key: str
    logger: Settings
    objective: Settings
    module_paths: list[str] = field(default_factory=lambda: list(sys.path))

    @classmethod
    def load(cls, file: Path) -> Self:
        """Read the job that `save` wrote to `file`."""
        content = json.loads(file.read_text("utf-8"))
        return cls(**content | {"cell": Cell(**content["cell"])})

    @property
    def layout(self) -> OutputLayout:
        return OutputLayout(Path(self.output_directory))

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.layout, self.workspace_name)

    def save(self) -> Path:
        """Write the job to its workspace, and return the file."""
        file = self.workspace.get_job_file(self.cell.name)
        write_text(file, json.dumps(asdict(self)))
        return file

    def run(self) -> JobResult:
        """Run the cell. A failure is recorded and returned, so that the other jobs continue."""
        sys.path += [path for path in self.module_paths if path not in sys.path]
        try:
            store = self._run_cell()
            terminal.print_scores(self.title, store.read_frame("scores"))
            if self.logger:
                call_target(self.logger).log_cell(self.layout, self.cell.name)
            result = JobResult(objective=store.compute_objective(self.objective))
        except Exception as error:
            cause = describe_failure(error)
            with suppress(OSError):  # the disk may be full
                message = f"{cause}\n\n{traceback.format_exc()}"
                write_status(self.layout, self.cell.name, Status.FAILED, message)
            terminal.print_message(f"{self.title} failed: {cause}")
            result = JobResult(failure=cause)
        # Not in a `finally`: Slurm ends a job with SystemExit before it requeues it.
        self.workspace.get_job_file(self.cell.name).unlink(missing_ok=True)
        return result

    def _run_cell(self) -> CellStore:
        """If two processes have the same cell, one runs it and the other finds it finished."""
        layout, name = self.layout, self.cell.name
        store = CellStore(layout.get_cell_directory(name))
        provenance = self.data_provenance | compute_code_provenance(self.cell)
        with layout.create_cell_lock(name):
            if not store.is_current(provenance):
                write_status(layout, name, Status.RUNNING)
                splits = self._load_splits()
                result = fit_and_evaluate(self.cell, splits, self._prepare_checkpoints(provenance))
                details = {"description": splits.description, "device": result.device}
                with write_atomically(store.directory, self.workspace.directory) as temporary_path:
                    CellStore(temporary_path).write(self.cell, result, provenance | details)
            shutil.rmtree(layout.get_checkpoint_directory(name), ignore_errors=True)
            layout.get_status_file(name).unlink(missing_ok=True)
        return store

    def _load_splits(self) -> Splits:
        if self.data_file:
            return load_shared_splits(Path(self.data_file))
        return load_splits(self.cell.data)

    def _prepare_checkpoints(self, provenance: Provenance) -> Path:
        """Return a directory that is the same for each attempt with the same data and code."""
        digest = hashlib.sha256(json.dumps([self.checkpoint_key, provenance]).encode()).hexdigest()
        directory = self.layout.get_checkpoint_directory(self.cell.name) / digest[:16]
        directory.mkdir(parents=True, exist_ok=True)
        return directory


def derive_checkpoint_key(cell_name: str) -> str:
    """Return a key for `cell_name` that is the same in each run of this user, and secret.

    A model may unpickle its checkpoint, so it must never get one that came with the directory.
    """
    return hashlib.sha256(f"{_load_user_secret()} {cell_name}".encode()).hexdigest()


@functools.cache
def _load_user_secret() -> str:
    file = get_cache_directory() / "checkpoint_secret"
    with suppress(OSError):
        return file.read_text("utf-8")
    secret = secrets.token_hex(16)
    with suppress(OSError):  # without a cache, only this command's jobs can resume
        write_text(file, secret)
    return secret
