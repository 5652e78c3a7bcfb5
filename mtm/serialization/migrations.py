"""Conversion of older files' manifests to the current format. No other module knows an old one."""

from collections.abc import Callable
from typing import Any

CURRENT_VERSION = 2
type Record = dict[str, Any]  # {"class": name, "state": {key: JSON}}

# Version 1 held each object's attributes, including private ones. The changes are listed by class,
# as a user's subclass may have an attribute with the same name as another class's.
_PRIORS = "Prior ARD Horseshoe Normal AbsentPrior"
_GIBBS_MODELS = "FastMTM SAGETopicModel"
_TOPIC_MODELS = f"{_GIBBS_MODELS} TopicModel MTM Switching LDA ProdLDA Scholar BERTopic"
_VERSION_2_KEYS: list[tuple[str, dict[str, str | None]]] = [  # None removes a key
    (_TOPIC_MODELS, {"_environments": "environment_encoder_", "_n_features_out": None}),
    (_TOPIC_MODELS, {"_sklearn_output_config": "sklearn_output_config", "_checksums": None}),
    (_GIBBS_MODELS, {"_global_alpha": "global_alpha_", "_group_alpha": "group_alpha_"}),
    ("SAGEClassifier NaiveBayes SVM UnsupervisedNaiveBayes", {"_column": "label_column_"}),
    ("GeoSAGE GeoMixture MeanLocation TextRegression", {"_columns": "coordinate_columns_"}),
    ("MeanLocation", {"place_": "location_"}),
    ("UnsupervisedNaiveBayes", {"names_": "cluster_classes_"}),
    (_PRIORS, {"_parameters": "parameters", "_buffers": "buffers"}),
]


def migrate_model(encoded: Any, version: int) -> Any:
    """Return `encoded`, the JSON of a model in format `version`, in the current format."""
    for migrate_record in _MIGRATIONS[version - 1 :]:
        encoded = _map_records(encoded, migrate_record)
    return encoded


def _migrate_to_version_2(record: Record) -> Record:
    new_keys: dict[str, str | None] = {}
    for classes, changes in _VERSION_2_KEYS:
        if record["class"] in classes.split():
            new_keys |= changes
    state = {new_keys.get(key, key): value for key, value in record["state"].items()}
    state.pop(None, None)
    if record["class"] in _GIBBS_MODELS.split():
        state.setdefault("n_chains", 1)
    return record | {"state": state}


_MIGRATIONS = [_migrate_to_version_2]


def _map_records(encoded: Any, function: Callable[[Record], Record]) -> Any:
    """Apply `function` to every object's record, innermost first."""
    match encoded:
        case list():
            return [_map_records(item, function) for item in encoded]
        case {"class": _, "state": state}:
            state = {key: _map_records(value, function) for key, value in state.items()}
            return function(encoded | {"state": state})
        case dict():
            return {key: _map_records(value, function) for key, value in encoded.items()}
    return encoded
