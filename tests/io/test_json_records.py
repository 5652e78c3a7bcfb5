"""Reading JSON in each layout."""

import json

import pandas as pd
import pytest
from batch_helpers import read_columns

from mtm import InputError

RECORDS = [
    {"text": "one", "user": {"id": 1234567890123456789, "place": {"city": "Oslo"}}},
    {"text": "two", "user": None},
]
LAYOUTS = {
    "array": json.dumps(RECORDS),
    "lines": "\n\n".join(map(json.dumps, RECORDS)),
    "indented objects": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "envelope": json.dumps({"data": RECORDS, "includes": {"posts": RECORDS[:1]}, "meta": {"n": 2}}),
    "nested envelope": json.dumps({"response": {"docs": RECORDS}, "meta": {"n": 2}}),
    "pages": "\n".join(json.dumps({"data": [record], "meta": {}}) for record in RECORDS),
    "column arrays": json.dumps({key: [row[key] for row in RECORDS] for key in RECORDS[0]}),
    **{
        orient: pd.DataFrame(RECORDS).to_json(orient=orient, index=orient in ("columns", "index"))
        for orient in ("columns", "split", "index", "table")
    },
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.json"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_dotted_columns(path, layout):
    assert read_columns(path, LAYOUTS[layout]) == {
        "text": ["one", "two"],
        "user.id": [1234567890123456789, None],
        "user.place.city": ["Oslo", None],
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_column_may_be_nested(path, layout):
    columns = read_columns(path, LAYOUTS[layout], ["user.place.city"])
    assert columns["user.place.city"] == ["Oslo", None]


def test_row_keys_become_a_column(path):
    content = '{"a7": {"text": "one"}, "b2": {"text": "two"}}'
    assert read_columns(path, content) == {"index": ["a7", "b2"], "text": ["one", "two"]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2.5, float("nan")], [1.0, 2.5, None]),
        ([2**60 + 1, 0.5], ["1152921504606846977", "0.5"]),
        ([10**22 + 1, 1], ["10000000000000000000001", "1"]),
        ([1, "NA", True, ""], ["1", "NA", "true", None]),
        ([["New York", 1], None, []], [["New York", "1"], None, []]),
        ([[{"tag": "é"}], []], ['[{"tag": "é"}]', "[]"]),
        (["cut \ud83d"], ["cut ?"]),
    ],
)
def test_values_stay_exact(path, cells, expected):
    content = json.dumps([{"text": "one", "value": cell} for cell in cells])
    assert read_columns(path, content)["value"] == expected


def test_single_line_of_tokens_is_one_record(tmp_path):
    assert read_columns(tmp_path / "a.jsonl", '{"text": ["a", "b"]}') == {"text": [["a", "b"]]}


def test_several_matching_arrays_are_rejected(path):
    content = json.dumps({"train": RECORDS[:1], "test": RECORDS[1:]})
    with pytest.raises(InputError, match=r"\['train', 'test'\].*sheet="):
        read_columns(path, content)
    assert read_columns(path, sheet="test")["text"] == ["two"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{"text": \n', "Line 2 is not JSON"),
        ('[\n{"text": "a"},\n{"text": b}\n]', "Line 3 is not JSON"),
        ('"a"\n', "must be an object"),
        ('{"text": ["a", "b"], "n": [1]}', "different lengths"),
        ('[{"text": ["a"]}, {"text": "b"}]', "only strings, or only lists of tokens"),
    ],
)
def test_invalid_json_is_rejected(path, content, message):
    with pytest.raises(InputError, match=message):
        read_columns(path, content)
