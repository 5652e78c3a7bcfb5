"""Mean topic shares and their contrasts, by any columns, with intervals over units and seeds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.context import AnalysisContext
from mtm.analysis.contrasts import record_groups
from mtm.analysis.covariates import factorize_rows
from mtm.analysis.hidden_topics import drop_hidden_topics
from mtm.analysis.intervals import (
    compute_q_values,
    describe_too_few_clusters,
)
from mtm.analysis.linear_designs import CellMeans, Partition
from mtm.analysis.share_model import ShareModel
from mtm.errors import InputError

MAX_PERIOD_COUNT = 30
PERIOD_FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
RESULT_COLUMNS = (
    "topic",
    "share",
    "difference",
    "se",
    "low",
    "high",
    "p",
    "q",
    "documents",
    "reason",
)


def compute_prevalence(
    context: AnalysisContext, by: Any = None, contrast: Any = None, period: str | None = None
) -> pd.DataFrame:
    """Return the table of `model.prevalence`.

    Args:
        context: The documents and the fitted topics.
        by: Column names, or a table. By default, the environment columns.
        contrast: Two labels of the first column, or one to compare with all the others.
        period: The period that dates are rounded down to: a key of `PERIOD_FREQUENCIES`. By
            default, the shortest that gives at most `MAX_PERIOD_COUNT` distinct values.
    """
    keys = context.environment if by is None else _read_key_columns(context, by, period)
    dependence = context.dependence.condition_on(keys)
    if contrast is None:
        side = np.ones(len(keys), dtype=int)
    elif len(keys.columns):
        labels, keys = keys.iloc[:, 0], keys.iloc[:, 1:]
        side = context.encode_contrast(labels, contrast)
    else:
        raise InputError(
            f"contrast={contrast!r} requires an environment or a column in `by`; got neither."
        )
    is_used = (side != 0) & keys.notna().all(axis=1).to_numpy()
    if not is_used.any():
        raise InputError(
            f"No document with words has a value in all of the columns by={list(keys.columns)}."
        )

    stratum, strata = factorize_rows(keys[is_used])
    cell = np.full(len(side), -1)
    cell[is_used] = 2 * stratum + (side[is_used] < 0)
    partition = Partition.from_cells(cell, dependence)
    estimates = _estimate_strata(context, partition, len(strata), is_contrast=contrast is not None)
    estimates = drop_hidden_topics(estimates, context.hidden_topics)
    if contrast is not None:
        estimates["q"] = compute_q_values(estimates.p)
    reasons = {True: describe_too_few_clusters(dependence.unit_name), False: None}
    estimates["documents"] = np.bincount(stratum)[estimates.row]
    estimates["reason"] = estimates.se.isna().map(reasons).astype("str")
    table = join_row_keys(estimates, strata)
    table.attrs["note"] = dependence.describe_units()
    return table if contrast is None else record_groups(table, labels, contrast)


def join_row_keys(estimates: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Replace the column `row` of `estimates` with that row of `keys`, and sort by topic."""
    # The prefix keeps a result column from overwriting a user's column of the same name.
    keys = keys.rename(columns=lambda name: f"your_{name}" if name in RESULT_COLUMNS else name)
    row_keys = keys.iloc[estimates.row].set_axis(estimates.index)
    table = pd.concat([row_keys, estimates.drop(columns="row")], axis=1)
    return table.set_index("topic").sort_index(kind="stable").reset_index()


def _read_key_columns(context: AnalysisContext, by: Any, period: str | None) -> pd.DataFrame:
    """Return the columns `by` for the documents with words, with dates rounded to `period`."""
    keys: dict[Any, pd.Series] = {}
    for position, column in enumerate(context.get_columns(by), start=1):
        name = "group" if column.name is None else column.name
        if name in keys:
            name = f"{name}_{position}"
        keys[name] = column[context.has_words].reset_index(drop=True)
        if pd.api.types.is_datetime64_any_dtype(column):
            keys[name] = _round_to_period(keys[name], period)
    if period and not any(map(pd.api.types.is_datetime64_any_dtype, keys.values())):
        raise InputError(
            f"period={period!r} requires a column of dates in `by`; got {list(keys)}. To parse a "
            "column as dates, pass it as the corpus's `time`."
        )
    return pd.DataFrame(keys, index=context.environment.index)


def _round_to_period(dates: pd.Series, period: str | None) -> pd.Series:
    """Return the start of each date's period. See `compute_prevalence` for the default."""
    if period not in (None, *PERIOD_FREQUENCIES):
        raise InputError(f"period must be one of {', '.join(PERIOD_FREQUENCIES)}; got {period!r}.")
    local_dates = dates.dt.tz_localize(None).dt
    if period:
        return local_dates.to_period(PERIOD_FREQUENCIES[period]).dt.start_time
    for frequency in PERIOD_FREQUENCIES.values():
        starts = local_dates.to_period(frequency).dt.start_time
        if starts.nunique() <= MAX_PERIOD_COUNT:
            break
    return starts


def _estimate_strata(
    context: AnalysisContext, partition: Partition, n_strata: int, is_contrast: bool
) -> pd.DataFrame:
    """Estimate each stratum's share or contrast. Stratum s has the cells 2 s and 2 s + 1."""
    model = ShareModel.from_context(context, CellMeans(partition, 2 * n_strata))
    cells = sparse.eye_array(2 * n_strata, format="csr")
    if not is_contrast:
        return model.estimate_combinations(cells[::2]).tabulate_shares()
    return model.estimate_combinations(cells[::2] - cells[1::2]).tabulate_differences()
