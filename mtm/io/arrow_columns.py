"""Converting a reader's Arrow columns to pandas, with one dtype for each kind of value."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mtm.io.numbers import convert_integers, downcast_to_integers
from mtm.io.times import parse_timestamps


def convert_arrow_column(column: pa.ChunkedArray) -> pd.Series:
    """Return `column` as numbers, booleans, UTC times, lists of strings or strings."""
    kind = column.type
    if column.null_count == len(column):
        return pd.Series(np.nan, range(len(column)), dtype="str")
    if pa.types.is_integer(kind) and pc.max(column).as_py() < 2**63:
        return convert_integers(column.cast(pa.int64()))
    if pa.types.is_floating(kind):
        return downcast_to_integers(column.to_pandas())
    if pa.types.is_boolean(kind):
        return column.to_pandas().astype("boolean" if column.null_count else bool)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return parse_timestamps(column.to_pandas(date_as_object=False))
    if pa.types.is_list(kind):
        return pd.Series(column.to_pylist(), dtype=object)
    return pd.Series(pd.array(column.cast(pa.large_string()), dtype="str"), copy=False)
