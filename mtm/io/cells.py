"""Vectorised operations on a column of strings, which the parsers share."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_datetime64_any_dtype, is_float_dtype, is_integer_dtype

from mtm.errors import InputError

MAX_EXACT_INTEGER = 2**53  # of a float64
SAMPLE_SIZE = 100


def format_cells(series: pd.Series) -> pd.Series:
    """Return the values of `series` as the strings that a CSV file would have."""
    if series.dtype == "str":
        return series
    if is_datetime64_any_dtype(series) and series.dt.normalize().equals(series):
        return series.dt.strftime("%Y-%m-%d").astype("str")
    if is_integer_dtype(series):  # pandas would loop in Python
        return from_strings(pa.array(series).cast(pa.large_string()), series)
    cells = series.astype("string").astype("str")
    if is_float_dtype(series):
        return cells.mask(series.abs() < MAX_EXACT_INTEGER, cells.str.removesuffix(".0"))
    return cells


def to_strings(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Return `series` as Arrow strings. Arrow's kernels avoid a millisecond per pandas call."""
    try:
        return pa.array((series if series.dtype == "str" else series.astype("str")).array)
    except UnicodeError:  # binary data, or a lone surrogate, as in a truncated tweet
        encoded = series.map(lambda cell: str(cell).encode(errors="replace"), na_action="ignore")
        return pa.array(encoded, pa.large_string(), from_pandas=True)


def from_strings(strings: pa.Array | pa.ChunkedArray, like: pd.Series) -> pd.Series:
    """Return the Arrow `strings` as a series with the index and name of `like`."""
    return pd.Series(pd.array(strings, dtype="str"), like.index, name=like.name, copy=False)


def to_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return the Arrow booleans `flags` as a writable mask, in which null is False."""
    return np.array(flags.fill_null(False), dtype=bool)


def find_matches(series: pd.Series, pattern: str) -> np.ndarray:
    """Return a mask of the cells of `series` that match all of the RE2 expression `pattern`."""
    return to_mask(pc.match_substring_regex(to_strings(series), f"^(?:{pattern})$"))


def strip_cells(series: pd.Series) -> pd.Series:
    """Return `series` as strings without surrounding whitespace. An empty string is missing."""
    strings = to_strings(series)
    stripped = pc.utf8_trim_whitespace(strings)
    is_empty = to_mask(pc.equal(pc.binary_length(stripped), 0))
    is_unchanged = series.dtype == "str" and stripped.equals(strings)
    return mask_cells(series if is_unchanged else from_strings(stripped, series), is_empty)


def mask_cells(cells: pd.Series, is_missing: pd.Series | np.ndarray) -> pd.Series:
    """Return `cells` with NaN where `is_missing`. Unlike `Series.mask`, avoid a needless copy."""
    return cells.mask(is_missing) if is_missing.any() else cells


def matches_all(cells: pd.Series, pattern: str) -> bool:
    """Return True if `cells` has values, and all match the regular expression `pattern`."""
    strings = to_strings(cells).drop_null()
    parts = (strings[:SAMPLE_SIZE], strings)  # the sample rules out most columns
    return all(pc.all(pc.match_substring_regex(part, f"^(?:{pattern})$")).as_py() for part in parts)


def map_distinct(cells: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Return `convert(cells)` for an elementwise `convert`, evaluated on the distinct values."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return convert(pd.Series(distinct)).take(codes).set_axis(cells.index).rename(cells.name)


def reject_cells(series: pd.Series, is_invalid: pd.Series | np.ndarray, problem: str) -> None:
    """Raise `InputError` with `problem` for the first cell of `series` that `is_invalid`."""
    if is_invalid.any():
        raise InputError(describe_first_cell(series, is_invalid, problem))


def describe_first_cell(
    series: pd.Series, is_selected: pd.Series | np.ndarray, problem: str
) -> str:
    """Return a sentence with `problem` about the first cell of `series` that `is_selected`."""
    index = int(np.argmax(is_selected))
    # A subset of a corpus keeps the full table's row indices as its index.
    row = series.index[index] if series.index.dtype.kind == "i" else index
    return f"Column {series.name!r}, row {row + 1}: {str(series.iloc[index])!r} {problem}."


def describe_literal_option(column: object) -> str:
    """Return the argument and the command-line setting that take `column` as it is written."""
    return f'literal_columns="{column}" (command line: data.literal_columns={column})'
