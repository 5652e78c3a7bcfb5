"""Reading spreadsheet workbooks."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import pyarrow as pa
from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mtm.errors import InputError
from mtm.io.batches import build_batch_from_rows
from mtm.io.compression import ExpansionBudget, check_archive_size
from mtm.io.headers import find_header_row, has_all_names, resolve_table_name, select_table
from mtm.io.merged_cells import fill_merged_cells, read_ods_merged_ranges

_MIN_SPARSE_SHEET_AREA = 100_000  # in cells

type SparseRow = dict[int, str]  # the non-empty cells, by column index


def read_workbook(
    path: Path, names: Sequence[str], sheet: str | int | None, budget: ExpansionBudget
) -> Iterator[pa.RecordBatch]:
    """Read `sheet` of `path`, within `budget`: by default, the visible one that has `names`."""
    is_sparse = False
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_archive_size(archive, budget)
            is_sparse = _has_sparse_sheet(archive)
    with CalamineWorkbook.from_path(path) as book:
        visible_names, hidden_names = _list_worksheets(book)
        selected_names = visible_names
        if sheet is not None:
            selected_names = [resolve_table_name(book.sheet_names, sheet, "sheet")]
        tables = {}
        for name in selected_names:
            rows = (
                _stream_xlsx_rows(path, name)
                if is_sparse
                else _read_dense_rows(path, book, name, names)
            )
            if len(table := _extract_table(rows, names)) > 1:
                tables[name] = table
    headers = {name: table[0] for name, table in tables.items()}
    has_match = any(has_all_names(header, names) for header in headers.values())
    if sheet is None and hidden_names and not has_match:
        raise InputError(
            f"No visible sheet has the columns {list(names)}. The columns by sheet: {headers}. "
            f"The hidden sheets {hidden_names} are read only if sheet= names one."
        )
    if tables:
        header, *body = tables[select_table(headers, names, "sheet")]
        yield build_batch_from_rows(header, body)


def _list_worksheets(book: CalamineWorkbook) -> tuple[list[str], list[str]]:
    """Return the names of the visible worksheets, and of the hidden ones."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible_names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    return visible_names, [sheet.name for sheet in sheets if sheet.name not in visible_names]


def _has_sparse_sheet(archive: ZipFile) -> bool:
    """Return True if an .xlsx sheet spans more cells than its XML has bytes.

    calamine allocates the whole rectangle that a sheet spans, which one distant cell makes huge.
    """
    for member in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            xml = archive.read(member)
            if letters := set(re.findall(rb' r="([A-Z]{1,3})\d', xml)):
                width = max(map(_parse_column_letters, letters))
                last_row = re.match(rb'(?s).* r="[A-Z]*(\d+)"', xml)
                area = width * int(last_row[1]) if last_row else 0
                if area > max(len(xml), _MIN_SPARSE_SHEET_AREA):
                    return True
    return False


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _read_dense_rows(
    path: Path, book: CalamineWorkbook, sheet_name: str, names: Sequence[str]
) -> Iterable[Sequence[Any]]:
    try:
        sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # .ods
        sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=False)
        merged_ranges = read_ods_merged_ranges(path, sheet_name)
    if not sheet.height:
        return []
    if not merged_ranges:
        return sheet.iter_rows(empty_as_none=True)
    rows = [
        [None if cell == "" else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    fill_merged_cells(rows, merged_ranges, names)
    return rows


def _stream_xlsx_rows(path: Path, sheet_name: str) -> Iterator[Sequence[Any]]:
    """Read rows in constant memory, several times slower than calamine does."""
    import openpyxl  # slow to import, and rarely needed

    # openpyxl warns of styles and extensions that it does not support.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet_name]
        sheet.reset_dimensions()  # which would pad every row to the full width
        yield from sheet.iter_rows(values_only=True)


def _extract_table(rows: Iterable[Sequence[Any]], names: Sequence[str]) -> list[list[str]]:
    """Return the header and the non-empty rows below it, without empty columns."""
    sparse_rows: list[SparseRow] = []
    for row in rows:
        if row.count(None) < len(row):
            cells = {i: _format_cell(value) for i, value in enumerate(row) if value is not None}
            sparse_rows.append({index: cell for index, cell in cells.items() if cell})
    if not sparse_rows:
        return []
    start = find_header_row((list(row.values()) for row in sparse_rows), names)
    header = sparse_rows[start]
    # A row with nothing in a named column is a stray cell or a note beside the table.
    table = [row for row in sparse_rows[start:] if not header.keys().isdisjoint(row)]
    column_indices = sorted(set().union(*table))
    return [[row.get(index, "") for index in column_indices] for row in table]


def _format_cell(value: Any) -> str:
    """Format `value` as it would appear in a CSV file."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return f"{Decimal(repr(value)):.0f}"  # the stored digits, and never an exponent
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).strip()
