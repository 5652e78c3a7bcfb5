"""Reading workbooks."""

from datetime import date, datetime

import openpyxl
import pytest
from batch_helpers import read_columns

from mtm import InputError


@pytest.fixture
def write_workbook(tmp_path):
    def write_sheets(rows_by_sheet, states=None, stray_cell=None):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for title, rows in rows_by_sheet.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = (states or {}).get(title, "visible")
            for row in rows:
                sheet.append(row)
            if stray_cell:
                sheet[stray_cell] = "x"
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write_sheets


@pytest.mark.parametrize("stray_cell", [None, "H20", "XFD1048576"])
def test_cells_keep_their_stored_values(write_workbook, stray_cell):
    rows = [
        ["Survey"],
        [],
        [None, "id", "Text", "day"],
        [None, 123456789012345, 4.5, date(2020, 4, 3)],
        [None, 1.23456789012345e18, 0, datetime(2020, 4, 3, 9, 30)],
        [None, "0012", " one ", None],
    ]
    path = write_workbook({"notes": [["Codebook"], ["None"]], "data": rows}, stray_cell=stray_cell)
    assert read_columns(path) == {
        "id": ["123456789012345", "1234567890123450000", "0012"],
        "Text": ["4.5", "0", "one"],
        "day": ["2020-04-03", "2020-04-03 09:30:00", None],
    }


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_read_only_if_named(write_workbook, state):
    sheets = {"draft": [["text", "party"], ["old", "R"]], "final": [["text"], ["new"]]}
    path = write_workbook(sheets, {"draft": state})
    assert read_columns(path)["text"] == ["new"]
    assert read_columns(path, sheet="Draft")["text"] == ["old"]
    with pytest.raises(InputError, match=r"hidden sheets \['draft'\]"):
        read_columns(path, names=["text", "party"])


def test_several_matching_sheets_are_rejected(write_workbook):
    path = write_workbook({"2020": [["text", "n"], ["one", 1]], "2021": [["text"], ["two"]]})
    with pytest.raises(InputError, match=r"\['2020', '2021'\].*sheet="):
        read_columns(path)
    assert read_columns(path, names=["text", "n"])["text"] == ["one"]
    for sheet in ("2021", 2021, 2):
        assert read_columns(path, sheet=sheet)["text"] == ["two"]
    with pytest.raises(InputError, match=r"no sheet 'data'.*'2020', '2021'"):
        read_columns(path, sheet="data")
