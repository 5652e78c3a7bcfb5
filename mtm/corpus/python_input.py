"""Tables, texts and per-document values that are passed as Python objects."""

from collections.abc import Iterable, Iterator, Mapping, Set
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like, is_numeric_dtype

from mtm.errors import InputError


def to_frame(data: Any, text: str) -> pd.DataFrame:
    """Return `data`, a table or a sequence of texts, as a DataFrame with the same index.

    Texts become the column `text`.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if _is_arrow_table(data):
        return pd.DataFrame.from_arrow(data)
    if isinstance(data, Mapping) and text in data and is_list_like(data[text]):
        return pd.DataFrame(dict(data))
    if isinstance(data, str | bytes | PathLike | Set) or not isinstance(data, Iterable):
        raise InputError(
            f"Expected a table or a sequence of texts; got the {type(data).__name__} "
            f"{data!r:.60}. Pass one text as [text], and a path to Corpus.from_file."
        )
    texts = _to_series(data)
    if len(texts) and all(isinstance(each, Mapping) for each in texts):
        return pd.DataFrame(texts.tolist(), texts.index)
    if _has_row_shape(texts):
        raise InputError(
            f"Expected texts or lists of tokens; got rows such as {texts.iloc[0]!r:.60}. Pass "
            "pandas.DataFrame(rows, columns=[...])."
        )
    if texts.notna().any() and is_numeric_dtype(texts):
        raise InputError(f"Expected a sequence of texts; got values of dtype {texts.dtype}.")
    return texts.to_frame(text)


def is_text_sequence(data: Any) -> bool:
    """Return True if `data` is a sequence of texts or of lists of tokens, and not counts.

    An iterator is not consumed. It cannot be a matrix, so it is taken for texts.
    """
    if isinstance(data, Iterator | str):
        return True
    if _is_arrow_table(data) or getattr(data, "ndim", 1) != 1 or not is_list_like(data):
        return False
    first = next((each for each in _to_series(data).dropna() if np.size(each)), None)
    return isinstance(first, str) or (
        isinstance(first, Iterable) and infer_dtype(list(first)) == "string"
    )


def add_columns(frame: pd.DataFrame, **roles: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Add to `frame` each of `roles` that is given as values, and not by column name.

    Returns:
        The table, and the column name or names of each role.
    """
    frame, names = frame.copy(deep=False), dict(roles)
    for role, values in roles.items():
        if not is_list_like(values) or _is_name_list(values, frame):
            continue
        table = pd.DataFrame(values if getattr(values, "ndim", 1) == 2 else _to_series(values))
        if isinstance(values, pd.Series | pd.DataFrame):
            table = align_values(table, frame.reset_index(drop=True), frame.index, role)
        if len(table) != len(frame):
            raise InputError(f"{role} has {len(table):,} values for {len(frame):,} documents.")
        if role != "environment" and table.shape[1] != 1:
            raise InputError(f"{role} must be one column; got {table.shape[1]}.")
        added = []
        for label, column in table.set_axis(frame.index).items():
            name = label if isinstance(label, str) else role
            while name in frame and not frame[name].equals(column):
                name += "_"
            frame[name] = column
            added.append(name)
        names[role] = added if role == "environment" else added[0]
    return frame, names


def align_values(
    values: Any, frame: pd.DataFrame, table_index: pd.Index, name: str, ids: Any = None
) -> Any:
    """Return a Series or DataFrame with one row per document, in order. Other types are unchanged.

    Args:
        values: Matched by label if its index is the table's, and otherwise by position.
        frame: The documents. Its index has their row numbers in the table.
        table_index: The index of the whole table, as the user passed it.
        name: The argument's name, for error messages.
        ids: The documents' ids, by which `values` may be indexed instead.

    Raises:
        InputError: The index matches in neither way, or in two ways with different results.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    index, rows = values.index, frame.index.to_numpy()
    labels = table_index[rows]
    if index.equals(labels):
        return values
    indexers = []
    if index.equals(table_index):
        indexers.append(rows)
    elif table_index.is_unique:
        indexers += _find_labels(index, labels)
    if ids is not None and not _is_default(index):
        indexers += _find_labels(index, pd.Index(ids))
    # A default table index may come from reset_index(), which discards the labels of `values`.
    has_foreign_labels = _is_default(table_index) and not index.isin(table_index).all()
    is_positional = _is_default(index) or index.equals(frame.index)
    if len(index) == len(rows) and (is_positional or (has_foreign_labels and not indexers)):
        indexers.append(np.arange(len(rows)))
    if not indexers:
        raise InputError(
            f"{name} has {len(index):,} values for {len(rows):,} documents, and its index does not "
            "have each document's label exactly once. Give it the table's index, or pass "
            "one value per document, in order, with .to_numpy()."
        )

    first, *others = candidates = [values.iloc[indexer] for indexer in indexers]
    is_from_larger_table = has_foreign_labels and len(index) > len(table_index) and ids is None
    if not is_from_larger_table and all(_have_equal_values(first, other) for other in others):
        return first
    for candidate in candidates:
        if _repeats_columns(candidate, frame):
            return candidate
    raise InputError(
        f"The index of {name} is ambiguous: it may hold the table's labels, or row numbers from "
        "another ordering of the documents. Pass values.loc[table.index] to match by label, or one "
        "value per document, in order, with .to_numpy()."
    )


def _is_arrow_table(data: Any) -> bool:
    """Return True for a table of pyarrow, polars or another library with Arrow's interface."""
    return hasattr(data, "__arrow_c_stream__") and (
        hasattr(data, "columns") or hasattr(data, "schema")
    )


def _has_row_shape(texts: pd.Series) -> bool:
    """Return True if `texts` are sequences of one length, mostly with a sentence in them."""
    top = texts.head(100).tolist()
    if not all(isinstance(each, list | tuple) and len(each) == len(top[0]) for each in top):
        return False
    sentence_count = sum(any(str(item).count(" ") > 2 for item in each) for each in top)
    return sentence_count > len(top) / 2


def _to_series(values: Any) -> pd.Series:
    if isinstance(values, pd.Series | dict):
        return pd.Series(values)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pd.Series.from_arrow(values)
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"Expected one text per document; got an array of shape {values.shape}.")
    values = values if hasattr(values, "dtype") else list(values)
    try:
        return pd.Series(values)
    except UnicodeEncodeError:  # Arrow strings cannot hold the lone surrogate of a truncated emoji
        return pd.Series(values, dtype=object)


def _is_name_list(values: Any, frame: pd.DataFrame) -> bool:
    """A list of strings names columns, unless it has one label per row of `frame`."""
    if isinstance(values, pd.Series | pd.DataFrame | Iterator):
        return False
    if not all(isinstance(each, str) for each in values):
        return False
    if len(values) == len(frame) or frame.shape[1] == 1:
        return all(each in frame for each in values)
    return True


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _find_labels(index: pd.Index, labels: pd.Index) -> list[np.ndarray]:
    """Return the positions of `labels` in `index` as a list of one array, or [] if one has none."""
    if not index.is_unique or index.nlevels != labels.nlevels:
        return []
    indexer = index.get_indexer(labels)
    return [indexer] if (indexer >= 0).all() else []


def _have_equal_values(first: Any, second: Any) -> bool:
    return first.reset_index(drop=True).equals(second.reset_index(drop=True))


def _repeats_columns(values: pd.Series | pd.DataFrame, frame: pd.DataFrame) -> bool:
    """Return True if `values` shares a varying column with `frame`, which confirms its order."""
    return any(
        name in frame
        and column.nunique() > 1
        and _have_equal_values(column.astype(object), frame[name].astype(object))
        for name, column in pd.DataFrame(values).items()
    )
