"""Building plans from Hydra's configs, and checking every setting before anything runs."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig

from mtm.errors import InputError, MissingDependencyError
from mtm.harness.arguments import get_setting_key, split_override
from mtm.harness.cell import Cell
from mtm.harness.experiments import SettingTraits, load_setting_traits
from mtm.harness.model_defaults import find_changed_settings
from mtm.harness.plan import Plan
from mtm.harness.targets import (
    Settings,
    accepts_setting,
    flatten_settings,
    list_parameters,
    resolve_config,
    unescape_interpolations,
)
from mtm.layout import OutputLayout, expand_home

EXPERIMENT_KEYS = (
    *("experiment", "summary", "tables", "findings"),
    *("inputs", "report", "logger", "objective"),
)
SOURCE_KEYS = ("credits", "stand_ins", "is_papers_data")
# These have their own columns in results.csv, or affect no result.
UNLABELLED_KEYS = ("experiment", "source", "model", "seed", "output_dir", "logger", "dry_run")
UNLABELLED_PREFIXES = ("hydra", "logger.", "objective", "search.")
FIT_KEYS = ("n_topics", "seed", "epochs")


class Planner:
    """Collects jobs into one plan per output directory.

    Unless `requires_local_device`, a requested GPU need not be on this machine.
    """

    def __init__(self, requires_local_device: bool) -> None:
        self.requires_local_device = requires_local_device
        self.plans: dict[Path, Plan] = {}
        self._traits: dict[str, SettingTraits] | None = None
        self._model_setting_paths: set[str] = set()

    def add_job(self, overrides: list[str], config: DictConfig, model_name: str) -> Plan:
        """Add the job that has `overrides`, `config` and `model_name`, and return its plan."""
        if self._traits is None:
            self._traits = load_setting_traits(resolve_config(config.setting_traits))
        report_keys = [key for key, traits in self._traits.items() if not traits.affects_cells]
        cell = replace(Cell.from_config(config, model_name), report_keys=report_keys)
        if cell.model_file:
            _reject_fit_settings(overrides, self._traits)
        directory = expand_home(str(config.output_dir))
        if directory not in self.plans:
            self.plans[directory] = Plan(
                OutputLayout(directory), _resolve_keys(config, EXPERIMENT_KEYS)
            )
        plan = self.plans[directory]
        try:
            cell.check_settings(self.requires_local_device)
        except MissingDependencyError as error:
            plan.unavailable_reasons[cell.name] = str(error)
        if cell.source not in plan.sources:
            plan.sources[cell.source] = _resolve_keys(config.source, SOURCE_KEYS)
        plan.cells[cell.name] = cell
        plan.changed_settings[cell.name] = find_changed_settings(cell, config)
        settings = _extract_labelled_settings(overrides, cell, self._traits)
        plan.job_settings.setdefault(cell.name, []).append(settings)
        model_settings = flatten_settings(resolve_config(config.model_settings))
        self._model_setting_paths.update(path for path, _ in model_settings)
        return plan

    def check_sweep(self) -> None:
        """Raise `InputError` for a mistake that shows only once all jobs have been added."""
        cells = [cell for plan in self.plans.values() for cell in plan.cells.values()]
        check_model_settings(self._model_setting_paths, cells)
        for plan in self.plans.values():
            plan.check_names()
            if len(plan.unavailable_reasons) == len(plan.cells):
                raise InputError(next(iter(plan.unavailable_reasons.values())))


def check_experiment(config: DictConfig) -> None:
    """Raise `InputError` unless `config` has exactly one experiment."""
    if not config.experiment:
        raise InputError(
            "Name one experiment, as in experiment=ood_tweets. `mtm` alone lists them."
        )
    if not isinstance(config.experiment, str):
        raise InputError("An experiment's file must begin with the line: # @package _global_")


def check_model_settings(paths: Iterable[str], cells: list[Cell]) -> None:
    """Raise `InputError` if one of the dotted `paths` is a setting of no model in `cells`."""
    for path in paths:
        if not any(accepts_setting(cell.model, path) for cell in cells):
            known = dict.fromkeys(name for cell in cells for name in list_parameters(cell.model))
            raise InputError(
                f"No model in this sweep has the setting 'model.{path}'. "
                f"Expected one of: {', '.join(known)}."
            )


def _resolve_keys(config: DictConfig, keys: Iterable[str]) -> Settings:
    return {key: resolve_config(config[key]) for key in keys}


def _extract_labelled_settings(
    overrides: list[str], cell: Cell, traits: dict[str, SettingTraits]
) -> dict[str, str]:
    """Return the settings that label a cell in tables, under the keys that the user typed."""
    settings = {}
    for override in overrides:
        key, value = get_setting_key(override), split_override(override)[1]
        if key in (*UNLABELLED_KEYS, *cell.input_keys) or key.startswith(UNLABELLED_PREFIXES):
            continue
        if traits.get(key, SettingTraits()).affects_cells:
            settings[key] = unescape_interpolations(value.strip("'\""))
    return settings


def _reject_fit_settings(overrides: list[str], traits: dict[str, SettingTraits]) -> None:
    for key, _ in map(split_override, overrides):
        if key in FIT_KEYS or traits.get(key, SettingTraits()).requires_fit:
            raise InputError(f"{key} is a setting of the fit, and a saved model is not refitted.")
