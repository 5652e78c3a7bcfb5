"""Labels of groups: which spellings are one label, and which must stay distinct."""

import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, is_bool_dtype, is_float_dtype, is_integer_dtype

from mtm.io.cells import (
    MAX_EXACT_INTEGER,
    describe_literal_option,
    find_matches,
    format_cells,
    matches_all,
    reject_cells,
    strip_cells,
    to_strings,
)
from mtm.io.numbers import parse_plain_values

# Spreadsheets write numbers of 12 digits or more in scientific notation.
_SCIENTIFIC_ID = r"\d([.,]\d+)?[eE]\+(1[1-9]|[2-9]\d)"
_MIN_OPAQUE_ID_LENGTH = 11


def normalize_label(name: object) -> str:
    """Return `name` in NFKC form, case-folded and with whitespace collapsed, for comparisons."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def merge_label_spellings(series: pd.Series) -> pd.Series:
    """Give labels in `series` that differ in case, spaces or a full stop their commonest form."""
    if not _may_need_merging(to_strings(series).unique().drop_null()):
        return series.astype("str")
    cells = strip_cells(series)
    uses = cells.value_counts(sort=False)
    labels = uses.index.tolist()
    spellings = pd.Index([" ".join(unicodedata.normalize("NFC", c).split()) for c in labels])
    commonest: dict[str, str] = {}
    totals = uses.groupby(spellings, sort=False).sum()
    for spelling in totals.sort_values(ascending=False, kind="stable").index.tolist():
        commonest.setdefault(_get_label_key(spelling), spelling)
    return cells.map({cell: commonest[_get_label_key(cell)] for cell in labels}).astype("str")


def has_strings(series: pd.Series) -> bool:
    """Return True if the values of `series` are strings, whatever its dtype."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return infer_dtype(series.cat.categories) == "string"
    return infer_dtype(series, skipna=True) == "string"


def normalize_group_column(series: pd.Series) -> pd.Series:
    """Apply `merge_label_spellings` if `series` contains strings. Categories keep their order."""
    if not has_strings(series):
        return series
    cells = merge_label_spellings(series)
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return cells
    spellings = dict(zip(series, cells, strict=True))
    order = pd.Index([spellings.get(label, label) for label in series.cat.categories])
    return cells.astype(pd.CategoricalDtype(order.dropna().unique(), series.cat.ordered))


def parse_groups(series: pd.Series) -> pd.Series:
    """Parse the strings `series` as numbers or booleans if that alters no label, else as labels."""
    cells = merge_label_spellings(series)
    values = parse_plain_values(cells)
    if values is None or values.nunique() < cells.nunique():
        return cells
    # 3.10 and 1e3 are labels. 3.0 is how pandas writes an integer column with missing values.
    is_altered = cells.str.contains(r"\.\d+0$|[eE]\+?\d|^\+").any()
    return values if is_bool_dtype(values) or not is_altered else cells


def find_rounded_ids(labels: pd.Series) -> pd.Series:
    """Return a mask of the `labels` that are repeated, and are ids that lost their last digits."""
    if is_float_dtype(labels):
        is_rounded = (labels.abs() >= MAX_EXACT_INTEGER).fillna(False)
    elif is_integer_dtype(labels) and not (labels >= MAX_EXACT_INTEGER).any():
        return pd.Series(False, labels.index)
    else:
        cells = format_cells(labels)
        is_rounded = pd.Series(find_matches(cells, _SCIENTIFIC_ID), labels.index)
        is_long = find_matches(cells, r"\d{17,}")
        if is_long.any() and matches_all(
            cells[is_long], r"\d{15}0+"
        ):  # a spreadsheet keeps 15 digits
            is_rounded |= is_long
    return is_rounded & labels.duplicated(keep=False) if is_rounded.any() else is_rounded


def reject_rounded_ids(labels: pd.Series) -> None:
    """Raise `InputError` if rounding may have merged different ids in `labels`."""
    reject_cells(
        labels,
        find_rounded_ids(labels),
        "is an id that a spreadsheet or a float column has rounded, so different ids may have "
        "merged. Export the column again as text. To use the rounded ids, pass "
        + describe_literal_option(labels.name),
    )


def _get_label_key(label: str) -> str:
    return normalize_label(label).removesuffix(".")


def _may_need_merging(strings: pa.Array) -> bool:
    """Rule out merging with vectorised tests, as a cluster column has many distinct `strings`."""
    labels = pd.Series(strings, dtype="str")
    if not matches_all(labels, r"[!-~]+( [!-~]+)*"):
        return True
    # Generated ids, such as YouTube's and Salesforce's, are case-sensitive.
    is_opaque = (
        matches_all(labels, rf"[\w-]{{{_MIN_OPAQUE_ID_LENGTH},}}")
        and labels.str.len().nunique() == 1
        and labels.str.contains(r"\d[A-Za-z]").any()
    )
    keys = pc.ascii_rtrim(pc.ascii_lower(strings), ".")
    return not (is_opaque or len(keys.unique()) == len(keys))
