"""Choosing a column's type from its content: numbers, dates or labels."""

import re

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_float_dtype

from mtm.io.cells import SAMPLE_SIZE, describe_literal_option, matches_all, reject_cells
from mtm.io.labels import merge_label_spellings
from mtm.io.missing_values import (
    mask_label_markers,
    mask_value_markers,
    normalize_value,
    reject_ambiguous_markers,
)
from mtm.io.numbers import (
    downcast_to_integers,
    find_merged_numbers,
    parse_numbers,
    parse_plain_values,
    parse_with_each_mark,
    warn_of_thousands_points,
)
from mtm.io.times import INVALID_DATE_MESSAGE, ISO_DATE, parse_timestamps

_MAX_CATEGORY_COUNT = 20


def infer_type(series: pd.Series) -> pd.Series:
    """Parse `series` as plain numbers, booleans or ISO dates, if all its cells are one of these."""
    sample = map(normalize_value, series.array[:SAMPLE_SIZE])
    if not all(re.fullmatch(r"true|false|[-+.:\d tze]*", cell) for cell in sample):
        return series
    cells = mask_value_markers(series)
    if (plain := parse_plain_values(cells)) is not None:
        warn_of_thousands_points(cells)
        return plain
    if matches_all(cells, ISO_DATE):
        parsed = parse_timestamps(cells)
        if parsed.count() == cells.count():
            return parsed
    return series


def parse_covariate(series: pd.Series) -> pd.Series:
    """Parse `series` as numbers or dates if most cells are, or else as labels.

    Datetime and categorical columns are returned unchanged.
    """
    if is_datetime64_any_dtype(series) or isinstance(series.dtype, pd.CategoricalDtype):
        return series
    cells = mask_value_markers(series)
    best = max(parse_with_each_mark(series), key=pd.Series.count)
    in_digits = best.where(cells.str.contains(r"\d"))  # yes, no and unsure are labels
    if 0 < best.count() == cells.count() or _is_mostly_parsed(in_digits, cells):
        numbers = parse_numbers(series)
        is_codes = not is_float_dtype(series) and _has_numeric_codes(cells, numbers)
        return cells if is_codes else downcast_to_integers(numbers)
    days = parse_timestamps(cells.where(cells.str.fullmatch(ISO_DATE)))
    if _is_mostly_parsed(days, cells):
        reject_cells(series, days.isna() & cells.notna(), INVALID_DATE_MESSAGE)
        return days
    reject_ambiguous_markers(series)
    return merge_label_spellings(mask_label_markers(series))


def _is_mostly_parsed(parsed: pd.Series, cells: pd.Series) -> bool:
    """Return True if 80% of the non-missing cells were parsed, or over half into many values.

    The other cells are then errors, and not labels of a categorical column.
    """
    share = parsed.count() / max(cells.count(), 1)
    return share >= 0.8 or (share > 0.5 and parsed.nunique() > _MAX_CATEGORY_COUNT)


def _has_numeric_codes(cells: pd.Series, numbers: pd.Series) -> bool:
    """Return True if `cells` are long ids, or codes that `numbers` merges, like 3.1 and 3.10."""
    if matches_all(cells, r"\d+") and cells.str.len().max() >= 17:
        return True
    is_merged = find_merged_numbers(cells, numbers)
    if not is_merged.any():
        return False
    if cells.nunique() <= _MAX_CATEGORY_COUNT:
        return True
    # Other spellings, as in 2.05, 2.5, 2.50 and 3, are those of a measurement.
    if matches_all(cells, r"\d+") or matches_all(cells, r"\d+\.(0|[1-9]\d*)"):
        problem = (
            "equals another spelling as a number. If the column holds numbers, write each in one "
            f"way. If it holds labels, pass {describe_literal_option(cells.name)}"
        )
        reject_cells(cells, is_merged, problem)
    return False
