"""Markers of missing values, and the columns in which they are labels."""

import pandas as pd
import pytest

from mtm import Corpus, InputError
from mtm.io.type_inference import parse_covariate


@pytest.mark.parametrize(
    "labels",
    [["D", "R", "I"], ["left", "right"], ["CDU", "SPD"], ["TX", "NY", "CA"], ["None", "Nan"]],
    ids=str,
)
@pytest.mark.parametrize("role", ["environment", "cluster"])
def test_marker_among_groups_is_missing(read_column, labels, role):
    cells = [*labels, "NA", "n/a", "#N/A", "NULL", "-"]
    from_frame = Corpus.from_frame(pd.DataFrame({"text": "words", "x": cells}), **{role: "x"})
    for column in read_column(cells, **{role: "x"}), from_frame.column("x"):
        assert column.fillna("").tolist() == [*labels, "", "", "", "", ""]


def test_marker_among_numeric_groups_is_missing(read_column):
    assert read_column([1, "NA", 2], environment="x").tolist() == [1, pd.NA, 2]


def test_dash_beside_plus_is_a_label(read_column):
    assert read_column(["+", "-"], environment="x").tolist() == ["+", "-"]


@pytest.mark.parametrize(
    "labels", [["EU", "APAC"], ["ZA", "BW", "US"], ["AF", "OC", "SA"]], ids=str
)
def test_na_among_geographic_codes_requires_a_choice(read_column, labels):
    cells = [*labels, "NA"]
    with pytest.raises(InputError, match=r"data\.missing=NA.*data\.literal_columns=x"):
        read_column(cells, environment="x")
    assert read_column(cells, environment="x", missing="NA").fillna("").tolist() == [*labels, ""]
    assert read_column(cells, environment="x", literal_columns="X").tolist() == cells
    assert parse_covariate(read_column(cells, literal_columns="x")).tolist() == cells


def test_na_stays_a_label_in_new_documents():
    table = pd.DataFrame({"text": "words", "region": ["EU", "NA", "APAC"]})
    corpus = Corpus.from_frame(table, environment="region")
    assert corpus.with_documents(table[1:2]).frame.region.tolist() == ["NA"]


def test_marker_as_a_whole_text_is_missing(read_corpus):
    table = pd.DataFrame({"id": ["NA", "2", "3", "4"], "text": ["NA", "null", "None", "NA beer"]})
    for corpus in (
        read_corpus(table.to_csv(index=False), id="id"),
        Corpus.from_frame(table, id="id"),
    ):
        assert corpus.texts == ["", "", "None", "NA beer"]
        assert corpus.ids[0] == "NA"
    assert read_corpus(table.to_csv(index=False), literal_columns="text").texts[0] == "NA"


def test_listed_values_are_missing(read_column):
    column = read_column(["-99.0", "30", "Refused", "NA"], missing=["refused", -99])
    assert column.tolist() == [pd.NA, 30, pd.NA, pd.NA]


def test_quoted_na_is_a_label_where_missing_values_are_bare(read_corpus):
    content = (
        '"","text","region","zone"\n"1","rents","NA","NA"\n"2",NA,"EU","EU"\n"3","tax",NA,NA\n'
    )
    corpus = read_corpus(content, environment="region")
    assert corpus.texts == ["rents", "", "tax"]
    for labels in corpus.column("region"), parse_covariate(corpus.column("zone")):
        assert labels.astype("str").fillna("").tolist() == ["NA", "EU", ""]
