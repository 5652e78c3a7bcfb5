"""Which spellings are one label, and which stay distinct."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mtm import Corpus, InputError


def test_labels_take_their_most_frequent_spelling(read_corpus):
    rows = ["new york.,ANN", "New York,Ann", " New  York,Ann", "None,Zoe\u0308", "None,Zoë"]
    content = "city,author,text\n" + "".join(f"{row},words\n" for row in rows)
    frame = read_corpus(content, environment="city", cluster="author").frame
    assert frame.city.tolist() == ["New York"] * 3 + ["None"] * 2
    assert frame.author.tolist() == ["Ann"] * 3 + ["Zoë"] * 2


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_from_frame_and_from_file_give_the_same_groups(read_corpus, dtype):
    cells = ["republican", "Republican", "Republican ", "", "Democrat"]
    table = pd.DataFrame({"text": "words", "party": cells, "author": cells}, dtype=dtype)
    roles = {"environment": "party", "cluster": "author"}
    for corpus in (
        Corpus.from_frame(table, **roles),
        read_corpus(table.to_csv(index=False), **roles),
    ):
        for name in roles.values():
            labels = corpus.frame[name].astype("str").fillna("").tolist()
            assert labels == ["Republican"] * 3 + ["", "Democrat"]
    assert table.party.tolist() == cells


def test_from_frame_keeps_dtype_and_order_of_groups():
    level = pd.Categorical(["high", "low", "low"], ["low", "high"], ordered=True)
    columns = {"level": level, "year": [1, 2, 2], "code": ["1", "01", "1"], "mixed": [1, "a", 1]}
    table = pd.DataFrame({"text": "words"} | columns)
    assert_frame_equal(Corpus.from_frame(table, environment=list(columns)).frame, table)


def test_id_column_is_rejected_as_environment(read_corpus):
    def build_csv(labels):
        return "text,group\n" + "".join(f"words,{label}\n" for label in labels)

    with pytest.raises(InputError, match="'group' makes 200 environments of 200 documents"):
        read_corpus(build_csv(range(200)), environment="group")
    with pytest.raises(InputError, match="1,001 environments, and the limit is 1,000"):
        read_corpus(build_csv([*range(1001)] * 3), environment="group")
    assert len(read_corpus(build_csv([*range(20), *["big"] * 80]), environment="group")) == 100


@pytest.mark.parametrize(
    "cells",
    [
        ["3.1", "3.10", "3.2"],
        ["3.10", "3.2"],
        ["01", "1"],
        ["1", "1.0"],
        ["1e3", "1000"],
        ["1e3", "2e5"],
        ["1234567890123456789", "1234567890123456788", ""],
        ["12345678901234567890123", "12345678901234567890124", ""],
        ["0015g00000aBcDe", "0015g00000AbCdE"],
    ],
    ids=str,
)
def test_groups_keep_their_labels(read_column, cells):
    labels = read_column(cells * 2, cluster="x")
    assert labels.astype("string").fillna("").tolist() == cells * 2


def test_integer_groups_that_pandas_wrote_as_floats_are_integers(read_column):
    assert read_column(["1.0", "", "2.0"], environment="x").tolist() == [1, pd.NA, 2]


@pytest.mark.parametrize("rounded", ["1.23457E+18", "1,23457E+18", "1234567890123450000"])
def test_repeated_rounded_id_is_rejected(read_column, rounded):
    with pytest.raises(InputError, match=r"row 2.*rounded.*data.literal_columns=x"):
        read_column(["17", rounded, rounded], cluster="x")
    assert read_column(["17", rounded, rounded], cluster="x", literal_columns="x").nunique() == 2
    assert read_column(["17", "17", rounded], cluster="x").nunique() == 2


def test_from_frame_rejects_ids_that_floats_merged():
    table = pd.DataFrame({"text": "words", "author": [2**60 + 1, 2**60 + 2, np.nan]})
    with pytest.raises(InputError, match=r"'author', row 1.*rounded"):
        Corpus.from_frame(table, cluster="author")
