"""Reading Stata and SPSS files, and resolving their value labels."""

import pandas as pd
import pyreadstat
import pytest
from batch_helpers import read_columns

WRITERS = {
    "dta": lambda frame, path, labels: frame.to_stata(path, value_labels=labels, version=118),
    "sav": lambda frame, path, labels: pyreadstat.write_sav(
        frame, path, variable_value_labels=labels
    ),
    "zsav": lambda frame, path, labels: pyreadstat.write_sav(
        frame, path, variable_value_labels=labels, compress=True
    ),
}
# By column: the codes, their labels, and the expected values.
CASES = {
    "full": ([2, 1, 2, None], {1: "Left", 2: "Right"}, ["Right", "Left", "Right", None]),
    "repeated": ([1, 2, 3, 1], {1: "A", 2: "Other", 3: "Other"}, ["A", "Other", "Other", "A"]),
    "one_unlabelled": ([1, 2, 3, 1], {1: "Left", 2: "Right"}, ["Left", "Right", "3", "Left"]),
    "scale": ([1, 4, 7, 7], {1: "Not at all", 7: "Completely"}, [1, 4, 7, 7]),
    "numbered_scale": ([1, 2, 3, 3], {1: "Low", 2: "2", 3: "High"}, [1, 2, 3, 3]),
    "signed_scale": ([-1, 0, 1, 1], {-1: "Against", 1: "For"}, [-1, 0, 1, 1]),
    "top_coded": ([30, 60, 97, 45], {97: "97 or older"}, [30, 60, 97, 45]),
    "refusals": ([1, 4, 7, 8], {1: "Low", 7: "High", 8: "Don't know"}, [1, 4, 7, None]),
    "special_codes": ([3, 5, -9, 99], {-9: "Filter", 99: "Vet ikke"}, [3, 5, None, None]),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_value_labels_resolve_to_labels_or_numbers(tmp_path, suffix):
    frame = pd.DataFrame({name: codes for name, (codes, _, _) in CASES.items()}).assign(text="a")
    labels = {name: labels for name, (_, labels, _) in CASES.items()}
    WRITERS[suffix](frame, path := tmp_path / f"table.{suffix}", labels)
    columns = read_columns(path)
    assert {name: columns[name] for name in CASES} == {
        name: expected for name, (_, _, expected) in CASES.items()
    }


def test_spss_user_missing_codes_are_null(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"text": ["one", "two", "-"], "party": [1, 9, 2], "age": [30, 998, 999]}),
        path := tmp_path / "table.sav",
        variable_value_labels={"party": {1: "Left", 2: "Right", 9: "Undecided"}},
        missing_ranges={"text": ["-"], "party": [9], "age": [{"lo": 990, "hi": 999}]},
    )
    assert read_columns(path) == {
        "text": ["one", "two", None],
        "party": ["Left", None, "Right"],
        "age": [30, None, None],
    }
