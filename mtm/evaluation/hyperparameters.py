"""The hyperparameters that a fit learned or chose, as scores."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mtm.evaluation.evaluators import Frames, build_score_rows
from mtm.models.protocols import ReportsHyperparameters

FITTED_PREFIX = "fitted."  # the metric fitted.prior.a is the final value of model.prior.a


def collect_hyperparameters(model: Any, selected_settings: Mapping[str, Any]) -> Frames:
    """Return a score for each hyperparameter that `model` learned.

    `selected_settings` are the chosen candidates, by dotted path. The numeric ones are added.
    """
    values = {
        path: value for path, value in selected_settings.items() if isinstance(value, int | float)
    }
    if isinstance(model, ReportsHyperparameters):
        values |= model.get_learned_hyperparameters()
    scores = {FITTED_PREFIX + path: float(value) for path, value in values.items()}
    return {"scores": pd.DataFrame(build_score_rows(scores))} if scores else {}
