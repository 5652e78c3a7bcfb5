"""Reading JSON and JSON lines, in the layouts that pandas, R and web APIs write."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from mtm.errors import InputError
from mtm.io.batches import build_batch
from mtm.io.decoding import read_utf_8
from mtm.io.headers import has_all_names, resolve_table_name, select_table

type Record = dict[str, Any]

_WHITESPACE = re.compile(r"\s*")


def read_json(
    path: Path, names: Sequence[str], sheet: str | int | None, encoding: str | None
) -> Iterator[pa.RecordBatch]:
    """Read the records of `path` in `encoding`, with dotted names for nested objects.

    Records inside an envelope are found by their columns `names`, or by their dotted key `sheet`.
    """
    is_json_lines = path.suffix.lower() != ".json"
    values = _parse_values(read_utf_8(path, encoding).decode(), is_json_lines)
    if not (records := _find_records(values, names, sheet, is_json_lines)):
        return
    columns = []
    keys = _list_keys(records)
    for key in keys:
        cells = [record.get(key) for record in records]
        is_parent = any(other.startswith(f"{key}.") for other in keys)
        if not is_parent or any(cell is not None for cell in cells):
            columns.append((key, _build_array(cells, key, has_all_names([key], names[:1]))))
    yield build_batch(columns)


def _parse_values(text: str, is_json_lines: bool) -> list[Any]:
    """Parse consecutive JSON values. Python's parser keeps integers of any length exact."""
    decoder = json.JSONDecoder()
    values: list[Any] = []
    index = 0
    while (index := _WHITESPACE.match(text, index).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, index = decoder.raw_decode(text, index)
        except json.JSONDecodeError as error:
            # The parser notices a truncated record only on the next line.
            line = text.count("\n", 0, index) + 1 if is_json_lines or values else error.lineno
            raise InputError(f"Line {line} is not JSON: {error.msg}.") from error
        values.append(value)
    return values


def _find_records(
    values: list[Any], names: Sequence[str], sheet: str | int | None, is_json_lines: bool
) -> list[Record]:
    """Return the flattened records of the outermost table that has the text column."""
    is_single_value = len(values) == 1
    if is_single_value and not (is_json_lines and _is_record(values[0], names[0])):
        top_records = _convert_layout(values[0], names[0])
    else:
        top_records = _convert_objects(values)
    if top_records and _has_column(top_records, names[0]):
        return top_records

    # An envelope, or one for each page of results.
    envelopes = top_records or _convert_objects(values) or []
    tables: dict[str, list[Record]] = defaultdict(list)
    for envelope in envelopes:
        for key, value in envelope.items():
            if isinstance(value, list) and (records := _convert_objects(value)):
                tables[key] += records
    if tables and sheet is not None:
        return tables[resolve_table_name(list(tables), sheet, "array")]
    if matches := [key for key, records in tables.items() if _has_column(records, names[0])]:
        depth = min(key.count(".") for key in matches)
        headers = {key: _list_keys(tables[key]) for key in matches if key.count(".") == depth}
        return tables[select_table(headers, names, "array")]
    if not envelopes and any(values):
        raise InputError('Each record must be an object, such as {"text": "..."}.')
    # The longest table is the one whose columns the error message should list.
    return max([envelopes, *tables.values()], key=len)


def _is_record(value: Any, text_column: str) -> bool:
    return isinstance(value, dict) and _has_column([_flatten_object(value)], text_column)


def _convert_layout(value: Any, text_column: str) -> list[Record] | None:
    """Return the flattened records of `value`, or None if it has none of pandas' layouts."""
    match value:
        case [[*header], *rows] if all(isinstance(name, str) for name in header):
            return _convert_layout({"columns": header, "data": rows}, text_column)
        case list():
            return _convert_objects(value)
        case {"columns": list(header), "data": [list(), *_] as rows}:
            header = [str(name) for name in header]
            return _convert_objects([dict(zip(header, row, strict=True)) for row in rows])
        case dict() if value:
            return _convert_mapping(value, text_column)
    return None


def _convert_mapping(mapping: Record, text_column: str) -> list[Record] | None:
    """Convert an object that is keyed by column name, or by row index."""
    children = list(mapping.values())
    is_keyed_by_column = has_all_names(mapping, [text_column]) or has_all_names(
        mapping, text_column.split(".")[:1]
    )
    if is_keyed_by_column and all(isinstance(child, list) for child in children):
        if len(set(map(len, children))) > 1:
            lengths = {name: len(child) for name, child in mapping.items()}
            raise InputError(f"The columns have different lengths: {lengths}.")
        rows = zip(*children, strict=True)
        return _convert_objects([dict(zip(mapping, row, strict=True)) for row in rows])
    if not all(isinstance(child, dict) for child in children):
        return None
    has_row_keys = all(key.isdecimal() for key in children[0])
    if is_keyed_by_column or has_row_keys:
        keys = _list_keys(children)
        mapping = {key: {name: cells.get(key) for name, cells in mapping.items()} for key in keys}
    elif not any(_is_record(child, text_column) for child in children):
        return None
    if list(mapping) == [str(index) for index in range(len(mapping))]:
        return _convert_objects(list(mapping.values()))
    return _convert_objects([{"index": key} | row for key, row in mapping.items()])


def _convert_objects(values: list[Any]) -> list[Record] | None:
    """Flatten `values`, or return None if one is neither an object nor null."""
    if not all(isinstance(value, dict | None) for value in values):
        return None
    return [_flatten_object(value) for value in values if value is not None]


def _flatten_object(value: Record, prefix: str = "") -> Record:
    record: Record = {}
    for key, child in value.items():
        if isinstance(child, dict):
            record |= _flatten_object(child, f"{prefix}{key}.")
        else:
            record[prefix + key] = child
    return record


def _list_keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def _has_column(records: list[Record], name: str) -> bool:
    return has_all_names(_list_keys(records), [name])


def _build_array(cells: list[Any], name: str, is_text_column: bool) -> pa.Array:
    """Keep the type of `cells` if they share one that stores them exactly, or else use strings."""
    cells = [None if cell == "" or cell != cell else cell for cell in cells]  # NaN != NaN
    values = [cell for cell in cells if cell is not None]
    types = set(map(type, values))
    if types == {list} and not any(isinstance(i, list | dict) for cell in values for i in cell):
        lists = [cell and [_encode_value(i) for i in cell if i is not None] for cell in cells]
        return pa.array(lists, pa.list_(pa.string()))
    if is_text_column and list in types:
        raise InputError(
            f"Column {name!r} must contain only strings, or only lists of tokens; got "
            f"{next(cell for cell in values if isinstance(cell, list))!r:.60}."
        )
    if types in ({bool}, {int}, {float}, {int, float}):
        limit = 2**53 if float in types else 2**63
        if all(abs(cell) < limit for cell in values if isinstance(cell, int)):
            return pa.array(cells)
    return pa.array([None if c is None else _encode_value(c) for c in cells], pa.large_string())


def _encode_value(value: Any) -> bytes:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace")  # a truncated tweet can end in a lone surrogate
