"""Fitting one cell's model, and evaluating it. What this module imports is in every provenance."""

import inspect
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mtm.corpus import Splits, split
from mtm.evaluation.evaluators import Frames, get_gamma_options, get_vocabulary
from mtm.evaluation.frames import merge_frames
from mtm.evaluation.hyperparameters import collect_hyperparameters
from mtm.evaluation.prediction import cross_validate
from mtm.evaluation.validation import evaluate_validation
from mtm.harness.cell import Cell
from mtm.harness.targets import Settings, call_target, get_setting
from mtm.inference.kernels.thread_pool import limit_blas_threads
from mtm.models.protocols import get_capabilities


@dataclass(frozen=True)
class CellResult:
    """A cell's fitted model and its evaluation.

    Attributes:
        model_settings: The model's settings, with the candidates that were chosen.
        topic_arrays: The content of topics.npz. It is empty for a model without topics.
    """

    model: Any
    model_settings: Settings
    frames: Frames
    topic_arrays: dict[str, Any]
    device: str


def fit_and_evaluate(cell: Cell, splits: Splits, checkpoint_directory: Path) -> CellResult:
    """Run `cell` on `splits`. A model may keep checkpoints in `checkpoint_directory`."""
    cell.check_settings()
    variants = cell.list_model_variants()
    models = [call_target(settings) for settings in variants]
    start = time.perf_counter()
    with _use_deterministic_sums():
        best = (
            0 if cell.model_file else fit_best_model(models, splits, checkpoint_directory / "fit")
        )
        model = models[best]
        costs = {"fit_seconds": time.perf_counter() - start}
        if (epoch_count := getattr(model, "epochs_", None)) is not None:
            costs["epochs"] = epoch_count
        evaluations = [call_target(each, model, splits) for each in cell.evaluators.values()]
        if not cell.model_file:  # a loaded model may have been trained on these documents
            evaluations.append(evaluate_validation(model, splits))
    selected = {path: get_setting(variants[best], path) for path in cell.candidates}
    evaluations.append(collect_hyperparameters(model, selected))
    cost_scores = pd.DataFrame({"metric": list(costs), "value": list(costs.values())})
    frames = merge_frames([*evaluations, {"scores": cost_scores}])
    if len(curve := pd.DataFrame(getattr(model, "history_", {}))):
        frames["curve"] = curve
    device = getattr(model, "device_", "cpu")
    return CellResult(model, variants[best], frames, _collect_topic_arrays(model, splits), device)


def fit_best_model(models: list[Any], splits: Splits, checkpoint: Path) -> int:
    """Choose one of `models`, leave it fitted on `splits.train`, and return its index.

    The choice is made on the folds if there are any, and otherwise on validation documents. Each
    fit gets a checkpoint path beside `checkpoint`.
    """
    if len(models) == 1:
        best = 0
    elif splits.folds:
        best = int(np.argmax([cross_validate(model, splits) for model in models]))
    elif not len(splits.validation):
        train, validation = split(splits.train)
        best = fit_best_model(models, Splits(train, validation, {}), checkpoint.with_name("trial"))
    else:
        for index, model in enumerate(models):
            _fit_model(model, splits, checkpoint.with_suffix(f".{index}"))
        return int(np.argmax([model.score(splits.validation) for model in models]))
    _fit_model(models[best], splits, checkpoint.with_suffix(".0"))
    return best


def _fit_model(model: Any, splits: Splits, checkpoint: Path) -> None:
    """Pass the checkpoint and the validation documents only if the model's `fit` accepts them."""
    options: dict[str, Any] = {"checkpoint": checkpoint}
    if len(splits.validation):
        options["validation"] = splits.validation
    parameters = inspect.signature(model.fit).parameters
    model.fit(splits.train, **{name: each for name, each in options.items() if name in parameters})


@contextmanager
def _use_deterministic_sums() -> Iterator[None]:
    """Use one thread in torch and BLAS, whose sums would otherwise depend on the launcher."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(limit_blas_threads())
        yield


def _collect_topic_arrays(model: Any, splits: Splits) -> dict[str, Any]:
    if not get_capabilities(model).has_topics:
        return {}
    environments = get_gamma_options(model)
    topic_word = [model.topic_word(environment) for environment in environments.values()]
    return {
        "words": get_vocabulary(model, splits.train).words,
        "gamma": list(environments),
        "topic_word": np.array(topic_word, np.float32),
    }
