"""Parsing columns of strings as numbers, in their common notations."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from mtm.io.cells import (
    MAX_EXACT_INTEGER,
    describe_first_cell,
    matches_all,
    reject_cells,
    to_strings,
)
from mtm.io.missing_values import mask_value_markers

_BOOLEAN_DIGITS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# A plain number has no leading zero: a value with one is a code, such as a ZIP code.
_INTEGER = r"[-+]?(0|[1-9][0-9]*)"
_PLAIN_NUMBER = rf"({_INTEGER}(\.[0-9]*)?|[-+]?\.[0-9]+)([eE][-+]?[0-9]+)?"
_POINT_GROUPED = r"-?[1-9]\d{0,2}\.\d{3}"


def parse_numbers(series: pd.Series) -> pd.Series:
    """Parse `series` as floats: numbers with either decimal mark, or yes and no. Missing is NaN."""
    candidates = parse_with_each_mark(series)
    best = max(candidates, key=pd.Series.count)
    reject_cells(series, best.isna() & mask_value_markers(series).notna(), "is not a number")
    for other in candidates:
        if other.count() == best.count():
            reject_cells(
                series,
                best.notna() & (best != other),
                "may hold a decimal mark or a thousands separator. Save the column without "
                "thousands separators, and with a decimal point and two or four decimals",
            )
    return best


def parse_with_each_mark(series: pd.Series) -> list[pd.Series]:
    """Parse `series` once for each possible decimal mark. A cell that does not parse is NaN."""
    if is_numeric_dtype(series):
        floats = series.astype(float)
        return [floats.where(np.isfinite(floats))]
    cells = mask_value_markers(series)
    if matches_all(cells, f"0*{_PLAIN_NUMBER}") and not _has_thousands_points(cells):
        return [cast_to_floats(cells)]
    cells = cells.str.normalize("NFKC").str.lower().replace(_BOOLEAN_DIGITS).str.replace("−", "-")
    return [_parse_with_marks(cells, ".", ","), _parse_with_marks(cells, ",", ".")]


def parse_plain_values(cells: pd.Series) -> pd.Series | None:
    """Parse the strings `cells` as numbers or booleans in programming notation.

    Returns:
        None if a cell is neither, or if parsing would merge values such as `3.1` and `3.10`.
    """
    if matches_all(cells, "(?i:true|false)"):
        truth = cells.str.lower() == "true"
        return truth.astype("boolean").mask(cells.isna()) if cells.hasnans else truth
    if matches_all(cells, _INTEGER):
        try:
            integers = pc.ascii_ltrim(to_strings(cells), "+").cast(pa.int64())
        except pa.ArrowInvalid:  # ids beyond int64 stay strings
            return None
        return convert_integers(integers).set_axis(cells.index).rename(cells.name)
    if not matches_all(cells, _PLAIN_NUMBER) or _has_thousands_points(cells):
        return None
    floats = cast_to_floats(cells)
    return None if find_merged_numbers(cells, floats).any() else downcast_to_integers(floats)


def warn_of_thousands_points(cells: pd.Series) -> None:
    """Warn if all the strings `cells` are like `1.200`, so that their scale is ambiguous."""
    if matches_all(cells, _POINT_GROUPED) and (is_padded := cells.str.endswith("0")).any():
        problem = "is read as a decimal. If its point separates thousands, save the column without"
        warnings.warn(describe_first_cell(cells, is_padded, f"{problem} separators"), stacklevel=2)


def find_merged_numbers(cells: pd.Series, floats: pd.Series) -> pd.Series:
    """Return a mask of the strings `cells` whose value in `floats` has several spellings.

    `3.1` and `3.10` are two spellings, as are `01` and `1`. `12` and `12.0` are one.
    """
    is_merged = pd.Series(False, cells.index)
    number_count = floats.nunique()
    if number_count == floats.count() or number_count == len(
        to_strings(cells).drop_null().unique()
    ):
        return is_merged
    spellings = cells.where(cells.str.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?") & floats.notna())
    spellings = spellings.str.replace(r"^-(0\.?0*)$", r"\1", regex=True)  # a rounded negative
    spellings = spellings.str.replace(r"\.0*$", "", regex=True)
    return is_merged | (spellings.groupby(floats.to_numpy()).transform("nunique") > 1)


def convert_integers(integers: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Convert the Arrow int64 array `integers` to a series, which is nullable only if needed."""
    series = integers.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return series if integers.null_count else series.astype("int64")


def downcast_to_integers(floats: pd.Series) -> pd.Series:
    """Return `floats` as integers, if all of them are exact integers."""
    known = floats.dropna()
    if (known.abs() < MAX_EXACT_INTEGER).all() and (known == known.round()).all():
        return floats.astype("Int64" if floats.hasnans else "int64")
    return floats


def cast_to_floats(cells: pd.Series) -> pd.Series:
    """Cast `cells`, which are valid numbers or missing, in Arrow: pandas would loop in Python."""
    floats = to_strings(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(floats, cells.index, name=cells.name)


def _has_thousands_points(cells: pd.Series) -> bool:
    """Detect a mix such as 1.234 and 35. Decimals would have 35.000, or others such as 1.2."""
    return bool(
        matches_all(cells, rf"(0|-?[1-9]\d{{0,2}}|{_POINT_GROUPED})")
        and cells.str.contains(".", regex=False).any()
        and cells.str.fullmatch(r"-?[1-9]\d*").any()
    )


def _parse_with_marks(cells: pd.Series, decimal: str, thousands: str) -> pd.Series:
    mark, gap = re.escape(decimal), f"[{thousands} '’]"
    number = rf"[-+]?(([1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|[0-9]+)({mark}[0-9]*)?|{mark}[0-9]+)"
    matching = cells.where(cells.str.fullmatch(rf"{number}(e[-+]?[0-9]+)?"))
    return cast_to_floats(matching.str.replace(gap, "", regex=True).str.replace(decimal, "."))
