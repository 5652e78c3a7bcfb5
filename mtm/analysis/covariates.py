"""The columns of a regression, and the values that a user requests of them."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from mtm.analysis.context import AnalysisContext
from mtm.errors import InputError
from mtm.io.columns import find_column_index
from mtm.io.labels import normalize_label
from mtm.io.numbers import parse_numbers
from mtm.io.type_inference import parse_covariate

MAX_LISTED_COUNT = 20  # of the names or labels in an error message


def read_covariates(context: AnalysisContext, names: list[str], data: Any = None) -> pd.DataFrame:
    """Return the parsed columns `names`, for the readable documents that have all of them.

    They are looked up in the table `data`, then in the corpus. The index is the row in `context`.
    """
    readable_rows = np.flatnonzero(context.has_words)
    if context.corpus is None:
        own = context.environment.set_axis(readable_rows).rename(columns={0: "environment"})
    else:
        own = context.corpus.frame.reset_index(drop=True)
    available = dict(own.items())
    if isinstance(data, pd.DataFrame):
        available |= {column.name: column for column in context.get_columns(data)}
    elif isinstance(data, Mapping):
        available |= {name: context.get_column(values) for name, values in data.items()}
    elif data is not None:
        raise InputError(
            f"data must be a DataFrame or a dict of columns; got {type(data).__name__}."
        )
    return parse_covariates(available, names, readable_rows)


def parse_covariates(
    available: dict[Any, pd.Series], names: list[str], rows: np.ndarray
) -> pd.DataFrame:
    """Parse the `rows` of the `available` columns `names`, indexed by position in `rows`."""
    table = pd.DataFrame(index=rows)
    for name in names:
        table[name] = _parse_column(available[find_name(name, list(available))].loc[rows])
        if table[name].isna().all():
            raise InputError(f"The column {name!r} has no value for any document with words.")
    table = table.reset_index(drop=True).dropna()
    if not len(table):
        raise InputError(f"No document with words has a value in all of the columns {names}.")
    return table


def find_name(name: str, names: list[Any], owner: str = "The table") -> Any:
    """Return the one of `names` that matches `name`, or raise an error with the closest ones."""
    keys = {normalize_label(each): each for each in names}
    if normalize_label(name) in keys:
        return names[find_column_index(name, names)]
    close = [keys[key] for key in get_close_matches(normalize_label(name), keys)]
    suggestion = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    raise InputError(
        f"{owner} has no column {name!r}.{suggestion} Its columns: {list_values(names)}."
    )


def list_values(values: Any) -> str:
    """Return the first `MAX_LISTED_COUNT` of `values` as text."""
    listed = ", ".join(map(repr, list(values)[:MAX_LISTED_COUNT])) or "none"
    return listed + ", ..." * (len(values) > MAX_LISTED_COUNT)


def reject_label(name: Any, label: Any, known: list[Any]) -> NoReturn:
    """Raise the error for a `label` of `name` that is not among the `known` ones."""
    raise InputError(
        f"No document of the regression has {name}={label!r}. There are: {list_values(known)}."
    )


def holds_labels(values: pd.Series) -> bool:
    """Return True for text, booleans and categories, and False for numbers and dates."""
    return is_bool_dtype(values) or not (
        is_numeric_dtype(values) or is_datetime64_any_dtype(values)
    )


def convert_to_numbers(values: Any) -> Any:
    """Return a column or a constant as floats. A date, also as text, is a year with a fraction."""
    if isinstance(values, str):
        return convert_to_numbers(pd.Series([pd.Timestamp(values)])).iloc[0]
    if isinstance(values, int | float):
        return np.float64(values)
    if not isinstance(values, pd.Series):
        raise InputError("expected a number or one column of numbers")
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.cat.categories.dtype)
    if is_datetime64_any_dtype(values):
        local = values.dt.tz_localize(None)
        days = local.dt.day_of_year - 1 + (local - local.dt.normalize()) / pd.Timedelta(days=1)
        return local.dt.year + days / np.where(local.dt.is_leap_year, 366, 365)
    if not is_numeric_dtype(values):
        raise InputError(f"it needs numbers or dates, and {values.name!r} holds labels")
    return values.astype(float)


def parse_requested_values(requested: pd.Series, column: pd.Series) -> pd.Series:
    """Return `requested` with the type of `column`. Labels must occur in `column`."""
    name = column.name
    if requested.empty or requested.isna().any():
        raise InputError(f"Expected one or more values of {name!r}; got {requested.tolist()}.")
    if holds_labels(column):
        labels = column.drop_duplicates()
        exact = {label: index for index, label in enumerate(labels)}
        folded = {normalize_label(label): index for label, index in exact.items()}
        indices = [exact.get(each, folded.get(normalize_label(each), -1)) for each in requested]
        if -1 in indices:
            reject_label(name, requested.tolist()[indices.index(-1)], labels.tolist())
        return labels.iloc[indices].reset_index(drop=True)
    if not is_datetime64_any_dtype(column):
        numbers = parse_numbers(requested.rename(name))
        if numbers.isna().any():
            raise InputError(f"Expected finite values of {name!r}; got {requested.tolist()}.")
        return numbers
    try:
        # A year is the start of that year, and not a count of nanoseconds.
        dates = pd.to_datetime(requested.astype("str"), format="ISO8601")
    except ValueError as error:
        raise InputError(
            f"Expected dates or years for {name!r}; got {list_values(requested.tolist())}."
        ) from error
    return (
        dates if dates.dt.tz is None or column.dt.tz is None else dates.dt.tz_convert(column.dt.tz)
    )


def factorize_rows(keys: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each row's index among the sorted distinct rows, and those rows."""
    if not len(keys.columns):
        return np.zeros(len(keys), dtype=int), keys.iloc[:1]
    codes = keys.groupby(list(keys.columns), observed=True).ngroup().to_numpy()
    return codes, keys.iloc[np.unique(codes, return_index=True)[1]]


def _parse_column(column: pd.Series) -> pd.Series:
    """Parse text as numbers, dates or labels, and durations as days. Yes and no remain labels."""
    if is_bool_dtype(column):
        return column
    if pd.api.types.is_timedelta64_dtype(column):
        return column / pd.Timedelta(days=1)
    parsed = parse_covariate(column)
    if is_numeric_dtype(parsed) and not is_numeric_dtype(column):
        labels = column.astype("str").where(parsed.notna())
        if not labels.str.contains(r"\d").any():
            return labels.groupby(parsed).transform("first")
    return parsed
