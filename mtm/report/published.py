"""Published values, and their matching with the rows of a table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

KEY_COLUMNS = ["model", "split", "gamma", "metric"]


@dataclass(frozen=True)
class PublishedValues:
    """Values from a publication, which tables show next to the measured ones. Empty by default.

    Attributes:
        rows: `KEY_COLUMNS`, `setting`, and the `value` as printed. A row with a `setting`, such as
            `n_topics=10 data.corpus=nips`, matches only results that have those settings.
        format_citation: Returns the citation of a non-empty subset of `rows`.
    """

    rows: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*KEY_COLUMNS, "setting", "value"])
    )
    format_citation: Callable[[pd.DataFrame], str] = lambda rows: ""

    @property
    def citation(self) -> str:
        return "" if self.rows.empty else self.format_citation(self.rows)

    def select_matches(self, measured: pd.DataFrame) -> Self:
        """Return the values that match a row of `measured`."""
        matched = sorted(set(self._match_rows(measured).published_row))
        return replace(self, rows=self.rows.loc[matched])

    def look_up_values(self, measured: pd.DataFrame) -> list[str]:
        """Return the matching values for each row of `measured`, joined by semicolons."""
        values = self._match_rows(measured).groupby("measured_row").value.agg("; ".join)
        return values.reindex(range(len(measured)), fill_value="").tolist()

    def _match_rows(self, measured: pd.DataFrame) -> pd.DataFrame:
        """Join on the key columns that `measured` has, then filter by `setting`."""
        measured = measured.astype(str).reset_index(drop=True)
        keys = measured[[key for key in KEY_COLUMNS if key in measured]]
        published = self.rows.astype(str).reset_index(names="published_row")
        pairs = published.merge(keys.reset_index(names="measured_row"))
        is_match = [
            _has_settings(measured.loc[row], settings)
            for row, settings in zip(pairs.measured_row, pairs.setting, strict=True)
        ]
        return pairs.loc[is_match]


def _has_settings(row: pd.Series, settings: str) -> bool:
    return all(row.get(key) == value for key, value in re.findall(r"(\S+)=(\S+)", settings))
