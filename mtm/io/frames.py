"""Giving the cells of a user's DataFrame the meaning that they would have in a file."""

from collections.abc import Collection

import pandas as pd
from pandas.api.types import is_numeric_dtype

from mtm.io.cells import mask_cells
from mtm.io.columns import Columns, resolve_column_names
from mtm.io.labels import (
    find_rounded_ids,
    has_strings,
    normalize_group_column,
    reject_rounded_ids,
)
from mtm.io.missing_values import find_markers, mask_label_markers
from mtm.io.non_document_rows import ExcludedRow, clear_rows, find_non_document_rows
from mtm.io.times import parse_dates


def normalize_frame(
    frame: pd.DataFrame,
    columns: Columns,
    *,
    literal_columns: Collection[str] = (),
    date_order: str | None = None,
    keep_all_rows: bool = False,
) -> tuple[pd.DataFrame, tuple[ExcludedRow, ...]]:
    """Normalize the names, index, missing values, group labels and times of `frame`.

    `columns` gives the roles. See `Corpus.from_frame` for the other parameters.

    Returns:
        The table, and its rows that are not documents. Those are emptied and not dropped, so that
        the rows still match the caller's.
    """
    frame = columns.rename_columns(frame).reset_index(drop=True)
    excluded_rows = () if keep_all_rows else find_non_document_rows(frame, columns)
    frame = clear_rows(frame, excluded_rows)
    literal_columns = resolve_column_names(literal_columns, frame)
    for name in literal_columns.difference(columns.names):
        frame[name] = frame[name].astype("category")
    if columns.text not in literal_columns and has_strings(texts := frame[columns.text]):
        frame[columns.text] = mask_cells(texts, find_markers(texts))
    for name in columns.groups:
        labels = frame[name]
        if name not in literal_columns and name != columns.time:
            reject_rounded_ids(labels)
            # A categorical declares its labels. And as a DataFrame has NaN for missing values,
            # an NA that may be North America is not ambiguous, as it is in a file.
            if has_strings(labels) and not isinstance(labels.dtype, pd.CategoricalDtype):
                labels = mask_label_markers(labels)
        frame[name] = normalize_group_column(labels)
    if columns.time is not None:
        keep_numbers = columns.time in literal_columns
        frame[columns.time] = parse_dates(frame[columns.time], date_order, keep_numbers)
    return frame, excluded_rows


def list_literal_columns(frame: pd.DataFrame, columns: Columns) -> list[str]:
    """Return the `literal_columns` that treat new rows like those of `frame`, with `columns`."""
    names = [
        name
        for name in columns.groups
        if find_markers(frame[name]).any() or find_rounded_ids(frame[name]).any()
    ]
    if not columns.has_tokens(frame) and find_markers(frame[columns.text]).any():
        names.append(columns.text)
    if columns.time is not None and is_numeric_dtype(frame[columns.time]):
        names.append(columns.time)
    return names
