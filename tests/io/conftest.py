"""Fixtures for the tests of file reading."""

import pytest

from mtm import Corpus


@pytest.fixture
def read_corpus(tmp_path):
    """A function that writes `content` to a file and returns `Corpus.from_file` of it."""

    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Corpus.from_file(tmp_path / name, **options)

    return write_and_read


@pytest.fixture
def read_column(read_corpus):
    """A function that writes `cells` as the column x of a CSV file, and returns it as read."""

    def write_and_read(cells, **options):
        content = "text;x\n" + "".join(f"words;{cell}\n" for cell in cells)
        return read_corpus(content, **options).column("x")

    return write_and_read
