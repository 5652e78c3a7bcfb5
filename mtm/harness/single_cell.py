"""Running cells for another Hydra sweeper, which reveals its jobs one at a time.

Each job plans its own cell and adds it to run.json. The command gathers them at the end.
"""

import math
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from mtm.errors import InputError
from mtm.harness.aggregation import MissingCellsError, gather_sweep
from mtm.harness.overwrite_guard import load_earlier_plan
from mtm.harness.plan import Plan
from mtm.harness.planning import Planner, check_experiment, check_model_settings
from mtm.harness.reports import list_report_outputs
from mtm.harness.scheduling import Schedule
from mtm.harness.workspace import open_workspace
from mtm.layout import OutputLayout


def run_single_cell(config: DictConfig, multirun_id: str, output_directory: Path | None) -> float:
    """Run the cell of a job's `config`, unless it is finished, and return its objective.

    The objective is NaN if the cell fails. All jobs of `multirun_id` must write to
    `output_directory`, which is the one that the command gathers.
    """
    plan = _plan_cell(config, multirun_id)
    if plan.layout.root != output_directory:
        raise InputError(
            f"With this hydra/sweeper, every job needs the same output_dir; got {output_directory} "
            f"and {plan.layout.root}. Set output_dir."
        )
    (name,) = plan.cells
    plan.layout.check_links(list_report_outputs(plan.config["report"]))
    with open_workspace(plan.layout) as workspace:
        schedule = Schedule(plan, workspace)
        schedule.find_missing_cells(shares_data=False)
        if config.dry_run:
            schedule.print_cells()
            return math.nan
        workspace.create()
        with plan.layout.create_directory_lock():
            earlier = load_earlier_plan(plan.layout)
            if earlier and _can_add_cell(plan, earlier):
                plan.add_cells(earlier)
                plan.save()
                workspace.record_claim()
            else:
                schedule.claim_directory()
        for job in schedule.create_jobs():
            job.run()
    if not plan.is_finished(name):
        return math.nan
    return plan.get_store(name).compute_objective(plan.config["objective"])


def gather_multirun(multirun_id: str, output_directory: Path) -> None:
    """Gather the cells that the jobs of `multirun_id` added to `output_directory`, if any."""
    plan = load_earlier_plan(OutputLayout(output_directory))
    if plan is None or plan.multirun_id != multirun_id:
        return
    if problems := gather_sweep(plan, {}):
        raise MissingCellsError(problems)
    # No single job can tell that no model takes a setting.
    cells = [plan.cells[name] for name in plan.job_numbers]
    keys = {key for name in plan.job_numbers for job in plan.job_settings[name] for key in job}
    paths = {key.removeprefix("model.") for key in keys if key.startswith("model.")}
    check_model_settings(paths, cells)


def _plan_cell(config: DictConfig, multirun_id: str) -> Plan:
    check_experiment(config)
    hydra_config = HydraConfig.get()
    overrides, model_name = list(hydra_config.overrides.task), hydra_config.runtime.choices["model"]
    plan = Planner(requires_local_device=not config.dry_run).add_job(overrides, config, model_name)
    plan.check_names()
    plan.multirun_id = multirun_id
    plan.job_numbers = dict.fromkeys(plan.cells, hydra_config.job.num)
    return plan


def _can_add_cell(plan: Plan, earlier: Plan) -> bool:
    """Return True if the one cell of `plan` can join `earlier` without replacing protected results.

    A run on a user's files also continues an earlier multirun that had the same data and code.
    """
    is_same_multirun = earlier.multirun_id == plan.multirun_id
    if not plan.config["inputs"]:
        return is_same_multirun
    (name,) = plan.cells
    provenance = plan.expected_provenance.get(name)
    if name in earlier.expected_provenance:
        return provenance == earlier.expected_provenance[name]
    return is_same_multirun or provenance in earlier.expected_provenance.values()
