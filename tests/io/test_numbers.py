"""Parsing numbers in their common notations."""

import numpy as np
import pandas as pd
import pytest

from mtm import InputError
from mtm.io.numbers import parse_numbers


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "1,234", "−3"], [12.5, 1.234, -3]),
        (["1,234.5", "1,234", "n/a"], [1234.5, 1234, np.nan]),
        (["1.234,5", "1.234", "#DIV/0!"], [1234.5, 1234, np.nan]),
        (["1\xa0234,5", "0,125", None], [1234.5, 0.125, np.nan]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234", "35", "1E3", "007"], [1.234, 35, 1000, 7]),
        (["Yes", " no", "TRUE", ""], [1, 0, 1, np.nan]),
        ([True, None, False], [1, np.nan, 0]),
        (pd.array([3, None], "Int64"), [3, np.nan]),
        ([None, "NA"], [np.nan, np.nan]),
    ],
)
def test_numbers_are_parsed(cells, expected):
    np.testing.assert_array_equal(
        parse_numbers(pd.Series(cells)), np.array(expected, float), strict=True
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["35", "1,234"], "row 2: '1,234' may hold a decimal mark"),
        (["35", "1.234"], "row 2: '1.234' may hold a decimal mark"),
        (["35", "1.200"], "row 2: '1.200' may hold a decimal mark"),
        (["1,5", "2,5", "about 3"], "row 3: 'about 3' is not a number"),
        (["1.5", "2.5", "3,5"], "row 3: '3,5' is not a number"),
        ([1.0, np.inf], "row 2: 'inf' is not a number"),
    ],
)
def test_invalid_or_ambiguous_number_is_rejected(read_corpus, cells, message):
    corpus = read_corpus("text;votes\n" + "".join(f"words;{cell}\n" for cell in cells))
    for column in corpus.column("votes"), pd.Series(cells, name="votes"):
        with pytest.raises(InputError, match=f"'votes', {message}"):
            parse_numbers(column)


def test_column_that_may_be_in_thousands_gives_a_warning(read_column):
    with pytest.warns(UserWarning, match="'12.500' is read as a decimal"):
        assert read_column(["1.234", "12.500"]).tolist() == [1.234, 12.5]
