"""Inspecting, editing and calling plain dictionaries that name a `_target_`."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from omegaconf import OmegaConf

from mtm.errors import InputError

type Settings = dict[str, Any]

ANY_KEYWORD = "**"


def resolve_config(value: Any) -> Any:
    """Convert a trusted OmegaConf `value` to plain containers, resolving its interpolations."""
    if not OmegaConf.is_config(value):
        return value
    return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)


def escape_interpolations(value: Any) -> Any:
    """Escape the strings in plain containers, so that OmegaConf resolves each to itself."""
    return _map_strings(lambda text: re.sub(r"(\\*)\$\{", r"\1\1\\${", text), value)


def unescape_interpolations(value: Any) -> Any:
    """Invert `escape_interpolations` on `value`. No interpolation is resolved."""
    return _map_strings(lambda text: re.sub(r"(\\*)\1\\\$\{", r"\1${", text), value)


def call_target(settings: Settings, *arguments: Any) -> Any:
    """Call the target of trusted `settings` with `arguments`, and raise its errors unwrapped.

    `settings` are already resolved. Hydra would resolve them again, so it gets only the targets.
    """
    plain = {
        key: copy.deepcopy(value)
        for key, value in settings.items()
        if not (key.startswith("_") or any(find_targets(value)))
    }
    targets = {key: value for key, value in settings.items() if key not in plain}
    try:
        return instantiate(targets, _partial_=True, _convert_="all")(*arguments, **plain)
    except InstantiationException as error:
        raise error.__cause__ or error from None


def list_parameters(settings: Settings) -> list[str]:
    """Return the parameter names of the target of `settings`. `ANY_KEYWORD` stands for **kwargs."""
    try:
        target = get_object(settings["_target_"])
    except (ImportError, KeyError) as error:
        raise InputError(
            f"Cannot import the _target_ {settings.get('_target_')!r}: {error.__cause__ or error}"
        ) from error
    return [
        ANY_KEYWORD if parameter.kind is parameter.VAR_KEYWORD else parameter.name
        for parameter in inspect.signature(target).parameters.values()
    ]


def accepts_setting(settings: Any, path: str) -> bool:
    """Return True if each key of the dotted `path` is an argument of a target in `settings`."""
    if not (isinstance(settings, dict) and "_target_" in settings):
        return False
    key, _, rest = path.partition(".")
    if rest:
        return accepts_setting(settings.get(key), rest)
    return key in [*settings, *list_parameters(settings)]


def get_setting(settings: Any, path: str, default: Any = None) -> Any:
    """Return the value at the dotted `path` of `settings`, or `default` if there is none."""
    for key in path.split("."):
        if not (isinstance(settings, dict) and key in settings):
            return default
        settings = settings[key]
    return settings


def replace_setting(settings: Settings, path: str, value: Any) -> Settings:
    """Return a copy of `settings` that has `value` at the dotted `path`."""
    key, _, rest = path.partition(".")
    return settings | {key: replace_setting(settings[key], rest, value) if rest else value}


def flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value in `settings` with its dotted path, which starts with `prefix`.

    A dictionary that names a target is one value.
    """
    for key, value in settings.items():
        if isinstance(value, dict) and "_target_" not in value:
            yield from flatten_settings(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def find_targets(settings: Any) -> Iterator[str]:
    """Yield every `_target_` in `settings`, at any depth."""
    if isinstance(settings, dict):
        if "_target_" in settings:
            yield settings["_target_"]
        settings = list(settings.values())
    if isinstance(settings, list):
        for value in settings:
            yield from find_targets(value)


def _map_strings(function: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(function, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(function, item) for item in value]
    return function(value) if isinstance(value, str) else value
