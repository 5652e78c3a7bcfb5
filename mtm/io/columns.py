"""The roles of a table's columns: text, environment, id, cluster and time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

from mtm.errors import InputError
from mtm.io.labels import normalize_label

MAX_ENVIRONMENTS = 1000
# An environment column is rejected as ids if this share of the documents have a unique label.
ID_COLUMN_UNIQUE_SHARE = 0.9
ID_COLUMN_MIN_DOCUMENTS = 30  # a smaller table is not checked


@dataclass(frozen=True)
class Columns:
    """The names of the columns that a corpus reads."""

    text: str
    environment: tuple[str, ...] = ()
    id: str | None = None
    cluster: str | None = None
    time: str | None = None

    @classmethod
    def from_names(
        cls,
        text: str,
        environment: str | Sequence[str] | None,
        id: str | None,
        cluster: str | Literal[False] | None,
        time: str | None,
    ) -> Self:
        """Take one name each for `text`, `id`, `cluster` and `time`, and any for `environment`."""
        names = [environment] if isinstance(environment, str | int) else environment
        cluster = None if cluster is False else cluster
        return cls(text, () if names is None else tuple(names), id, cluster, time)

    @property
    def names(self) -> list[str]:
        names = (self.text, *self.environment, self.id, self.cluster, self.time)
        return [name for name in names if name is not None]

    @property
    def groups(self) -> list[str]:
        """The environment and cluster columns, unless they are also the text or the id."""
        names = dict.fromkeys((*self.environment, self.cluster))
        return [name for name in names if name is not None and name not in (self.text, self.id)]

    def rename_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with the columns that match these names renamed to the same spelling."""
        header = list(frame.columns)
        for name in self.names:
            header[find_column_index(name, list(frame.columns))] = name
        if overwritten := [name for name in self.names if name not in header]:
            raise InputError(
                f"The column {overwritten[0]!r} is named twice, in two spellings. Use one spelling."
            )
        return frame.set_axis(header, axis="columns")

    def has_tokens(self, frame: pd.DataFrame) -> bool:
        """Return True if the text column of `frame` contains lists of tokens."""
        cells = frame[self.text]
        if isinstance(cells.dtype, pd.StringDtype):
            return False
        return any(map(pd.api.types.is_list_like, cells.tolist()))

    def check_environments(self, frame: pd.DataFrame) -> None:
        """Raise `InputError` if `frame` has too many environments, or about one per document."""
        n_environments = 0
        for name in self.environment:
            sizes = frame[name].value_counts()
            n_environments += len(sizes)
            n_documents, n_unique = sizes.sum(), (sizes == 1).sum()
            if n_environments > MAX_ENVIRONMENTS:
                problem = (
                    f"makes {n_environments:,} environments, and the limit is {MAX_ENVIRONMENTS:,}"
                )
            elif (
                n_documents >= ID_COLUMN_MIN_DOCUMENTS
                and n_unique >= ID_COLUMN_UNIQUE_SHARE * n_documents
            ):
                problem = f"makes {len(sizes):,} environments of {n_documents:,} documents"
            else:
                continue
            raise InputError(
                f"The column {name!r} {problem}. An environment is a group of many documents: "
                "is this a column of ids?"
            )


def resolve_column_names(names: Iterable[str], frame: pd.DataFrame) -> set[str]:
    """Return `names` as the header of `frame` spells them."""
    header = list(frame.columns)
    return {header[find_column_index(name, header)] for name in names}


def find_column_index(name: str, header: Sequence[Any]) -> int:
    """Return the index of `name` in `header`. Without an exact match, ignore case and spaces."""
    matches = [index for index, label in enumerate(header) if label == name]
    if not matches:
        key = normalize_label(name)
        matches = [index for index, label in enumerate(header) if normalize_label(label) == key]
    if len(matches) != 1:
        problem = "more than one column" if matches else "no column"
        listed = ", ".join(map(repr, header))
        raise InputError(f"The table has {problem} {name!r}. Its columns: {listed}.")
    return matches[0]
