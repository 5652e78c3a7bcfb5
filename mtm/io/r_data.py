"""Reading data frames from R's .rds and .RData files.

Only rdata's parser is used. Its converter pads every text to the length of the longest, rejects
list columns, and leaves dates as numbers.
"""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType, parse_data

from mtm.errors import InputError
from mtm.io.batches import Column, build_batch
from mtm.io.compression import ExpansionBudget, decompress_file
from mtm.io.headers import resolve_table_name, select_table
from mtm.io.value_labels import resolve_value_labels

_INTEGER64_MISSING = np.iinfo(np.int64).min


def read_r_data(
    path: Path,
    names: Sequence[str],
    sheet: str | int | None,
    encoding: str | None,
    budget: ExpansionBudget,
) -> Iterator[pa.RecordBatch]:
    """Read the data frame `sheet` of `path`: by default, the one with the columns `names`.

    `encoding` applies to strings that R has not marked with one, and `budget` to decompression.
    """
    content = io.BytesIO()
    decompress_file(path, content, budget)
    is_workspace = content.getbuffer()[:2] == b"RD"
    parsed = parse_data(content.getvalue(), extension=".rda" if is_workspace else ".rds")
    encoding = encoding or parsed.extra.encoding or "utf-8"
    objects = _get_pairlist(parsed.object) if is_workspace else {"": parsed.object}
    frames = dict(_find_data_frames(objects, encoding))
    if not frames:
        raise InputError("The file contains no data frame.")
    if sheet is None:
        headers = {key: _get_attribute(frame, "names", encoding) for key, frame in frames.items()}
        key = select_table(headers, names, "data frame")
    else:
        key = resolve_table_name(list(frames), sheet, "data frame")
    yield build_batch(_convert_data_frame(frames[key], encoding))


def _get_pairlist(node: RObject | None) -> dict[str, RObject]:
    entries = {}
    while node is not None and node.info.type is RObjectType.LIST and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        entries[symbol.value.value.decode(errors="replace")], node = node.value
    return entries


def _get_attribute(node: RObject, name: str, encoding: str) -> list:
    attribute = _get_pairlist(node.attributes).get(name)
    return [] if attribute is None else _convert_atomic_vector(attribute, encoding).to_pylist()


def _find_data_frames(objects: dict[str, RObject], encoding: str) -> Iterator[tuple[str, RObject]]:
    """Yield the data frames among `objects` and inside their plain lists, with dotted names."""
    for name, node in objects.items():
        classes = _get_attribute(node, "class", encoding)
        if "data.frame" in classes:
            yield name, node
        elif node.info.type is RObjectType.VEC and not classes:
            keys = _get_attribute(node, "names", encoding) or [""] * len(node.value)
            children = {
                f"{name}.{key or number}".removeprefix("."): child
                for number, (key, child) in enumerate(zip(keys, node.value, strict=True), start=1)
            }
            yield from _find_data_frames(children, encoding)


def _convert_data_frame(frame: RObject, encoding: str) -> list[Column]:
    columns = []
    row_names = _get_attribute(frame, "row.names", encoding)
    if row_names and isinstance(row_names[0], str):
        columns.append(("", pa.array(row_names)))
    for name, node in zip(_get_attribute(frame, "names", encoding), frame.value, strict=True):
        classes = _get_attribute(node, "class", encoding)
        if "data.frame" in classes:
            children = _convert_data_frame(node, encoding)
            columns += [(f"{name}.{key}", array) for key, array in children if key]
        elif "POSIXlt" in classes:
            raise InputError(f"Column {name!r} is a POSIXlt. Convert it with as.POSIXct().")
        elif node.info.type is RObjectType.VEC:
            columns.append((name, _convert_list_column(node, encoding)))
        else:
            array = _convert_vector(node, classes, encoding)
            match _get_attribute(node, "dim", encoding):
                case [height, width] if width > 1:
                    parts = (array.slice(index * height, height) for index in range(width))
                    columns += [(f"{name}.{i}", part) for i, part in enumerate(parts, start=1)]
                case _:
                    columns.append((name, array))
    return columns


def _convert_list_column(node: RObject, encoding: str) -> pa.Array:
    """Return lists of strings. An element that is not an atomic vector becomes null."""
    atomic_types = (RObjectType.STR, RObjectType.INT, RObjectType.REAL, RObjectType.LGL)
    lists = [
        _convert_atomic_vector(element, encoding).cast(pa.string()).drop_null().to_pylist()
        if element.info.type in atomic_types
        else None
        for element in node.value
    ]
    return pa.array(lists, pa.list_(pa.string()))


def _convert_vector(node: RObject, classes: list[str], encoding: str) -> pa.Array:
    if "integer64" in classes:  # bit64 stores the bits of an integer in a double
        integers = np.asarray(node.value, np.float64).view(np.int64)
        return pa.array(integers, mask=integers == _INTEGER64_MISSING)
    array = _convert_atomic_vector(node, encoding)
    if "factor" in classes:
        return pa.array([None, *_get_attribute(node, "levels", encoding)], pa.string()).take(array)
    if "Date" in classes or "POSIXct" in classes:  # days or seconds since 1970, in UTC
        numbers = array.cast(pa.float64()).to_numpy(zero_copy_only=False)
        microseconds = np.round(numbers * (86_400e6 if "Date" in classes else 1e6))
        microseconds[np.isinf(microseconds)] = np.nan
        return pa.array(microseconds.astype("datetime64[us]"), from_pandas=True)
    if labels := _get_pairlist(node.attributes).get("labels"):
        codes = _convert_atomic_vector(labels, encoding).to_pylist()
        pairs = zip(codes, _get_attribute(labels, "names", encoding), strict=False)
        user_missing = pa.array(_get_attribute(node, "na_values", encoding), array.type)
        array = pc.if_else(pc.is_in(array, user_missing), None, array)
        return resolve_value_labels(array, {code: s for code, s in pairs if code is not None})
    return array


def _convert_atomic_vector(node: RObject, encoding: str) -> pa.Array:
    if node.info.type is RObjectType.STR:
        strings = [convert_char(element, default_encoding=encoding) for element in node.value]
        return pa.array(strings, pa.large_string())
    values = np.ma.getdata(node.value)
    native_values = values.astype(values.dtype.newbyteorder("="))
    return pa.array(native_values, mask=np.ma.getmaskarray(node.value) | (values != values))
