"""A search: Hydra's Optuna sweeper proposes trials, and they run as the cells of one plan.

The sampler is seeded, so a repeated command proposes the same trials and finds them finished.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hydra.core.config_loader import ConfigLoader
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig, open_dict

from mtm.errors import InputError, check_integer
from mtm.harness import hydra_compat
from mtm.harness.aggregation import gather_sweep
from mtm.harness.arguments import force_addition, get_setting_key, split_override
from mtm.harness.data_cache import clear_data_cache
from mtm.harness.launchers.batches import launch_jobs
from mtm.harness.launchers.slurm import uses_slurm
from mtm.harness.optuna_compat import run_optuna_sweeper
from mtm.harness.overwrite_guard import check_output_directory, load_earlier_plan
from mtm.harness.plan import Plan
from mtm.harness.planning import Planner, check_experiment, check_model_settings
from mtm.harness.reports import list_report_outputs
from mtm.harness.scheduling import Schedule
from mtm.harness.search_space import SearchSpace, check_sampled_keys
from mtm.harness.status import Status, read_status
from mtm.harness.targets import Settings
from mtm.harness.trials import (
    compute_trial_objective,
    describe_objective,
    describe_trial_failure,
    format_trial_settings,
)
from mtm.harness.workspace import Workspace, open_workspace
from mtm.report import terminal

WORST_OBJECTIVES = {"minimize": math.inf, "maximize": -math.inf}


def run_search(
    loader: ConfigLoader,
    launcher: Launcher,
    config: DictConfig,
    settings: Settings,
    arguments: list[str],
) -> None:
    """Run the trials of a search, then gather them, also after a failure or Ctrl-C.

    Args:
        loader, launcher: Compose each job's config from the master `config`, and run the jobs.
        settings: Those of Hydra's Optuna sweeper.
        arguments: The command line's overrides.
    """
    check_experiment(config)
    space = SearchSpace.from_overrides(loader, config, settings["params"] or {}, arguments)
    settings = settings | {"direction": _select_direction(config, settings["direction"])}
    _check_sweeper_settings(settings)
    if not settings["custom_search_space"]:
        check_sampled_keys(list(space.sampled), str(config.objective.metric))
    plan = _create_plan(loader, config, space, settings["direction"])
    if config.dry_run:
        return
    clear_data_cache()
    with open_workspace(plan.layout) as workspace:
        search = _Search(loader, launcher, config, space, plan, workspace)
        try:
            run_optuna_sweeper(settings, config, list(space.sampled.values()), search.run_trials)
        except BaseException:
            if workspace.has_claim():
                gather_sweep(plan, {})
            raise
        search.claim_directory()
        gather_sweep(plan, {})
    if all(math.isnan(compute_trial_objective(plan, trial)) for trial in plan.trials):
        raise InputError(f"Every trial failed. {describe_trial_failure(plan, plan.trials[0])}")


@dataclass
class _Search:
    """Adds trials to `plan`. `earlier` is the plan that the output directory had before."""

    loader: ConfigLoader
    launcher: Launcher
    config: DictConfig
    space: SearchSpace
    plan: Plan
    workspace: Workspace
    earlier: Plan | None = field(init=False)

    def __post_init__(self) -> None:
        self.earlier = load_earlier_plan(self.plan.layout)

    def run_trials(self, batch: Sequence[Sequence[str]]) -> list[float]:
        """Run the trial of each list of overrides in `batch`, and return their objectives.

        A failed trial gets the worst value, so that the sampler avoids its neighbourhood.
        """
        trials = [self._add_trial(overrides) for overrides in batch]
        self._run_cells(trials)
        for trial in trials:
            self._check_objective(trial)
        worst = WORST_OBJECTIVES[self.plan.config["direction"]]
        objectives = [compute_trial_objective(self.plan, trial) for trial in trials]
        return [worst if math.isnan(value) else value for value in objectives]

    def claim_directory(self) -> None:
        """Check the output directory, and save the trials so far."""
        if self.plan.cells:
            self.workspace.create()
            with self.plan.layout.create_directory_lock():
                Schedule(self.plan, self.workspace).claim_directory()

    def _add_trial(self, overrides: Sequence[str]) -> Settings:
        settings = {get_setting_key(each): split_override(each)[1] for each in overrides}
        trial: Settings = {"settings": settings, "cells": [], "error": None}
        arguments = [*self.space.fixed.values(), *map(force_addition, overrides)]
        try:
            other = _plan_jobs(self.loader, self.config, arguments)
        except InputError as error:  # the model rejects a sampled value
            trial["error"] = str(error)
        else:
            if other.layout != self.plan.layout:
                raise InputError(f"Every trial needs the same output_dir; got {other.layout.root}.")
            self.plan.append_cells(other)
            trial["cells"] = list(other.cells)
        self.plan.trials.append(trial)
        return trial

    def _run_cells(self, trials: list[Settings]) -> None:
        plan = self.plan
        titles = {
            name: f"[trial {number}/{self.config.hydra.sweeper.n_trials}] "
            f"{plan.cells[name].model_name} seed={plan.cells[name].seed} "
            f"{format_trial_settings(trial)}"
            for number, trial in enumerate(trials, start=len(plan.trials) - len(trials) + 1)
            for name in trial["cells"]
            if name not in plan.expected_provenance  # otherwise an earlier trial had this cell
        }
        # The copy shares `expected_provenance` with the plan.
        batch = replace(plan, cells={name: plan.cells[name] for name in titles})
        schedule = Schedule(batch, self.workspace)
        schedule.find_missing_cells(not hydra_compat.uses_basic_launcher(self.config))
        for name in list(filter(self._has_failed_earlier, schedule.data_files)):
            del schedule.data_files[name]
        if not (schedule.data_files or schedule.failures):
            return
        self.workspace.create()
        if not all(map(self._was_planned_earlier, plan.cells)):  # else that plan has more trials
            self.claim_directory()
        jobs = [replace(job, title=titles[job.cell.name]) for job in schedule.create_jobs()]
        list(launch_jobs(self.launcher, self.config, jobs, None))

    def _was_planned_earlier(self, cell_name: str) -> bool:
        """Return True if `earlier` has `cell_name`, with the same data and code."""
        if not (self.earlier and cell_name in self.earlier.cells):
            return False
        expected = self.plan.expected_provenance.get(cell_name)
        return self.earlier.expected_provenance.get(cell_name) == expected

    def _has_failed_earlier(self, cell_name: str) -> bool:
        """Such a cell is not retried, as another outcome would change all later trials."""
        is_failed = read_status(self.plan.layout, cell_name).status is Status.FAILED
        return is_failed and self._was_planned_earlier(cell_name)

    def _check_objective(self, trial: Settings) -> None:
        """Stop at the first finished cell if the objective is none of its model's scores."""
        labels = self.plan.config["objective"]
        if "model" in trial["settings"]:  # another model may have it
            return
        for name in filter(self.plan.is_finished, trial["cells"]):
            if self.plan.get_store(name).select_scores(labels).empty:
                raise InputError(
                    f"{name} has no {describe_objective(labels)} to optimize. Validation "
                    "perplexity requires validation documents and a model with a likelihood. "
                    "Set objective.metric, objective.split and objective.gamma to the labels of "
                    "another row of results.csv."
                )


def _create_plan(
    loader: ConfigLoader, config: DictConfig, space: SearchSpace, direction: str
) -> Plan:
    """Check the settings that all trials share, and return a plan without cells."""
    models = [space.sampled["model"]] if "model" in space.sampled else []
    plan = _plan_jobs(loader, config, [*space.fixed.values(), *models])
    keys = [key for key in [*space.fixed, *space.sampled] if key.startswith("model.")]
    check_model_settings([key.removeprefix("model.") for key in keys], list(plan.cells.values()))
    if len(plan.unavailable_reasons) == len(plan.cells):
        raise InputError(next(iter(plan.unavailable_reasons.values())))
    plan.layout.check_links(list_report_outputs(plan.config["report"]))
    if load_earlier_plan(plan.layout) is None:
        check_output_directory(plan)  # before anything is written
    names = dict.fromkeys(cell.model_name for cell in plan.cells.values())
    seeds = dict.fromkeys(str(cell.seed) for cell in plan.cells.values())
    terminal.print_message(
        f"Up to {config.hydra.sweeper.n_trials:,} trials to {direction} "
        f"{describe_objective(plan.config['objective'])}, with model={','.join(names)} and "
        f"seed={','.join(seeds)}"
    )
    # The published findings are about whole grids of models, and not about single trials.
    return Plan(plan.layout, plan.config | {"direction": direction, "findings": []})


def _plan_jobs(loader: ConfigLoader, config: DictConfig, arguments: list[str]) -> Plan:
    planner = Planner(requires_local_device=not (uses_slurm(config) or config.dry_run))
    jobs = hydra_compat.expand_sweep(loader, {}, arguments)
    for overrides, job_config in hydra_compat.compose_job_configs(loader, config, jobs):
        with open_dict(job_config):
            job_config.evaluators.update(job_config.search.evaluators)
        planner.add_job(overrides, job_config, job_config.hydra.runtime.choices.model)
    plan, *others = planner.plans.values()
    if others:
        raise InputError(f"Every trial needs the same output_dir; got {others[0].layout.root}.")
    plan.check_names()
    return plan


def _select_direction(config: DictConfig, direction: object) -> str:
    metric = config.objective.metric
    direction = direction or config.search.directions.get(str(metric))
    if not (isinstance(direction, str) and direction in WORST_OBJECTIVES):
        raise InputError(
            f"hydra.sweeper.direction must be minimize or maximize for objective.metric={metric}; "
            f"got {direction}."
        )
    return direction


def _check_sweeper_settings(settings: Settings) -> None:
    for key in ("n_trials", "n_jobs"):
        check_integer(f"hydra.sweeper.{key}", settings[key])
    alternatives = {
        "storage": "The output directory stores the trials, and the same command resumes them.",
        "search_space": "Use the command line or hydra.sweeper.params.",
        "max_failure_rate": "A failed trial counts as the worst, and the search continues.",
    }
    for key, alternative in alternatives.items():
        if settings[key]:
            raise InputError(f"hydra.sweeper.{key} is not supported. {alternative}")
