"""Reading Parquet files."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from batch_helpers import read_columns


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index([7, 3, 4]), {}),
        (pd.Index([7, 3, 4], name="id"), {"id": [7, 3, 4]}),
        (pd.RangeIndex(1, 4, name="id"), {"id": [1, 2, 3]}),
    ],
)
def test_only_a_named_index_becomes_a_column(tmp_path, index, expected):
    pd.DataFrame({"text": list("abc")}, index).to_parquet(tmp_path / "a.parquet")
    assert read_columns(tmp_path / "a.parquet") == {"text": list("abc"), **expected}


def test_types_are_converted_without_loss(tmp_path):
    columns = {
        "text": pa.array([b" one\r\ntwo", b""]),
        "party": pa.array(["R", None]).dictionary_encode(),
        "user": pa.array([{"id": 2**60 + 1, "tags": [1, None]}, None]),
        "links": pa.array([[{"url": "a"}], None]),
        "price": pa.array([Decimal("3.10"), None]),
        "share": pa.array([0.1, float("nan")], pa.float32()),
        "digest": pa.array([b"\xff", None]),
        "month": pa.array(pd.period_range("2020-01", periods=2, freq="M")),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read_columns(tmp_path / "a.parquet") == {
        "text": ["one\ntwo", None],
        "party": ["R", None],
        "user.id": [2**60 + 1, None],
        "user.tags": [["1"], None],
        "links": ['[{"url": "a"}]', None],
        "price": ["3.10", None],
        "share": [0.1, None],
        "digest": ["ff", None],
        "month": ["2020-01", "2020-02"],
    }
