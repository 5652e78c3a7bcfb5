"""The sentences in which captions give a sweep's settings."""

from collections.abc import Mapping, Sequence

import pandas as pd

from mtm.evaluation.hyperparameters import FITTED_PREFIX


def describe_settings(
    setting_values: Mapping[str, Sequence[str]], scores: pd.DataFrame
) -> list[str]:
    """Return a sentence for each fixed setting, and for each that is only an initial value.

    Args:
        setting_values: The distinct values of each command-line setting.
        scores: Those of all cells, with the settings as columns.
    """
    sentences = []
    for key, values in setting_values.items():
        setting = f"{key}={values[0]}" if len(values) == 1 else key
        if fitted := _format_fitted_values(key, scores):
            sentences.append(f"{setting} is an initial value (fitted: {fitted}).")
        elif len(values) == 1:
            sentences.append(f"{setting}.")
    return sentences


def _format_fitted_values(key: str, scores: pd.DataFrame) -> str:
    """Return the range of what the cells that have the setting `key` learned for it, or ""."""
    if not key.startswith("model."):
        return ""
    metric = FITTED_PREFIX + key.removeprefix("model.")
    is_exact = (scores.metric == metric) & (scores[key] != "")
    is_nested = scores.metric.str.startswith(f"{metric}.") & scores[key].str.startswith("{")
    ranges = []
    for name, values in scores[is_exact | is_nested].groupby("metric").value:
        limits = dict.fromkeys(f"{value:.3g}" for value in (values.min(), values.max()))
        ranges.append(f"{str(name).rpartition('.')[2]}={' to '.join(limits)}")
    return ", ".join(ranges)
