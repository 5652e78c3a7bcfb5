"""Every workaround for Hydra 1.3. Check each against a new release of Hydra."""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from itertools import product
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import MissingConfigException
from hydra.types import TaskFunction
from omegaconf import DictConfig, OmegaConf

from mtm.errors import InputError
from mtm.harness import optuna_compat

MODE_FLAGS = {"-m", "--multirun", "-c", "--cfg", "-i", "--info", "-sc", "--shell-completion"}
NUMERIC_OVERRIDE = re.compile(r"\+{0,2}([\w.]+)=((?:0|[1-9]\d*)(?:\.\d+)?)")


def run_application(task_function: TaskFunction, arguments: list[str]) -> None:
    """Run `task_function` under Hydra with the command-line `arguments`, and raise any error."""
    # Without --multirun, Hydra reports a mistyped key beside a comma as "Ambiguous value".
    # It accepts only one mode flag.
    if not any(argument.partition("=")[0] in MODE_FLAGS for argument in arguments):
        arguments = ["--multirun", *arguments]
    _override_launcher_defaults()
    optuna_compat.override_sweeper_defaults()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # otherwise Hydra prints the error and exits
    application = hydra.main("pkg://mtm.conf", "config", version_base="1.3")(task_function)
    with (
        patch.object(sys, "argv", [sys.argv[0], *arguments]),  # Hydra takes no list of arguments
        patch.object(argparse.ArgumentParser, "add_argument", _add_argument),
    ):
        application()


def expand_sweep(
    loader: ConfigLoader, params: Mapping[str, str], arguments: list[str]
) -> list[list[str]]:
    """Return each job's overrides: the product of the sweeper's `params` and the `arguments`.

    Hydra's own version is internal, and treats ++data.x and data.x as different keys, so that an
    argument would not replace the experiment's list. `loader` resolves glob sweeps.
    """
    added_keys = {each.lstrip("+").partition("=")[0] for each in arguments if each.startswith("+")}
    defaults = [f"{key}={values}" for key, values in params.items() if key not in added_keys]
    choices = {}
    for override in OverridesParser.create(loader).parse_overrides([*defaults, *arguments]):
        key = override.get_key_element()
        if not override.is_sweep_override():
            values = [override.get_value_element_as_str()]
        elif override.is_discrete_sweep():
            values = list(override.sweep_string_iterator())
        else:
            raise InputError(
                f"{override.input_line} requires a sweeper that samples values. List the values, "
                "or add hydra/sweeper=optuna."
            )
        choices[key] = [f"{key}={value}" for value in values]
    return [list(job) for job in product(*choices.values())]


def compose_job_configs(
    loader: ConfigLoader, master_config: DictConfig, jobs: Iterable[list[str]]
) -> Iterator[tuple[list[str], DictConfig]]:
    """Yield the overrides of each of `jobs` with its config, which is valid until the next one.

    `loader` is slow to compose a config from `master_config`, so jobs that differ only in
    numbers share one config, which is updated in place.
    """
    configs = {}
    for overrides in jobs:
        matches = [NUMERIC_OVERRIDE.fullmatch(override) for override in overrides]
        key = tuple(
            match[1] if match else override
            for match, override in zip(matches, overrides, strict=True)
        )
        if key not in configs:
            configs[key] = loader.load_sweep_config(master_config, overrides)
        for match in filter(None, matches):
            OmegaConf.update(configs[key], match[1], json.loads(match[2]))
        yield overrides, configs[key]


def uses_basic_launcher(config: DictConfig) -> bool:
    """Return True if `config` runs its jobs in this process. The launcher's class is internal."""
    return config.hydra.launcher._target_.endswith(".BasicLauncher")


def is_caused_by_interrupt(error: BaseException | None) -> bool:
    """Return True if `error` hides a Ctrl-C, as Hydra's errors do while it composes a config."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def describe_hydra_error(error: Exception) -> str:
    """Return a short message for `error`. Hydra's own suggests a "+" that would hide a typo."""
    if getattr(error, "missing_cfg_file", None) == "hydra/sweeper/optuna":
        return optuna_compat.INSTALL_MESSAGE
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"There is no {group} {name!r}. Choose from: {', '.join(error.options)}."
    if match := re.match(r"Could not override '(.+?)'", str(error)):
        return f"There is no setting {match[1]!r}. --help lists the settings."
    return str(error).strip().partition("\nSee https://")[0]


def _override_launcher_defaults() -> None:
    """Hydra has no other way to change the defaults of a plugin's config."""
    Plugins.instance()  # registers the plugins' configs
    defaults = OmegaConf.create(files("mtm.conf").joinpath("launchers.yaml").read_text("utf-8"))
    store = ConfigStore.instance()
    for name, settings in defaults.items():
        node = OmegaConf.merge(store.load(f"hydra/launcher/{name!s}.yaml").node, settings)
        store.store(str(name), node, group="hydra/launcher")


def _add_argument(parser: argparse.ArgumentParser, *flags: str, **options: Any) -> argparse.Action:
    """Hydra gives one flag a `help` that is not a string, which argparse rejects since 3.14."""
    if "--shell-completion" in flags:
        options["help"] = "Install or uninstall shell completion, as in -sc install=bash"
    return super(argparse.ArgumentParser, parser).add_argument(*flags, **options)
