"""Reading delimited text, as each program writes it."""

import pytest
from batch_helpers import read_arrow_table, read_columns

from mtm import InputError
from mtm.io import delimited


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


R_OUTPUTS = {
    "write.csv": '"","text","party","n"\n"1","a ""b"", c\\d","NA",1.5\n"2",NA,NA,NA\n',
    "write.csv2": '"";"text";"party";"n"\n"1";"a ""b"", c\\d";"NA";1,5\n"2";NA;NA;NA\n',
    "write.table": '"text" "party" "n"\n"1" "a \\"b\\", c\\d" "NA" 1.5\n"2" NA NA NA\n',
    "tabs": '"text"\t"party"\t"n"\n"x"\t"a \\"b\\", c\\d"\t"NA"\t1.5\n"y"\tNA\tNA\tNA\n',
    "no row names": '"text" "party"\n"a \\"b\\", c\\d" "NA"\nNA NA\n',
    "write_csv": 'text,party,region\n"a ""b"", c\\d","NA",EU\nNA,NA,EU\n',
}


@pytest.mark.parametrize("writer", R_OUTPUTS)
def test_bare_na_is_null_and_quoted_na_is_a_label(path, writer):
    table = read_arrow_table(path, R_OUTPUTS[writer], ["text", "party"])
    assert table["text"].to_pylist() == ['a "b", c\\d', None]
    assert table["party"].to_pylist() == ["NA", None]
    assert table.schema.metadata == {b"has_explicit_missing_values": b"true"}


@pytest.mark.parametrize(
    ("content", "is_explicit"),
    [
        ("text,party\none,NA\ntwo,EU\n", False),
        ('"text","party"\n"one","NA"\n"two,NA,three","EU"\n', False),
        ('text,party\n"one,""NA"",two",NA\nthree,EU\n', False),
        ('"","text","party"\n"1","one","NA"\n"2","two","EU"\n', True),
    ],
)
def test_na_is_kept_in_a_file_without_both_forms(path, content, is_explicit):
    table = read_arrow_table(path, content)
    assert table["party"].to_pylist() == ["NA", "EU"]
    assert bool(table.schema.metadata) == is_explicit


@pytest.mark.parametrize(
    "texts",
    [
        ['"Never again" she said', "plain"],
        ['"An open quote', "between", 'a closing one"'],
        ['"Yes we can"', 'a 5" nail'],
        ['"', '""a\\"'],
    ],
)
def test_unquoted_tsv_keeps_its_quotes(path, texts):
    content = "text\tparty\n" + "".join(f"{text}\tleft\n" for text in texts)
    assert read_columns(path, content) == {"text": texts, "party": ["left"] * len(texts)}


@pytest.mark.parametrize(
    "content",
    [
        "party,text\nleft,one\nright,two",
        "party,text\r\nleft,one\r\nright,two\r\n\x1a",
        ",party,text\n0,left,one\n1,right,two\n",
        "party\ttext\n1\tleft\tone\n2\tright\ttwo\n",
        "sep=;\nparty;text\nleft;one\nright;two\n",
        'Ads, by party\n\nparty\ttext\nleft\t"one"\nright\ttwo\n',
        'party, text\nleft, "one"\n  \nright , two \n',
        "party,text\nleft,one,\nright,two,\n",
        '"party","text"\n"left","one",\n"right","two",\n',
        'party\ttext\t"Age, in\nyears"\r\nleft\tone\t1\r\nright\ttwo\t2\r\n'.encode("utf-16"),
        "party\ttext\tAge, sex, and, so, on\nleft\tone\t1\nright\ttwo\t2\n",
        "party;text;Share, in %;Age, years\nleft;one;1,5;2\nright;two;2,5;3\n",
    ],
)
def test_layout_does_not_shift_columns(path, content):
    columns = read_columns(path, content)
    assert (columns["party"], columns["text"]) == (["left", "right"], ["one", "two"])


def test_single_column_keeps_separators_and_long_texts(path):
    long_text = "tax " * 600_000 + "end"
    columns = read_columns(path, f'my text\none, two; three\n"{long_text}"\n', ["my text"])
    assert columns == {"my text": ["one, two; three", long_text]}


def test_batches_do_not_split_multi_line_fields(path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    table = read_arrow_table(path, "text,n\n" + "".join(f'"a\nb",{n}\n' for n in range(50)))
    assert table["n"].num_chunks > 1
    assert table.to_pydict() == {"text": ["a\nb"] * 50, "n": [str(n) for n in range(50)]}


def test_wide_table_with_duplicate_names_is_read(path):
    table = read_arrow_table(path, "text" + ",q" * 3000 + "\n" + ("one" + ",1" * 3000 + "\n") * 3)
    assert table.shape == (3, 3001)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,party\nfine,R\none, two,D\n", "Line 3 has 3 fields"),
        ("Ads\n\ntext,party\nfine,R\none, two,\n", "Line 5 has 3 fields"),
        ("id,text\n1,one, two\n2,three, four\n", "Line 2 has 3 fields"),
        ('text,party\nfine,R\n"open,D\nlost,R\n', "line 3 has a quote"),
        ('text,party\n"open,D\n"next",R\n', "line 2 has a quote"),
        ('id,text\n1,fine\n2,"open\n3,lost\n4,size 5"\n', "line 3 opens a quote"),
        ('text,party\n"open,D\nsize 5",R\n"a, b",D\n', "line 2 opens a quote"),
        ("text,party\none,R\nfirst\nsecond,D\n", "Line 3 has .* line break"),
        ("party,text\nR,one\nD,first\n\nsecond\n", "Line 5 has .* line break"),
        ("id,text,party\n1,one,R\n2,first\nhttps://t.co/1,D\n", "Line 3 has .* line break"),
        ("id,text,party\n1,one\n,R\n2,two\n,D\n", "Line 2 has .* line break"),
        ("party,year,text\nR,2020,first\nsecond, third\nD,2021,one\n", "Line 3 has .* line break"),
        ("party,text,age\nR,one,\nD,first\nsecond, third,40\n", "Line 3 has .* line break"),
        ("id,text,party\n1,one,R\n2,cut sho", "Line 3 has .* line break"),
    ],
)
def test_invalid_row_is_rejected_with_its_line(path, content, message):
    with pytest.raises(InputError, match=message):
        read_columns(path, content)


@pytest.mark.parametrize(
    "content",
    [
        "id,text,note\nad1,one\nad2,two\nad10,three,x",
        "text,party,age,note\none,R,30\ntwo,D,40\nthree,D,50,x\n",
        "text,party,\none,R\ntwo,D\nthree,D\n",
    ],
)
def test_empty_trailing_fields_may_be_omitted(path, content):
    assert read_columns(path, content)["text"] == ["one", "two", "three"]


@pytest.mark.parametrize("row_format", ['1,"{}"', '"{}",', '"{}",R'])
@pytest.mark.parametrize("text", ["Hello\nthanks, bye", "Dear sir,\nthanks"])
def test_multi_line_text_may_have_a_separator_on_each_line(path, row_format, text):
    header = "id,text" if row_format.startswith("1") else "text,party"
    content = "\n".join([header, row_format.format(text), row_format.format("two")])
    assert read_columns(path, content)["text"] == [text, "two"]
