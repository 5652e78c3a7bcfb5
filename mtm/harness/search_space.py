"""Dividing a search's overrides into those that Optuna samples, and those of every trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, ValueType
from omegaconf import DictConfig, OmegaConf

from mtm.errors import InputError
from mtm.harness.arguments import force_addition, get_setting_key


@dataclass(frozen=True)
class SearchSpace:
    """The overrides of a search, by their keys as the user types them.

    Attributes:
        sampled: Those from which Optuna draws a value for each trial.
        fixed: The others. `seed` is never sampled: a list gives each trial a cell per seed.
    """

    sampled: dict[str, str]
    fixed: dict[str, str]

    @classmethod
    def from_overrides(
        cls,
        loader: ConfigLoader,
        config: DictConfig,
        params: Mapping[str, str],
        arguments: list[str],
    ) -> Self:
        """Combine an experiment's `params` with the command line's `arguments`, which replace them.

        The seeds and the plain lists in `params` are the experiment's grid, and no search space.
        A list gives one value: that of the master `config` if it has it, and otherwise its first.
        `loader` resolves glob sweeps.
        """
        parser = OverridesParser.create(loader)
        overrides: dict[str, Override] = {}
        for key, values in params.items():
            override = parser.parse_override(force_addition(f"{key}={values}"))
            if override.value_type is ValueType.SIMPLE_CHOICE_SWEEP:
                value = _select_value(config, key, list(override.sweep_string_iterator()))
                override = parser.parse_override(f"{override.get_key_element()}={value}")
            if key != "seed" or not override.is_sweep_override():
                overrides[get_setting_key(str(override.input_line))] = override
        for override in parser.parse_overrides(arguments):
            overrides[get_setting_key(str(override.input_line))] = override
        space = cls({}, {})
        for key, override in overrides.items():
            is_sampled = override.is_sweep_override() and key != "seed"
            (space.sampled if is_sampled else space.fixed)[key] = str(override.input_line)
        return space


def check_sampled_keys(keys: list[str], metric: str) -> None:
    """Raise `InputError` unless trials that differ in `keys` can be compared by `metric`."""
    if not keys:
        raise InputError(
            "hydra/sweeper=optuna requires a setting to search, such as "
            '"model.learning_rate=interval(0.001,0.1)" or n_topics=10,20,50.'
        )
    for key in keys:
        if "perplexity" in metric and (key in ("source", "protocol") or key.startswith("data.")):
            raise InputError(
                f"Cannot search {key} by {metric}, which compares models only on the same "
                f"documents and vocabulary. Give {key} one value."
            )


def _select_value(config: DictConfig, key: str, choices: list[str]) -> str:
    groups = config.hydra.runtime.choices
    current = str(groups[key] if key in groups else OmegaConf.select(config, key.lstrip("+")))
    return current if current in choices else choices[0]
