"""The documents in a table's text column."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mtm.corpus.tokenizer import Document, to_text
from mtm.errors import InputError
from mtm.io.columns import Columns


def get_documents(frame: pd.DataFrame, columns: Columns) -> Sequence[Document]:
    """Return the text, or the list of tokens, of each row of `frame`, which has `columns`."""
    if not columns.has_tokens(frame):
        return frame[columns.text].astype(pd.StringDtype("python")).fillna("").tolist()
    return [_read_tokens(cell, columns.text) for cell in frame[columns.text].tolist()]


def get_texts(frame: pd.DataFrame, columns: Columns) -> list[str]:
    """Return the text of each row of `frame`, which has `columns`. Tokens are joined by spaces."""
    return list(map(to_text, get_documents(frame, columns)))


def _read_tokens(cell: Any, column: str) -> list[str]:
    if pd.api.types.is_list_like(cell):
        return [str(token) for token in cell]
    if pd.isna(cell) or cell == "":
        return []
    raise InputError(f"The column {column!r} mixes lists of tokens with texts: {cell!r:.60}.")
