"""Reading compressed files, within the limit on expansion."""

import bz2
import gzip
import lzma
from compression import zstd
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyreadstat
import pytest
from batch_helpers import read_columns

from mtm import InputError
from mtm.io import compression


@pytest.fixture
def _lower_limit(monkeypatch):
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT_BYTES", 100_000)
    monkeypatch.setattr(compression, "MAX_EXPANSION_RATIO", 10)


def write_archive(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed_file_is_read_unless_truncated(tmp_path, suffix, codec):
    content = codec.compress(b"text\none\n")
    assert read_columns(tmp_path / f"a.csv.{suffix}", content) == {"text": ["one"]}
    with pytest.raises(InputError, match="is damaged"):
        read_columns(tmp_path / f"a.csv.{suffix}", content[:-4])


def test_single_txt_file_in_an_archive_is_a_table(tmp_path):
    path = write_archive(tmp_path / "a.zip", {"a.txt": "text\tn\none\t1\n", "__MACOSX/._a.txt": ""})
    assert read_columns(path) == {"text": ["one"], "n": ["1"]}


@pytest.mark.usefixtures("_lower_limit")
@pytest.mark.parametrize("name", ["a.csv.gz", "a.rds", "a.zip", "a.xlsx", "a.zsav"])
def test_expansion_past_the_limit_is_rejected(tmp_path, name):
    content = b"text\n" + b"a\n" * 500_000
    if name in ("a.zip", "a.xlsx"):
        write_archive(tmp_path / name, {"a.csv": content})
    elif name == "a.zsav":
        frame = pd.DataFrame({"text": ["a" * 250] * 2000})
        pyreadstat.write_sav(frame, tmp_path / name, compress=True)
    else:
        (tmp_path / name).write_bytes(gzip.compress(content))
    with pytest.raises(InputError, match="expands to more than"):
        read_columns(tmp_path / name)


@pytest.mark.usefixtures("_lower_limit")
def test_limit_applies_to_the_sum_of_nested_files(tmp_path):
    part = gzip.compress(b"text\n" + b"a\n" * 20_000)
    members = {f"{index}.csv.gz": part for index in range(3)}
    with pytest.raises(InputError, match="expands to more than"):
        read_columns(write_archive(tmp_path / "a.zip", members))
    members.popitem()
    assert len(read_columns(write_archive(tmp_path / "a.zip", members))["text"]) == 40_000
