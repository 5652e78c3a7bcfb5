"""Reading Parquet files."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mtm.io.batches import build_batch
from mtm.io.compression import ExpansionBudget

_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def read_parquet(path: Path, budget: ExpansionBudget) -> Iterator[pa.RecordBatch]:
    """Read `path`, within `budget`. A pandas index becomes a column if it has a name."""
    with pq.ParquetFile(path) as file:
        row_groups = map(file.metadata.row_group, range(file.num_row_groups))
        budget.consume(sum(row_group.total_byte_size for row_group in row_groups))
        # pandas stores a RangeIndex as its parameters, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in indexes
            if isinstance(index, dict) and index["name"] not in (None, *file.schema_arrow.names)
        }
        start = 0
        for batch in file.iter_batches():
            stop = start + batch.num_rows
            columns = [
                (name, pa.array(values[start:stop]))
                for name, values in ranges.items()
                if len(values) == file.metadata.num_rows
            ]
            for name, array in zip(batch.schema.names, batch.columns, strict=True):
                if not name.startswith("__index_level_"):
                    columns.append((name, _convert_array(array)))
            yield build_batch(columns)
            start = stop


def _convert_array(array: pa.Array) -> pa.Array:
    """Convert the types that only Parquet has to strings, or to lists of strings."""
    data_type = array.type
    if pa.types.is_struct(data_type):
        children = [_convert_array(child) for child in array.flatten()]
        return pa.StructArray.from_arrays(children, [field.name for field in data_type])
    if isinstance(data_type, _LIST_TYPES) and not pa.types.is_nested(data_type.value_type):
        return _drop_null_items(array.cast(pa.list_(pa.string())))
    if pa.types.is_nested(data_type):
        return _format_values(array, partial(json.dumps, default=str, ensure_ascii=False))
    if pa.types.is_decimal(data_type) or pa.types.is_time(data_type):
        return array.cast(pa.string())
    if pa.types.is_binary(data_type) or pa.types.is_large_binary(data_type):
        try:
            return array.cast(pa.large_string())
        except pa.ArrowInvalid:  # an image or a hash, and not a string without its annotation
            return _format_values(array, bytes.hex)
    if isinstance(data_type, pa.BaseExtensionType) or pa.types.is_duration(data_type):
        return pa.array(array.to_pandas().astype("str"), pa.large_string())
    return array


def _drop_null_items(lists: pa.ListArray) -> pa.ListArray:
    if not lists.values.null_count:
        return lists
    rows = [row and [item for item in row if item is not None] for row in lists.to_pylist()]
    return pa.array(rows, lists.type)


def _format_values(array: pa.Array, format_value: Callable[[Any], str]) -> pa.Array:
    values = array.to_pylist()
    return pa.array([None if v is None else format_value(v) for v in values], pa.large_string())
