"""Reading Stata and SPSS files."""

import os
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyreadstat

from mtm.io.batches import build_batch
from mtm.io.compression import ExpansionBudget
from mtm.io.value_labels import resolve_value_labels


def read_stata(path: Path) -> Iterator[pa.RecordBatch]:
    """Read the Stata file `path`, with its value labels resolved."""
    # pandas converts more date formats, but does not expose which labels a column uses.
    frame = pd.read_stata(path, convert_categoricals=False)
    _, metadata = pyreadstat.read_dta(path, metadataonly=True)
    yield _build_labelled_batch(frame, metadata.variable_value_labels)


def read_spss(path: Path, budget: ExpansionBudget) -> Iterator[pa.RecordBatch]:
    """Read the SPSS file `path`, within `budget`. User-missing codes are null."""
    with path.open("rb") as file:
        if file.read(4) == b"$FL3":  # .zsav ends with the offsets and sizes of its last block
            file.seek(-24, os.SEEK_END)
            uncompressed_offset, _, uncompressed_size, _ = struct.unpack("<QQII", file.read())
            budget.consume(uncompressed_offset + uncompressed_size)
    frame, metadata = pyreadstat.read_sav(path, user_missing=False, output_format="pandas")
    yield _build_labelled_batch(frame, metadata.variable_value_labels)


def _build_labelled_batch(
    frame: pd.DataFrame, labels_by_column: Mapping[str, Mapping[Any, str]]
) -> pa.RecordBatch:
    columns = []
    for name, series in frame.items():
        array = pa.table({name: series}).column(0).combine_chunks()
        if pa.types.is_time(array.type):
            array = array.cast(pa.string())
        columns.append((name, resolve_value_labels(array, labels_by_column.get(name, {}))))
    return build_batch(columns)
