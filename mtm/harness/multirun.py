"""One command's Hydra multirun, and the task function that its sweeper launches.

`--help` loads this module, so the modules that import pandas are imported on first use.
"""

import secrets
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from mtm.errors import InputError
from mtm.gpu_allocation import hide_unallocated_gpus
from mtm.harness.hydra_compat import run_application
from mtm.harness.launchers import slurm
from mtm.layout import expand_home

if TYPE_CHECKING:
    from mtm.harness.job import JobResult


@dataclass
class Multirun:
    """What the jobs of one command share. `output_directory` is that of the master config."""

    id: str = field(default_factory=lambda: secrets.token_hex(6))
    output_directory: Path | None = None


_current_multirun: ContextVar[Multirun] = ContextVar("current_multirun")


class MultirunCallback(Callback):
    """Prepares a multirun for whichever sweeper runs it."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Record the output directory of the master `config`. `kwargs` are not used."""
        _current_multirun.get().output_directory = expand_home(str(config.output_dir))
        if slurm.uses_slurm(config):
            slurm.prepare_launcher(config)


def run_multirun(arguments: list[str]) -> None:
    """Run the sweep that the command-line `arguments` describe, with any Hydra sweeper."""
    multirun = Multirun()
    # conf/config.yaml and conf/launchers.yaml use these. Hydra sends them to its workers.
    OmegaConf.register_new_resolver("expand_home", _resolve_home, replace=True)
    OmegaConf.register_new_resolver("multirun_id", lambda: multirun.id, replace=True)

    def task_function(config: DictConfig) -> Any:  # a launcher pickles it with its annotations
        return run_task(config, multirun)

    try:
        with _current_multirun.set(multirun):
            run_application(task_function, arguments)
    except BaseException:  # Hydra does not call on_multirun_end after an error or Ctrl-C
        with suppress(InputError):  # a list of the missing cells would hide the cause
            _gather_added_cells(multirun)
        raise
    _gather_added_cells(multirun)


def run_task(config: DictConfig, multirun: Multirun) -> float | JobResult:
    """Run the one cell of `multirun` that `config` describes.

    Another sweeper gets the cell's `objective`. mtm's own passes a planned job as `job_file`, and
    also gets the cause of any failure.
    """
    hide_unallocated_gpus()  # a user's own model may not call `select_device`

    from mtm.harness.job import Job
    from mtm.harness.single_cell import run_single_cell

    if "job_file" in config:
        return Job.load(Path(config.job_file)).run()
    return run_single_cell(config, multirun.id, multirun.output_directory)


def _gather_added_cells(multirun: Multirun) -> None:
    """Gather the cells that another sweeper ran. mtm's own has gathered its cells already."""
    if multirun.output_directory:
        from mtm.harness.single_cell import gather_multirun

        gather_multirun(multirun.id, multirun.output_directory)


def _resolve_home(path: Any) -> str:
    return str(expand_home(str(path)))
