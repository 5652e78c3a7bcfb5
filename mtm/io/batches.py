"""Building record batches in the form that every reader yields."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The schema metadata of a source whose missing values are all null, so that "NA" is a label.
EXPLICIT_MISSING_METADATA = {b"has_explicit_missing_values": b"true"}

type Column = tuple[str, pa.Array]

_NULL_STRING = pa.scalar(None, pa.large_string())


def build_batch(columns: Sequence[Column]) -> pa.RecordBatch:
    """Combine `columns`, with structs flattened to dotted names and strings stripped."""
    leaves = [leaf for name, array in columns for leaf in _flatten_column(name, array)]
    return pa.record_batch(
        [_normalize_array(array) for _, array in leaves], [name.strip() for name, _ in leaves]
    )


def build_batch_from_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> pa.RecordBatch:
    """Transpose `rows` of strings to columns. Short rows, and a short `header`, are padded."""
    columns = zip_longest(header, *rows, fillvalue="")
    return build_batch([(name, pa.array(cells, pa.large_string())) for name, *cells in columns])


def _flatten_column(name: str, array: pa.Array) -> Iterator[Column]:
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _flatten_column(f"{name}.{field.name}", child)
    else:
        yield name, array


def _normalize_array(array: pa.Array) -> pa.Array:
    """Remove the differences between formats that store the same values."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.type in (pa.float16(), pa.float32()):  # through decimal digits, so 0.1 stays 0.1
        array = array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_float64(array.type):
        return pc.if_else(pc.is_nan(array), None, array)
    if array.type in (pa.string(), pa.large_string(), pa.string_view()):
        return _normalize_strings(array.cast(pa.large_string()))
    return array


def _normalize_strings(strings: pa.LargeStringArray) -> pa.LargeStringArray:
    # Most columns need neither replacement, and the tests are much faster than those.
    strings = pc.utf8_trim_whitespace(strings)
    if ord("\r") in np.frombuffer(strings.buffers()[2] or b"", np.uint8):
        strings = pc.replace_substring_regex(strings, "\r\n?", "\n")
    is_empty = pc.equal(pc.binary_length(strings), 0)
    return pc.if_else(is_empty, _NULL_STRING, strings) if is_empty.true_count else strings
