"""Extra headers, totals and notes are left out, and documents that resemble them are not."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mtm import Corpus, InputError

pytestmark = pytest.mark.filterwarnings("ignore:Left out as not documents")

HEADER = "id,text,party,votes"
ROWS = [
    "1,tax cuts now,left,10",
    "2,more nurses,left,25",
    "3,cheaper fares,left,40",
    "4,new schools,right,7",
    "5,safer streets,right,12",
    "6,lower rents,right,31",
]
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{number}""}}"' for number in range(4))
QUESTIONS = "Response ID,What worries you?,Which side are you on?,How many votes?"
EXTRA_ROWS = {
    "Qualtrics": {0: [QUESTIONS, IMPORT_IDS]},
    "Qualtrics with one row": {0: [QUESTIONS]},
    "SurveyMonkey": {0: [",Open-Ended Response,Response,Response"]},
    "units": {0: [",,,thousands"]},
    "units in brackets": {0: ["-,free text,-,(per capita)"]},
    "only dashes": {0: ["-,-,-,-"]},
    "rule of a SQL client": {0: ["--,----,-----,-----"]},
    "compound units": {0: [",,,EUR/month"]},
    "units with digits": {0: [",,,(1000s)"]},
    "note without separators": {6: ["(6 rows affected)"]},
    "note with a date": {6: [",Downloaded on 3 May 2020,,"]},
    "variable labels": {0: ["Ad identifier,Ad copy,Sponsor,Number of votes"]},
    "repeated header": {3: ["\ufeffID,Text,Party,Votes"]},
    "two Qualtrics files": {0: [QUESTIONS, IMPORT_IDS], 3: [HEADER, QUESTIONS, IMPORT_IDS]},
    "total as the text": {6: [",Total,,125"]},
    "total as the id": {6: ["Total,,,125"]},
    "total as the group": {6: [",all six ads,Total,125"]},
    "total with more words": {6: [",Total of all ads,All,125"]},
    "total without a label": {6: [",,,125"]},
    "total of a larger table": {6: [",Grand Total,,900"]},
    "total at the top": {0: [",Total,,125"]},
    "German total": {6: [",Summe,,125"]},
    "subtotals": {3: [",,left Total,75"], 6: [",Subtotal,right,50", ",Grand total,,125"]},
    "statistics": {6: [",Sum,,125", ",Mean,,20.83", "Max,,,40"]},
    "note as the text": {6: [",Source: Ad Library,,"]},
    "notes as the id": {6: ["Figures are rounded to whole votes,,,", "* provisional,,,"]},
}


@pytest.mark.parametrize("case", EXTRA_ROWS)
def test_non_document_rows_are_left_out(read_corpus, tmp_path, case):
    lines = []
    for index, row in enumerate([*ROWS, ""]):
        lines += [*EXTRA_ROWS[case].get(index, ()), row]
    expected_rows = [number for number, line in enumerate(lines[:-1], 1) if line not in ROWS]
    clean = read_corpus("\n".join([HEADER, *ROWS]), environment="party")
    corpus = read_corpus("\n".join([HEADER, *lines]), environment="party")
    assert_frame_equal(corpus.frame, clean.frame)
    assert [excluded.row for excluded in corpus[:2].excluded_rows] == expected_rows

    emptied = Corpus.from_frame(pd.read_csv(tmp_path / "table.csv"), environment="party")
    assert len(emptied) == len(ROWS) + len(expected_rows)
    assert [text for text in emptied.texts if text] == clean.texts
    assert set(emptied.frame.party.dropna()) == {"left", "right"}


@pytest.mark.parametrize(
    "row",
    [
        "7,Total waste of money,left,3",
        "7,Total waste of money,left,125",
        "7,Total waste of money,,3",
        "7,fund the arts,left,125",
        "7,Total,left,3",
        "7,Average,left,2",
        "7,drill more,Total,3",
        "7,Note: I never vote,left,3",
        "7,text,left,3",
        "7,,left,3",
        ",fund the arts,,",
        ",Downloaded on Monday and it crashes,,",
        ",Copyright law is broken,,",
        "7,fund the arts,All,125",
        ",fund the arts,left,(refused)",
        ",fund the arts,left,no votes given",
        ",Why is rent so high?,left,refused",
        "unknown,Why is rent so high?,centre,unknown",
    ],
)
def test_documents_that_resemble_other_rows_are_kept(read_corpus, row):
    for lines in [row, *ROWS], [*ROWS, row]:
        corpus = read_corpus("\n".join([HEADER, *lines]))
        assert (len(corpus), corpus.excluded_rows) == (7, ())


def test_question_row_is_found_without_a_numeric_column(read_corpus):
    rows = ["Which side are you on?,Tell us your worries", *["left,rents", "right,taxes"] * 3]
    assert read_corpus("\n".join(["Q1,Q2", *rows]), text="Q2").texts == ["rents", "taxes"] * 3


def test_excluded_rows_are_reported_and_can_be_kept(read_corpus):
    content = "\n".join([HEADER, *ROWS, ",Total,,125"])
    with pytest.warns(UserWarning, match=r"row 7 \(a row of totals.*keep_all_rows"):
        assert "row 7 (a row of totals" in repr(read_corpus(content))
    assert read_corpus(content, keep_all_rows=True).texts[-1] == "Total"


def test_repeated_header_in_another_order_is_rejected(read_corpus):
    with pytest.raises(InputError, match=r"Row 7 repeats the header .* another order"):
        read_corpus("\n".join([HEADER, *ROWS, "id,party,text,votes", "7,left,rents,3"]))


@pytest.mark.parametrize(
    "content",
    [
        "text,Health,Jobs\nrents,Health,Jobs\ntax,,Jobs\nnurses,Health,\nwages,,Jobs\n",
        "text,stars\nbad,1\npoor,1\nslow,1\nAll fine I guess,3\ngood,4\n",
    ],
    ids=["checkbox columns", "sum by chance"],
)
def test_complete_rows_are_kept(read_corpus, content):
    assert read_corpus(content).excluded_rows == ()
