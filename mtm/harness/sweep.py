"""mtm's own sweeper: it plans every cell, launches only the missing ones, and gathers them."""

from collections.abc import Mapping
from contextlib import ExitStack

from hydra.core.config_loader import ConfigLoader
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from mtm.harness import hydra_compat
from mtm.harness.aggregation import MissingCellsError, gather_sweep
from mtm.harness.data_cache import clear_data_cache
from mtm.harness.launchers.batches import launch_jobs
from mtm.harness.launchers.slurm import uses_slurm
from mtm.harness.overwrite_guard import check_output_directory
from mtm.harness.plan import Plan
from mtm.harness.planning import Planner, check_experiment
from mtm.harness.scheduling import Schedule
from mtm.harness.workspace import open_workspace
from mtm.report import terminal


def plan_sweep(
    loader: ConfigLoader, config: DictConfig, params: Mapping[str, str], arguments: list[str]
) -> list[Plan]:
    """Return a checked plan for each output directory of a sweep.

    Args:
        loader: Composes each job's config from the master `config`.
        params: The experiment's lists of values, by key.
        arguments: The command line's overrides, which replace those lists.
    """
    check_experiment(config)
    planner = Planner(requires_local_device=not (uses_slurm(config) or config.dry_run))
    jobs = hydra_compat.expand_sweep(loader, params, arguments)
    for overrides, job_config in hydra_compat.compose_job_configs(loader, config, jobs):
        planner.add_job(overrides, job_config, job_config.hydra.runtime.choices.model)
    planner.check_sweep()
    return list(planner.plans.values())


def run_sweep(
    plans: list[Plan], launcher: Launcher, config: DictConfig, max_batch_size: int | None
) -> None:
    """Run the missing cells of `plans`, then gather them, also after a failure or Ctrl-C.

    `config` is the master config of `launcher`, which gets up to `max_batch_size` jobs at a time.

    Raises:
        MissingCellsError: A cell has no results.
    """
    for reason in {reason for plan in plans for reason in plan.unavailable_reasons.values()}:
        terminal.print_message(f"{reason}\nThe other models will run.")
    terminal.print_message("Reading the data")
    clear_data_cache()
    for plan in plans:
        check_output_directory(plan)  # before anything is written
    shares_data = not (config.dry_run or hydra_compat.uses_basic_launcher(config))
    with ExitStack() as stack:
        schedules = [
            Schedule(plan, stack.enter_context(open_workspace(plan.layout))) for plan in plans
        ]
        for schedule in schedules:
            schedule.find_missing_cells(shares_data)
            if config.dry_run:
                schedule.print_cells()
        _print_counts(schedules)
        if not config.dry_run:
            _launch_and_gather(schedules, launcher, config, max_batch_size)


def _print_counts(schedules: list[Schedule]) -> None:
    cell_count = sum(len(schedule.plan.cells) for schedule in schedules)
    runnable_count = sum(len(schedule.plan.expected_provenance) for schedule in schedules)
    missing_count = sum(len(schedule.data_files) for schedule in schedules)
    terminal.print_message(
        f"Cells: {cell_count:,}. Finished earlier: {runnable_count - missing_count:,}. "
        f"To run: {missing_count:,}."
    )


def _launch_and_gather(
    schedules: list[Schedule], launcher: Launcher, config: DictConfig, max_batch_size: int | None
) -> None:
    for schedule in schedules:
        schedule.workspace.create()
        with schedule.plan.layout.create_directory_lock():
            schedule.claim_directory()
    jobs = [job for schedule in schedules for job in schedule.create_jobs()]
    failures = {schedule.plan.layout: schedule.failures for schedule in schedules}
    try:
        for job, result in launch_jobs(launcher, config, jobs, max_batch_size):
            if result.failure:
                failures[job.layout][job.cell.name] = result.failure
    finally:
        problems = [line for each in schedules for line in gather_sweep(each.plan, each.failures)]
    if problems:
        raise MissingCellsError(problems)
