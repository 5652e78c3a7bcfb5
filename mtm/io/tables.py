"""Reading a file of any supported format into a typed table."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from mtm.errors import InputError
from mtm.io.arrow_columns import convert_arrow_column
from mtm.io.batches import EXPLICIT_MISSING_METADATA
from mtm.io.cells import format_cells, mask_cells
from mtm.io.columns import Columns, resolve_column_names
from mtm.io.labels import merge_label_spellings, parse_groups, reject_rounded_ids
from mtm.io.missing_values import (
    find_markers,
    mask_label_markers,
    mask_listed_values,
    reject_ambiguous_markers,
)
from mtm.io.non_document_rows import ExcludedRow, find_non_document_rows
from mtm.io.readers import read_batches
from mtm.io.times import parse_dates
from mtm.io.type_inference import infer_type


def read_table(
    path: Path,
    columns: Columns,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    missing: Sequence[str] = (),
    literal_columns: Collection[str] = (),
    date_order: str | None = None,
    keep_all_rows: bool = False,
) -> tuple[pd.DataFrame, tuple[ExcludedRow, ...]]:
    """Read the documents in `path`, and infer each column's type from its role and content.

    `columns` gives the roles. See `Corpus.from_file` for the other parameters.

    Returns:
        The table, and the non-empty rows that it omits because they are not documents.
    """
    batches = list(read_batches(path, columns.names, sheet, encoding))
    frame = _build_frame(pa.Table.from_batches(batches)) if batches else pd.DataFrame()
    if frame.empty:
        raise InputError(f"{path} is empty: it has no rows below a header.")
    frame = columns.rename_columns(frame)
    excluded_rows = () if keep_all_rows else find_non_document_rows(frame, columns)
    if excluded_rows:
        frame = frame.drop(index=[row.row - 1 for row in excluded_rows]).reset_index(drop=True)
    if frame.empty:
        raise InputError(f"{path} is empty: it has only header rows.")

    literal_columns = resolve_column_names(literal_columns, frame)
    has_markers = batches[0].schema.metadata != EXPLICIT_MISSING_METADATA
    typed_columns = []
    for name, cells in frame.items():
        is_literal = name in literal_columns
        if name in (columns.text, columns.id):
            is_text = name == columns.text
            if not (is_text and cells.dtype == object):  # lists of tokens
                cells = format_cells(cells)
            if is_text and has_markers and not is_literal and cells.dtype == "str":
                cells = mask_cells(cells, find_markers(cells))
        else:
            if missing or cells.dtype == object:
                cells = mask_listed_values(format_cells(cells), missing)
            if name == columns.time:
                cells = parse_dates(cells, date_order, keep_numbers=is_literal)
            elif name in columns.groups:
                cells = _convert_groups(cells, has_markers, is_literal)
            else:
                cells = _convert_covariate(cells, has_markers, is_literal)
        typed_columns.append(cells)
    return pd.concat(typed_columns, axis="columns"), excluded_rows


def _build_frame(table: pa.Table) -> pd.DataFrame:
    """Drop the empty rows. An unnamed column is numbered, or dropped if it is empty."""
    columns = []
    is_filled = np.zeros(len(table), dtype=bool)
    for number, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True), 1):
        cells = convert_arrow_column(column)
        is_filled |= cells.notna().to_numpy()
        if name.strip() or cells.count():
            columns.append(cells.rename(name.strip() or f"column {number}"))
    if not is_filled.any():
        return pd.DataFrame()
    frame = pd.concat(columns, axis="columns")
    return frame if is_filled.all() else frame[is_filled].reset_index(drop=True)


def _convert_groups(cells: pd.Series, has_markers: bool, is_literal: bool) -> pd.Series:
    cells = format_cells(cells)
    if not is_literal:
        reject_rounded_ids(cells)
        if has_markers and find_markers(cells).any():
            reject_ambiguous_markers(cells)
            cells = mask_label_markers(cells)
    return parse_groups(cells)


def _convert_covariate(cells: pd.Series, has_markers: bool, is_literal: bool) -> pd.Series:
    """Labels that `parse_covariate` would take for numbers or markers become a categorical."""
    if not is_literal:
        if cells.dtype != "str" or (cells := infer_type(cells)).dtype != "str":
            return cells
        if has_markers:
            return mask_label_markers(cells)
        if not find_markers(cells).any():
            return cells
    return merge_label_spellings(format_cells(cells)).astype("category")
