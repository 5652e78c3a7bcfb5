"""Reading experiment files without Hydra, for what is needed before it composes a config."""

from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from mtm.harness.targets import Settings, call_target


@dataclass(frozen=True)
class SettingTraits:
    """How the harness treats one command-line key. conf/config.yaml describes the fields."""

    syntax: str = "hydra"
    requires_fit: bool = False
    affects_cells: bool = True


def load_setting_traits(declaration: Settings) -> dict[str, SettingTraits]:
    """Return the traits by key, from the `declaration` in an experiment's `setting_traits`."""
    traits = call_target(declaration) if "_target_" in declaration else declaration
    return {key: SettingTraits(**fields) for key, fields in traits.items()}


def list_packaged_experiments() -> list[str]:
    """Return the names of the experiments that install with mtm."""
    return sorted(file.name.removesuffix(".yaml") for file in _get_packaged_directory().iterdir())


def read_experiment(name: str, config_directory: Path | None = None) -> Settings:
    """Return the unresolved top-level keys of the experiment `name`, or {} if there is none.

    It is looked up in the package and then in `config_directory`. Keys of the experiments that
    its defaults list names are included.
    """
    directories = [_get_packaged_directory()]
    if config_directory:
        directories.append(config_directory / "experiment")
    candidates = (directory / f"{name.removesuffix('.yaml')}.yaml" for directory in directories)
    file = next((file for file in candidates if file.is_file()), None)
    if file is None:
        return {}
    content: Any = OmegaConf.to_container(OmegaConf.create(file.read_text("utf-8")))
    inherited: Settings = {}
    for entry in content.get("defaults", []):
        if isinstance(entry, str) and "/" not in entry and entry != name:
            inherited |= read_experiment(entry, config_directory)
    return inherited | content


def _get_packaged_directory() -> Traversable:
    return files("mtm.conf") / "experiment"
