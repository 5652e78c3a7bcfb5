"""Reading .rds and .RData files."""

import gzip
import struct
from datetime import datetime

import pandas as pd
import pytest
import rdata
from batch_helpers import read_columns

from mtm import InputError

INTEGER, REAL, STRING, LIST = 13, 14, 16, 19
INTEGER_NA = -(2**31)


def serialize_string(string):
    if string is None:
        return struct.pack(">ii", 9, -1)
    return struct.pack(">ii", 9 | 8 << 12, len(string.encode())) + string.encode()


def serialize_vector(r_type, values, **attributes):
    """Follow "Serialization Formats" in R Internals, as rdata cannot write these classes."""
    content = struct.pack(">ii", r_type | bool(attributes) << 9, len(values))
    if r_type in (INTEGER, REAL):
        content += struct.pack(f">{len(values)}{'i' if r_type == INTEGER else 'd'}", *values)
    else:
        content += b"".join(map(serialize_string, values) if r_type == STRING else values)
    for name, value in attributes.items():
        content += struct.pack(">ii", 2 | 1 << 10, 1) + serialize_string(name.rstrip("_"))
        content += serialize_vector(STRING, value) if isinstance(value, list) else value
    return content + struct.pack(">i", 254) * bool(attributes)


def test_tibble_columns_keep_their_meaning(tmp_path):
    long_ids = struct.unpack(">2d", struct.pack(">2q", 1234567890123456789, -(2**63)))
    labels = serialize_vector(REAL, [1, 2], names=["Yes", "No"])
    columns = {
        "text": serialize_vector(STRING, ["café", None]),
        "party": serialize_vector(INTEGER, [2, INTEGER_NA], levels=["EU", "NA"], class_=["factor"]),
        "day": serialize_vector(REAL, [18346, float("nan")], class_=["Date"]),
        "time": serialize_vector(REAL, [86400.5, 0], class_=["POSIXct", "POSIXt"]),
        "id": serialize_vector(REAL, long_ids, class_=["integer64"]),
        "vote": serialize_vector(REAL, [2, 1], labels=labels, class_=["haven_labelled"]),
        "tokens": serialize_vector(LIST, [serialize_vector(STRING, v) for v in (["a", "b"], [])]),
    }
    tibble = serialize_vector(
        LIST,
        list(columns.values()),
        names=list(columns),
        class_=["tbl_df", "tbl", "data.frame"],
        **{"row.names": serialize_vector(INTEGER, [INTEGER_NA, -2])},
    )
    content = gzip.compress(b"X\n" + struct.pack(">iii", 2, 0x040400, 0x020300) + tibble)
    assert read_columns(tmp_path / "table.rds", content) == {
        "text": ["café", None],
        "party": ["NA", None],
        "day": [datetime(2020, 3, 25), None],
        "time": [datetime(1970, 1, 2, 0, 0, 0, 500_000), datetime(1970, 1, 1)],
        "id": [1234567890123456789, None],
        "vote": ["No", "Yes"],
        "tokens": [["a", "b"], []],
    }


def test_file_written_by_r_is_read():
    columns = read_columns(rdata.TESTDATA_PATH / "test_dataframe.rda", names=["class"])
    assert columns == {"class": ["a", "b", "b"], "value": [1, 2, 3]}


def test_workspace_is_searched_for_the_data_frame(tmp_path):
    objects = {
        "seed": 1.0,
        "posts": pd.DataFrame({"text": ["one"], "party": ["R"]}, dtype=object),
        "replies": pd.DataFrame({"text": ["two"]}, dtype=object),
    }
    rdata.write_rda(path := tmp_path / "session.RData", objects, compression="xz")
    assert read_columns(path, names=["text", "party"])["text"] == ["one"]
    assert read_columns(path, sheet="replies")["text"] == ["two"]
    with pytest.raises(InputError, match=r"data frames \['posts', 'replies'\].*sheet="):
        read_columns(path)
    with pytest.raises(InputError, match="no data frame"):
        read_columns(rdata.TESTDATA_PATH / "test_vector.rda")
