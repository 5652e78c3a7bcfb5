"""Merged cells of a worksheet, whose value is stored in their first row only."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from mtm.io.headers import find_header_row
from mtm.io.labels import normalize_label

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column)

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def fill_merged_cells(
    rows: list[list[Any]], merged_ranges: Iterable[CellRange], names: Sequence[str]
) -> None:
    """Copy each merged value below the header to the other non-empty rows that it spans.

    Args:
        rows: The sheet from its first row and column, with None for an empty cell. It is modified.
        merged_ranges: Its merged cells.
        names: The required columns. The first has the texts, which stay one document each.
    """
    cells = ([str(cell) for cell in row if cell is not None] for row in rows)
    header_index = find_header_row(cells, names)
    header = list(map(normalize_label, rows[header_index]))
    is_filled = [row.count(None) < len(row) for row in rows]
    for (first_row, column), (last_row, _) in merged_ranges:
        if (
            first_row > header_index
            and column < len(header)
            and header[column] != normalize_label(names[0])
        ):
            for index in range(first_row + 1, min(last_row + 1, len(rows))):
                if is_filled[index]:
                    rows[index][column] = rows[first_row][column]


def read_ods_merged_ranges(path: Path, sheet_name: str) -> list[CellRange]:
    """Return the first column of each merged range of `sheet_name` in the .ods file `path`."""
    with ZipFile(path) as archive:
        xml = archive.read("content.xml")
    if b"number-rows-spanned" not in xml:
        return []
    tables = ElementTree.fromstring(xml).iter(f"{_ODS_TABLE}table")
    table = next(table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet_name)
    ranges, row_index = [], 0
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        column = 0
        for cell in row:
            if (row_count := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                ranges.append(((row_index, column), (row_index + row_count - 1, column)))
            column += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        row_index += int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))
    return ranges
