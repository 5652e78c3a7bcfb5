"""A merged cell applies to every row that it spans."""

from pathlib import Path

import openpyxl
import pytest
from batch_helpers import read_columns

from mtm import Corpus


def test_merged_group_applies_to_its_rows_and_merged_text_is_one_document(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        ("party", "text"),
        ("left", "rents"),
        (None, "fares"),
        (None, "tax"),
        ("right", "crime"),
        ("centre", None),
    ]
    book.active.append([])
    for row in rows:
        book.active.append([None, *row])
    book.active.merge_cells("B3:B4")
    book.active.merge_cells("C6:C7")
    book.save(tmp_path / "merged.xlsx")
    corpus = Corpus.from_file(tmp_path / "merged.xlsx", environment="party")
    assert corpus.frame.party.fillna("").tolist() == ["left", "left", "", "right", "centre"]
    assert corpus.texts == ["rents", "fares", "tax", "crime", ""]


@pytest.mark.parametrize("name", ["merged.xls", "merged.ods"])
def test_other_formats_apply_merged_cells_and_skip_hidden_sheets(name):
    assert read_columns(Path(__file__).parent / "workbooks" / name) == {
        "party": ["left", "left"],
        "text": ["rents", "fares"],
        "day": ["2020-03-25"] * 2,
        "n": ["3.1"] * 2,
    }
