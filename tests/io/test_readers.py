"""A table gives the same corpus in every format, and an invalid file gives the cause."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from mtm import Corpus, InputError

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", lineterminator="\r\n"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False, sep=";", quoting=1),
    "csv.zip": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig"),
    "json": lambda frame, path: frame.to_json(path, date_format="iso"),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "rds": lambda frame, path: rdata.write_rds(path, convert_for_rdata(frame)),
    "RData": lambda frame, path: rdata.write_rda(path, {"posts": convert_for_rdata(frame)}),
    "csv parts": lambda frame, path: write_parts(frame, path, "csv"),
    "parquet parts": lambda frame, path: write_parts(frame, path, "parquet"),
}
BINARY_SUFFIXES = ["xlsx", "parquet", "dta", "sav", "rds", "zip"]
ROLES = {"environment": "party", "id": "id", "time": "day"}
CLEAN_CSV = """\
id,text,party,day,votes
000123,"Café “taxes”, again",Democrat,2020-03-25,12
000124,"It’s a ""big""
deal; señor",Green,2020-04-03,
000125,,Democrat,,7
1234567890123456789,Vote,,2021-01-02,1500
"""
EXPECTED = pd.DataFrame(
    {
        "id": ["000123", "000124", "000125", "1234567890123456789"],
        "text": ["Café “taxes”, again", 'It’s a "big"\ndeal; señor', None, "Vote"],
        "party": ["Democrat", "Green", "Democrat", None],
        "day": np.array(["2020-03-25", "2020-04-03", "NaT", "2021-01-02"], "datetime64[us]"),
        "votes": pd.array([12, None, 7, 1500], "Int64"),
    }
)


def convert_for_rdata(frame):
    """rdata writes neither dates nor pandas' strings."""
    names = frame.select_dtypes(exclude="number").columns
    strings = frame[names].astype("str").astype(object)
    return frame.assign(**strings.where(frame[names].notna(), None))


def write_parts(frame, directory, suffix):
    directory.mkdir()
    for index, part in enumerate([frame[:1], frame.iloc[1:, ::-1]]):
        WRITERS[suffix](part, directory / f"part-{index}.{suffix}")


def format_csv(**options):
    return EXPECTED.to_csv(index=False, **options)


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_frame(tmp_path, suffix):
    others = {
        "share": [0.1, 2.0, np.nan, -3.25],
        "year": [2020, 2020, 2021, 2021],
        "zip": ["01234", "10001", "10001", "94110"],
        "seen": pd.to_datetime(["2020-01-02 10:30", "2020-01-03 00:00"] * 2).as_unit("us"),
    }
    table = EXPECTED.assign(**others)
    written = table.astype({"votes": float, "share": "float32" if suffix == "dta" else float})
    WRITERS[suffix](written, tmp_path / f"table.{suffix}")
    assert_frame_equal(Corpus.from_file(tmp_path / f"table.{suffix}", **ROLES).frame, table)


VARIANTS = {
    "clean": CLEAN_CSV,
    "Windows-1252": CLEAN_CSV.encode("cp1252"),
    "UTF-16": CLEAN_CSV.encode("utf-16"),
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "Windows line ends": CLEAN_CSV.replace("\n", "\r\n"),
    "semicolons": format_csv(sep=";"),
    "pipes and quotes": format_csv(sep="|", quoting=1),
    "title": "Ads: id, text, party and day\n\n" + format_csv(sep=";"),
    "separator line": "sep=;\n" + format_csv(sep=";"),
    "empty rows": CLEAN_CSV.replace("000125", "\n,,,,\n   \n000125") + ",,,,\n\n",
    "no empty last field": CLEAN_CSV.replace("2020-04-03,", "2020-04-03"),
    "dates as numbers": format_csv(date_format="%Y%m%d"),
    "header's case": CLEAN_CSV.replace("id,text,party,day", " ID, Text ,PARTY,Day"),
    "label's case": CLEAN_CSV.replace(",,Democrat", ",, DEMOCRAT "),
    "day first": format_csv(date_format="%d/%m/%Y"),
    "month name": format_csv(date_format="%B %d, %Y"),
    "R's missing number": CLEAN_CSV.replace("2020-04-03,", "2020-04-03,NA"),
    "trailing separator": EXPECTED.assign(**{"": ""}).to_csv(index=False),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_csv_variants_give_the_same_frame(read_corpus, variant):
    assert_frame_equal(read_corpus(VARIANTS[variant], **ROLES).frame, EXPECTED)


ROWS = st.tuples(
    st.text(st.sampled_from("ab é;,|\t\n\"'\\税"), max_size=12).map(
        lambda text: f"{text}b".strip()
    ),
    st.sampled_from(["left", "None", "é;,", '"x"', "3.1", "3.10", None]),
    st.integers(-(2**31) + 200, 2**31 - 200) | st.none(),
    st.integers(-4000, 4000).map(lambda number: number / 4 + 0.125) | st.none(),
)


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=4, derandomize=True, database=None, deadline=None)
@given(rows=st.lists(ROWS, min_size=10, max_size=25))
def test_random_table_is_read_back_equal(suffix, rows):
    rows = [("b", "left", 1, 0.5), *rows]  # so that every column has a type
    frame = pd.DataFrame(rows, columns=["text", "party", "votes", "share"])
    frame.insert(0, "id", [f"{index:04}" for index in range(len(rows))])
    with tempfile.TemporaryDirectory() as directory:
        WRITERS[suffix](frame, path := Path(directory, f"table.{suffix}"))
        corpus = Corpus.from_file(path, "text", "party", "id", tokenizer=list, min_df=1, max_df=1.0)
    assert_frame_equal(corpus.frame.astype({"votes": float}), frame.astype({"votes": float}))
    is_b = np.array([word == "b" for word in corpus.vocabulary.words], dtype=int)
    assert (corpus.counts @ is_b).tolist() == [text.count("b") for text in frame.text]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("Ads\n\nbody;party;n\nfine;R;1\n", "a.csv", "no column 'text'.*'body', 'party', 'n'"),
        ("Text,TEXT\na,b\n", "a.csv", "more than one column 'text'"),
        ("text,party\n", "a.csv", "is empty"),
        ("\n\n", "a.csv", "is empty"),
        ("", "a.xlsx", "is empty"),
        ("text\na\n", "a.docx", "format '.docx' is unknown"),
        (bytes(range(256)) * 4, "a.csv", "does not seem to hold text"),
        *[("text\na\n", f"a.{suffix}", "is damaged") for suffix in BINARY_SUFFIXES],
    ],
    ids=lambda value: str(value)[:25],
)
def test_invalid_file_is_rejected_with_the_cause(read_corpus, content, name, message):
    with pytest.raises(InputError, match=message):
        read_corpus(content, name)


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*no such file"):
        Corpus.from_file(tmp_path / "absent.csv")


def test_home_directory_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "posts").mkdir()
    (tmp_path / "posts/a.txt").write_text("one")
    assert Corpus.from_file("~/posts").ids.tolist() == ["a.txt"]


def test_long_numeric_ids_keep_every_digit(read_corpus, tmp_path):
    long_ids = [1234567890123456789, None, 1234567890123456788]
    records = [{"text": "words", "id": value, "user": value} for value in long_ids]
    pd.DataFrame(records, dtype=object).to_parquet(tmp_path / "a.parquet")
    lines = "\n".join(map(json.dumps, records))
    for corpus in (
        read_corpus(lines, "a.jsonl", id="id"),
        Corpus.from_file(tmp_path / "a.parquet", id="id"),
    ):
        assert corpus.frame.id.dropna().tolist() == ["1234567890123456789", "1234567890123456788"]
        assert corpus.frame.user.dropna().tolist() == long_ids[::2]
    assert read_corpus(f"text,user\nwords,{10**22 + 1}\n").frame.user.tolist() == [str(10**22 + 1)]


def test_json_may_contain_tokens_or_lone_surrogates(read_corpus):
    corpus = read_corpus(
        '{"text": ["New York", "a"]}\n{"text": null, "n": 1}\n', "a.jsonl", min_df=1
    )
    assert corpus.vocabulary.words == ("New York", "a")
    assert corpus.counts.toarray().tolist() == [[1, 1], [0, 0]]
    assert read_corpus('[{"text": "cut \\ud83d"}]', "a.json").texts == ["cut ?"]


def test_column_lookup_ignores_case_and_spaces(read_corpus):
    corpus = read_corpus("text,Vote Share,n,N\nwords,0.5,1,2\n")
    assert [corpus.column(name).item() for name in (" vote  share", "n", "N")] == [0.5, 1, 2]
    with pytest.raises(InputError, match=r"no column 'age'.*'text', 'Vote Share'"):
        corpus.column("age")
