"""Encoding users' environment labels as the indices that inference takes."""

import warnings
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from mtm.corpus import MAX_ENVIRONMENTS, Corpus
from mtm.errors import InputError
from mtm.io.labels import normalize_label

MAX_LISTED_LABELS = 10


def build_label_table(X: Any, environment: Any, n_documents: int) -> pd.DataFrame:
    """Return `n_documents` rows of labels, with one column per environment variable.

    The labels are `environment`, in any list-like shape, or by default those of a corpus `X`.
    """
    if isinstance(X, Corpus):
        environment = X.environment if environment is None else X.align(environment, "environment")
    if environment is None:
        return pd.DataFrame(index=range(n_documents))
    if not pd.api.types.is_list_like(environment):
        raise InputError(f"environment must have a label for each document; got {environment!r}.")
    table = pd.DataFrame(environment).reset_index(drop=True)
    if len(table) != n_documents:
        raise InputError(f"environment has {len(table):,} labels for {n_documents:,} documents.")
    return table


@dataclass(frozen=True)
class EnvironmentEncoder:
    """The environments that a model knows. Each is one label of one column."""

    columns: tuple[Hashable, ...] = ()
    levels: tuple[tuple[Hashable, Hashable], ...] = ()  # (column, label)

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        """Return an encoder of the labels in `table`."""
        return cls(tuple(table.columns)).add_labels(table)

    def add_labels(self, table: pd.DataFrame) -> Self:
        """Return an encoder with the new labels of `table` appended, by column and label."""
        known = {(column, normalize_label(label)) for column, label in self.levels}
        new = [
            (column, label)
            for column, labels in self._align_columns(table).items()
            for label in pd.factorize(labels, sort=True)[1].tolist()
            if (column, normalize_label(label)) not in known
        ]
        levels = (*self.levels, *new)
        if len(levels) > MAX_ENVIRONMENTS:
            raise InputError(
                f"There are {len(levels):,} environments, and the limit is {MAX_ENVIRONMENTS:,}. "
                "An environment is a group of many documents: is this a column of ids?"
            )
        return type(self)(self.columns, levels)

    @property
    def names(self) -> list[Hashable]:
        """The labels. A label that occurs in several columns is written `column=label`."""
        occurrences = Counter(label for _, label in self.levels)
        return [
            label if occurrences[label] == 1 else f"{column}={label}"
            for column, label in self.levels
        ]

    @property
    def column_indices(self) -> np.ndarray:
        """Each environment's index in `columns`."""
        return np.array([self.columns.index(column) for column, _ in self.levels], dtype=int)

    def encode_table(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the group of each row of `table`, and the groups x environments design.

        Labels match regardless of case and whitespace. A missing or unknown label selects no
        environment.
        """
        exact = {level: index for index, level in enumerate(self.levels)}
        normalized = {
            (column, normalize_label(label)): index for (column, label), index in exact.items()
        }
        n_levels = len(self.levels)
        group = np.zeros(len(table), dtype=np.int64)
        design = np.zeros((1, n_levels), dtype=bool)
        for column, values in self._align_columns(table).items():
            codes, labels = pd.factorize(values)
            indices = [
                exact.get((column, label), normalized.get((column, normalize_label(label)), -1))
                for label in labels.tolist()
            ]
            if unknown := labels[np.array(indices, dtype=int) < 0].tolist():
                message = f"{self._describe_unknown(unknown)} Using the global topics."
                warnings.warn(message, stacklevel=4)
            level = np.array([*indices, -1])[codes]
            # Split each group by this column's level.
            keys, group = np.unique(group * (n_levels + 1) + level + 1, return_inverse=True)
            previous_group, added_level = np.divmod(keys, n_levels + 1)
            design = design[previous_group] | (added_level[:, None] - 1 == np.arange(n_levels))
        return group, design

    def encode_environment(self, environment: Any) -> np.ndarray:
        """Return the design row of `environment`: None, a name, a label per column or a mapping."""
        if isinstance(environment, list | tuple | np.ndarray | pd.Series):
            if len(environment) != len(self.columns):
                raise InputError(
                    f"environment must be one label, or one for each of {list(self.columns)}; "
                    f"got {len(environment)}."
                )
            environment = dict(zip(self.columns, environment, strict=True))
        if isinstance(environment, Mapping):
            requested = [level for level in environment.items() if level[1] is not None]
            known: list[Any] = list(self.levels)
        else:
            requested, known = [] if environment is None else [environment], self.names
        if unknown := [each for each in requested if each not in known]:
            raise InputError(self._describe_unknown(unknown))
        return np.array([each in requested for each in known], dtype=bool)

    def _align_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` with this encoder's column names, matched by name or else by position."""
        if not self.columns:
            return table[[]]
        if set(table.columns) <= set(self.columns):
            return table
        # In a numeric column with another name, 1 need not mean what it means to the model.
        is_ambiguous = any(
            isinstance(given, str)
            and isinstance(expected, str)
            and normalize_label(given) != normalize_label(expected)
            and pd.api.types.is_numeric_dtype(table[given])
            for given, expected in zip(table.columns, self.columns, strict=False)
        )
        if is_ambiguous or len(table.columns) != len(self.columns):
            raise InputError(
                f"The model's environment columns are {list(self.columns)}, and these documents' "
                f"are {list(table.columns)}. If they mean the same, give them the same names."
            )
        return table.set_axis(list(self.columns), axis="columns")

    def _describe_unknown(self, labels: list[Any]) -> str:
        return (
            f"The model does not know the environment {_format_labels(labels)}; "
            f"it has {_format_labels(self.names)}."
        )


def _format_labels(labels: list[Any]) -> str:
    listed = ", ".join(map(repr, labels[:MAX_LISTED_LABELS])) or "none"
    return f"{listed}, ..." if len(labels) > MAX_LISTED_LABELS else listed
