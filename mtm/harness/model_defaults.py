"""The settings in which a cell's model differs from the defaults of its class."""

import inspect
from collections.abc import Iterator
from typing import Any

from hydra.utils import get_object
from omegaconf import DictConfig

from mtm.harness.cell import Cell
from mtm.harness.targets import Settings

SHARED_KEYS = ("n_topics", "epochs", "device")  # top-level settings that the models interpolate


def find_changed_settings(cell: Cell, config: DictConfig) -> dict[str, str]:
    """Return the model settings of `cell` that are not at their defaults, by command-line key.

    `config` is that of its job. A nested target, or null in place of one, defines the model and
    not a setting of it. The seed and the user's files are left out too.
    """
    changed = {}
    for path, value in _iterate_changed_settings(cell.model):
        key = path if path in SHARED_KEYS and value == config[path] else f"model.{path}"
        is_seed = path == "random_state" and value == cell.seed
        if not (is_seed or value is None or key in cell.input_keys or path in cell.candidates):
            changed[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return changed


def _iterate_changed_settings(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    parameters = inspect.signature(get_object(settings["_target_"])).parameters
    for key, value in settings.items():
        if isinstance(value, dict) and "_target_" in value:
            yield from _iterate_changed_settings(value, f"{prefix}{key}.")
        elif not key.startswith("_") and (
            key not in parameters or value != parameters[key].default
        ):
            yield prefix + key, value
