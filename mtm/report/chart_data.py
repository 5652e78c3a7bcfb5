"""Selection of the rows and groups that `charts` and `svg_charts` draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mtm.errors import InputError

# Okabe and Ito's palette, which colour-blind readers can distinguish.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MAX_GROUPS = 6  # that are drawn by default
OTHER_GROUPS = "the others"


def select_largest_groups(sizes: pd.Series) -> list[Any]:
    """Return the index labels of the `MAX_GROUPS` largest `sizes`, in their original order."""
    return sizes.index[sizes.rank(method="first", ascending=False) <= MAX_GROUPS].tolist()


def select_favoured_words(
    table: pd.DataFrame, groups: Sequence[Any], n_words: int = 10
) -> tuple[list[pd.DataFrame], float, np.ndarray]:
    """Select the first `n_words` rows of `table` with a positive deviation, for each of `groups`.

    A word that marks a subject gets the prefix "subject: ", which survives truncation.

    Returns:
        Each group's rows, the upper limit of the log-ratio axis, and its ticks as ratios.
    """
    favoured = table[table.deviation > 0]
    if "marks_subject" in favoured:
        labels = "subject: " + favoured.word.astype(str)
        favoured = favoured.assign(word=labels.where(favoured.marks_subject, favoured.word))
    group_words = [favoured[favoured.environment == group].head(n_words) for group in groups]
    axis_limit = max(np.nan_to_num(words.deviation.max()) for words in group_words) + 0.8
    ticks = [1, 2, 4, 8, 16] if axis_limit < 3 else [1, 10, 100, 1000, 10_000]
    return group_words, axis_limit, np.array(ticks)


def get_contrast(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Return the two groups that `table` compares and their column's labels, if it has them."""
    sides = list(table.attrs.get("contrast", ()))
    if len(sides) == 1:
        sides.append(OTHER_GROUPS)
    return sides, list(table.attrs.get("labels", ()))


def list_labels(table: pd.DataFrame, groups: pd.Series) -> list[str]:
    """Return all labels of the column of `groups`, including those that `table` leaves out."""
    labels, present = table.attrs.get("labels", []), groups.unique().tolist()
    return labels if set(present) <= set(labels) else present


def group_shares(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return a prevalence `table` with the column `group`, and its largest groups."""
    return _assign_groups(table, _check_share_keys(table, 0, 1))


def group_periods(table: pd.DataFrame) -> tuple[pd.DataFrame, Any, list[str]]:
    """Return a prevalence `table` with the column `group`, its time column and its largest groups.

    Unless no share has an interval, a share without one becomes NaN: it may come from a single
    document, and would dominate the axis range.
    """
    *group_columns, time_column = _check_share_keys(table, 1, 2)
    if table.low.notna().any():
        table = table.assign(share=table.share.where(table.low.notna()))
    if time_column == "group":  # the name that `prevalence` gives to unnamed values
        table, time_column = table.rename(columns={"group": "time"}), "time"
    table, groups = _assign_groups(table, group_columns)
    return table, time_column, groups


def get_key_columns(table: pd.DataFrame, value_column: str) -> list[Any]:
    """Return the columns between `topic` and `value_column`, by which an analysis grouped."""
    columns = list(table.columns)
    return columns[columns.index("topic") + 1 : columns.index(value_column)]


def join_key_columns(table: pd.DataFrame, columns: Sequence[Any]) -> pd.Series:
    """Return each row's values in `columns` as one label, without the columns that are constant."""
    varying = [column for column in columns if table[column].nunique() > 1] or columns[:1]
    if not varying:
        return pd.Series("", table.index)
    first, *others = (table[column].astype(str) for column in varying)
    return first.str.cat(others, ", ") if others else first


def _check_share_keys(table: Any, min_count: int, max_count: int) -> list[Any]:
    columns = list(getattr(table, "columns", ()))
    if {"topic", "share"} <= set(columns):
        key_columns = get_key_columns(table, "share")
        if min_count <= len(key_columns) <= max_count:
            return key_columns
    raise InputError(
        f"table must have topic shares by {min_count} or {max_count} columns, from "
        f"model.prevalence without contrast; got the columns {columns}."
    )


def _assign_groups(table: pd.DataFrame, columns: list[Any]) -> tuple[pd.DataFrame, list[str]]:
    table = table.assign(group=join_key_columns(table, columns))
    return table, list_largest_groups(table)


def list_largest_groups(table: pd.DataFrame) -> list[str]:
    """Return the values of `group` with the most `documents`, or all if `table` counts none."""
    if "documents" not in table:
        return table.group.unique().tolist()
    return select_largest_groups(table.groupby("group", sort=False).documents.sum())
