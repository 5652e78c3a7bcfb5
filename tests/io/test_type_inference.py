"""Choosing the type of a control."""

import pandas as pd
import pytest

from mtm import InputError
from mtm.io.type_inference import parse_covariate


def test_covariate_is_parsed_as_numbers_or_labels():
    assert parse_covariate(pd.Series(["1,5", "NA", "2"])).fillna(-1).tolist() == [1.5, -1, 2]
    assert parse_covariate(pd.Series(["1", "2", "3+"])).tolist() == ["1", "2", "3+"]
    assert parse_covariate(pd.Series(["yes", "no"] * 20 + ["unsure"])).nunique() == 3


def test_marker_in_covariate_is_missing_unless_it_may_be_a_code(read_corpus):
    column = read_corpus("text,faith\na,Hindu\nb,NA\nc,n/a\nd,None\ne,hindu\n").column("faith")
    assert parse_covariate(column).fillna("").tolist() == ["Hindu", "", "", "None", "Hindu"]
    with pytest.raises(InputError, match="'region', row 2: 'NA' may be a code"):
        parse_covariate(region := pd.Series(["EU", "NA", "APAC"], name="region"))
    assert parse_covariate(region.astype("category")).tolist() == ["EU", "NA", "APAC"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(20, 30), "4o"], "row 11: '4o' is not a number"),
        ([*range(1, 8), "refused"] * 9, "row 8: 'refused' is not a number"),
        ([*range(30), *["unknown"] * 20], "row 31: 'unknown' is not a number"),
        (["2020-03-25"] * 9 + ["2020-03-32"], "row 10: '2020-03-32' is not a date"),
    ],
)
def test_invalid_cell_in_numeric_or_date_covariate_is_rejected(read_corpus, cells, message):
    corpus = read_corpus("text,x\n" + "".join(f"words,{cell}\n" for cell in cells))
    with pytest.raises(InputError, match=f"'x', {message}"):
        parse_covariate(corpus.column("x"))


@pytest.mark.parametrize(
    "cells",
    [
        ["3.1", "3.10", "3.2"],
        ["01", "1", "2"],
        ["1e3", "1000"],
        [str(2**60 + 1), str(2**60 + 2), ""],
    ],
    ids=str,
)
def test_codes_in_a_covariate_stay_labels(read_column, cells):
    control = parse_covariate(read_column(cells * 2))
    assert (control.dtype, control.fillna("").tolist()) == ("str", cells * 2)


def test_many_codes_that_numbers_would_merge_require_a_choice(read_column):
    versions = [f"{major}.{minor}" for major in (2, 3) for minor in range(13)]
    with pytest.raises(InputError, match=r"'2.1' equals another spelling.*literal_columns"):
        parse_covariate(read_column(versions))
    assert parse_covariate(read_column(versions, literal_columns="x")).tolist() == versions


def test_measurements_in_several_spellings_stay_numbers(read_column):
    for cells in ["12", "12.0", "7.5"], [*map(str, range(30)), "2.5", "2.50"]:
        assert parse_covariate(read_column(cells)).tolist() == list(map(float, cells))
