"""What the experiments on a user's file tell the command line."""

import hashlib
from dataclasses import fields
from typing import Any

from mtm.io.readers import list_source_files
from mtm.layout import expand_home
from mtm.study.config import DATA_STAGES, ComparisonConfig, Stage, StudyConfig


def describe_settings(config_class: type[StudyConfig] = StudyConfig) -> dict[str, dict[str, Any]]:
    """Return the `setting_traits` of `config_class`, as conf/config.yaml defines them."""
    traits = {}
    for setting in fields(config_class):
        stage = setting.metadata["stage"]
        key = f"data.{setting.name}" if stage in DATA_STAGES else setting.name
        traits[key] = {
            "syntax": setting.metadata["syntax"],
            "requires_fit": stage in (Stage.VOCABULARY, Stage.SPLIT, Stage.MODEL),
            "affects_cells": stage not in (Stage.REGRESSION, Stage.REPORT),
        }
    return traits


def describe_comparison_settings() -> dict[str, dict[str, Any]]:
    """Return the `setting_traits` of `experiment=compare_models`."""
    return describe_settings(ComparisonConfig)


def name_output_directory(settings: dict[str, str]) -> str | None:
    """Return a directory that differs with the input files and the command line's `settings`."""
    if "data.path" not in settings:
        return None
    data_path = expand_home(settings["data.path"])
    files = [*list_source_files(data_path), expand_home(settings.get("model.path", ""))]
    versions = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    digest = hashlib.sha256(repr([sorted(settings.items()), versions]).encode()).hexdigest()
    return f"outputs/{data_path.resolve().stem}-{digest[:6]}"
