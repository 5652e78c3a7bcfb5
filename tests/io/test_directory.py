"""Reading directories and zip archives."""

import gzip
import shutil

import pandas as pd
import pytest
from batch_helpers import read_columns

from mtm import Corpus, InputError


@pytest.fixture(params=["directory", "zip"])
def write_files(tmp_path, request):
    def write_source(files):
        for name, content in files.items():
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if request.param == "directory":
            return tmp_path / "data"
        shutil.make_archive(tmp_path / "data", "zip", tmp_path, "data")
        return tmp_path / "data.zip"

    return write_source


def test_each_text_file_is_a_document(write_files):
    documents = {"b/2.TXT": "señor\r\nbye".encode("utf-16"), "a/1.txt": b"one", "top.txt": b""}
    others = {"__MACOSX/a/._1.txt": b"\0", "a/notes.md": b"no", "metadata.csv": b"id\n1\n"}
    corpus = Corpus.from_file(write_files(documents | others), environment="folder")
    assert corpus.ids.tolist() == ["a/1.txt", "b/2.TXT", "top.txt"]
    assert corpus.texts == ["one", "señor\nbye", ""]
    assert corpus.frame.folder.fillna("").tolist() == ["a", "b", ""]


def test_documents_may_be_named_like_documentation(write_files):
    files = {f"notes_{index}.txt": b"one" for index in range(3)} | {"index.csv": b"n\n1\n"}
    assert read_columns(write_files(files))["text"] == ["one"] * 3


def test_csv_parts_are_joined_by_column_name(write_files):
    files = {
        "part-2.csv": b"text,party\none,R\n",
        "part-3.csv": b"text,party\n",
        "part-10.csv.gz": gzip.compress(b"Party;age;Text\nD;40;two\n"),
        "README.txt": b"About the data",
        "__MACOSX/._part-2.csv": b"\0",
    }
    assert read_columns(path := write_files(files)) == {
        "text": ["one", "two"],
        "party": ["R", "D"],
        "age": [None, "40"],
    }
    assert Corpus.from_file(path).texts == ["one", "two"]


def test_hive_partitions_become_columns(write_files):
    files = {
        "party=New%20Left/a.parquet": pd.DataFrame({"text": ["one"], "n": [2**60 + 1]}),
        "party=__HIVE_DEFAULT_PARTITION__/a.parquet": pd.DataFrame({"n": [0.5], "text": ["two"]}),
        "_temporary/a.parquet": pd.DataFrame({"text": ["unfinished"]}),
    }
    path = write_files({name: f.to_parquet() for name, f in files.items()} | {"_SUCCESS": b""})
    assert read_columns(path) == {
        "text": ["one", "two"],
        "n": ["1152921504606846977", "0.5"],
        "party": ["New Left", None],
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("codebook.csv", b"variable,meaning\nn,count\n", "codebook.csv does not.*sheet="),
        ("posts.jsonl", b'{"text": "one"}', "different formats.*sheet="),
        ("replies.csv", b"text,n\na,1\nb,c,2\n", r"replies\.csv: Line 3"),
    ],
)
def test_incompatible_file_is_rejected_by_name(write_files, name, content, message):
    path = write_files({"posts.csv": b"text\none\n", name: content})
    with pytest.raises(InputError, match=message):
        read_columns(path)
    assert read_columns(path, sheet="posts.csv") == {"text": ["one"]}


def test_text_files_beside_a_table_of_texts_are_rejected(write_files):
    files = {"posts.csv": b"text\none\n", "methods.txt": b"How", "questions.txt": b"What"}
    with pytest.raises(InputError, match=r"\.txt files, or the column 'text' of posts\.csv"):
        Corpus.from_file(write_files(files))
