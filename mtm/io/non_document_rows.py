"""The rows of a table that are not documents, and the record of their exclusion."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from mtm.io.columns import Columns
from mtm.io.extra_headers import find_extra_headers
from mtm.io.summary_rows import find_summary_rows

_MAX_LISTED_ROW_COUNT = 5


@dataclass(frozen=True)
class ExcludedRow:
    """A row that is not a document.

    Attributes:
        row: Its number among the table's non-empty rows below the header, from 1.
        reason: What the row is, such as "a repeated header".
    """

    row: int
    reason: str


def find_non_document_rows(frame: pd.DataFrame, columns: Columns) -> tuple[ExcludedRow, ...]:
    """Return the extra headers, totals and notes in `frame`, and warn if there are any.

    Args:
        frame: A table with a default index.
        columns: The roles of its columns.
    """
    if frame.empty or columns.has_tokens(frame):
        return ()
    reasons = find_extra_headers(frame, columns.text)
    reasons |= find_summary_rows(
        frame.drop(index=list(reasons)) if reasons else frame, columns.text
    )
    rows = tuple(ExcludedRow(int(index) + 1, reasons[index]) for index in sorted(reasons))
    if rows:
        option = "keep_all_rows=True (command line: data.keep_all_rows=true)"
        warnings.warn(f"{describe_excluded_rows(rows)} To keep them, pass {option}.", stacklevel=3)
    return rows


def clear_rows(frame: pd.DataFrame, rows: Sequence[ExcludedRow]) -> pd.DataFrame:
    """Return `frame` without the strings in `rows`, which makes those rows empty documents."""
    is_excluded = frame.index.isin([excluded.row - 1 for excluded in rows])
    frame = frame.copy(deep=False)
    for index, (_, cells) in enumerate(frame.items() if rows else ()):
        if cells.dtype.kind == "O":
            frame.isetitem(index, cells.mask(is_excluded))
    return frame


def describe_excluded_rows(rows: Sequence[ExcludedRow]) -> str:
    """Return a sentence that lists `rows` by reason, or an empty string if there are none."""
    numbers: dict[str, list[str]] = {}
    for excluded in rows:
        numbers.setdefault(excluded.reason, []).append(str(excluded.row))
    parts = []
    for reason, listed in numbers.items():
        extra_count = len(listed) - _MAX_LISTED_ROW_COUNT
        suffix = f" and {extra_count:,} more" if extra_count > 0 else ""
        noun = "rows" if len(listed) > 1 else "row"
        parts.append(f"{noun} {', '.join(listed[:_MAX_LISTED_ROW_COUNT])}{suffix} ({reason})")
    return f"Left out as not documents: {'; '.join(parts)}." if parts else ""
