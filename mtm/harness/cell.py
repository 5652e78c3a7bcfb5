"""A cell: one model, with one seed and one set of settings, on one experiment's data."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

from omegaconf import DictConfig

from mtm.errors import InputError
from mtm.harness.targets import (
    ANY_KEYWORD,
    Settings,
    accepts_setting,
    call_target,
    flatten_settings,
    list_parameters,
    replace_setting,
    resolve_config,
)
from mtm.layout import expand_home


@runtime_checkable
class ChecksSettings(Protocol):
    def check_settings(self) -> None: ...


@dataclass(frozen=True)
class Cell:
    """The resolved settings of one job.

    Attributes:
        candidates: For each dotted model setting, the values to choose from on validation data.
        input_keys: The settings that name a user's files, such as "data.path". They do not affect
            `name`, because a file's content is part of the provenance.
        model_file_key: The model setting that names its file, if it is loaded and not fitted.
        report_keys: The settings that the report applies to a stored fit. `name` ignores them.
    """

    experiment: str
    source: str
    model_name: str
    seed: int
    data: Settings
    model: Settings
    candidates: dict[str, list[Any]]
    evaluators: dict[str, Settings]
    input_keys: list[str]
    model_file_key: str | None = None
    report_keys: list[str] = field(default_factory=list)

    @classmethod
    def from_config(cls, config: DictConfig, model_name: str) -> Self:
        """Build the cell of a job's `config`. `model_name` is its choice from conf/model/."""
        model, candidates = _resolve_model(config)
        sections = {"data": _resolve_data(config), "model": model}
        for input_key in config.inputs:
            section, _, key = input_key.partition(".")
            if isinstance(path := sections[section].get(key), str):
                sections[section][key] = os.path.expanduser(path)
        return cls(
            experiment=config.experiment,
            source=config.source.name,
            model_name=model_name,
            seed=config.seed,
            data=sections["data"],
            model=model,
            candidates=candidates,
            evaluators=resolve_config(config.evaluators),
            input_keys=list(config.inputs),
            model_file_key=resolve_config(config.model_loaders).get(model.get("_target_")),
        )

    @cached_property
    def name(self) -> str:
        ignored = {*self.input_keys, *self.report_keys}
        data, model = (
            {key: value for key, value in settings.items() if prefix + key not in ignored}
            for prefix, settings in [("data.", self.data), ("model.", self.model)]
        )
        identity = json.dumps([data, model, self.candidates, self.evaluators], sort_keys=True)
        digest = hashlib.sha256(identity.encode()).hexdigest()
        return f"{self.model_name}-seed{self.seed}-{digest[:10]}"

    @property
    def input_paths(self) -> list[Path]:
        settings = {f"data.{key}": value for key, value in self.data.items()}
        settings |= {f"model.{key}": value for key, value in self.model.items()}
        return [Path(settings[key]) for key in self.input_keys if settings.get(key)]

    @property
    def model_file(self) -> Path | None:
        """The file of a model that is loaded and not fitted."""
        if self.model_file_key is None:
            return None
        if not self.model.get(self.model_file_key):
            key = f"model.{self.model_file_key}"
            raise InputError(f"{key} must name the saved model's file, as in {key}=ads.mtm")
        return expand_home(self.model[self.model_file_key])

    def list_model_variants(self) -> list[Settings]:
        """Return the model's settings under each combination of the candidates."""
        variants = [self.model]
        for path, values in self.candidates.items():
            variants = [
                replace_setting(variant, path, value)
                for variant, value in product(variants, values)
            ]
        return variants

    def check_settings(self, requires_local_device: bool = True) -> None:
        """Raise `InputError` for a setting that is invalid whatever the data.

        Unless `requires_local_device`, a requested GPU need not be on this machine.
        """
        parameters = list_parameters(self.data)
        unknown = [key for key in self.data if key not in ("_target_", *parameters)]
        if unknown and ANY_KEYWORD not in parameters:
            raise InputError(
                f"There is no setting 'data.{unknown[0]}'. "
                f"Expected one of: {', '.join(parameters)}."
            )
        if self.model_file:
            call_target(self.model)
            return
        for settings in self.list_model_variants():
            if settings.get("device") == "cuda" and not requires_local_device:
                settings = settings | {"device": "cpu"}
            model = call_target(settings)
            if isinstance(model, ChecksSettings):
                model.check_settings()


def _resolve_model(config: DictConfig) -> tuple[Settings, dict[str, list[Any]]]:
    """Apply the `model.<key>` overrides that the model accepts. Each replaces its candidates."""
    model = _apply_protocol(resolve_config(config.model), config.protocol)
    candidates = model.pop("candidates", None) or {}
    for path, value in flatten_settings(resolve_config(config.model_settings)):
        if accepts_setting(model, path):
            model = replace_setting(model, path, value)
            candidates = {
                key: values
                for key, values in candidates.items()
                if not f"{key}.".startswith(f"{path}.")
            }
    return model, candidates


def _resolve_data(config: DictConfig) -> Settings:
    if not config.sources:
        return resolve_config(config.data)
    if config.source.name not in config.sources:
        expected = " or ".join(f"source={name!s}" for name in config.sources)
        raise InputError(
            f"experiment={config.experiment} requires {expected}; got source={config.source.name}."
        )
    source_data = resolve_config(config.sources[config.source.name])
    return _apply_protocol(source_data, config.protocol) | resolve_config(config.data)


def _apply_protocol(settings: Settings, protocol: str) -> Settings:
    """Replace the key `protocols` of `settings` with its entries for `protocol`, if any."""
    by_protocol = settings.pop("protocols", {})
    return settings | by_protocol.get(protocol, {})
