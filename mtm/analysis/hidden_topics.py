"""Leaving topics out of result tables. A hidden topic still takes part in all inference."""

from collections.abc import Collection
from typing import Any

import pandas as pd

TOPIC_COLUMNS = ("topic", "other_topic")


def get_hidden_topics(model: Any) -> tuple[int, ...]:
    """Return the indices of the topics that `model`, which may be duck-typed, hides."""
    return tuple(getattr(model, "hidden_topics_", ()))


def drop_hidden_topics(table: pd.DataFrame, hidden_topics: Collection[int]) -> pd.DataFrame:
    """Return `table`, with a new index, without the rows that involve one of `hidden_topics`.

    Call it before computing q-values, so that a hidden topic's tests are not counted.
    """
    is_hidden = table.filter(items=TOPIC_COLUMNS).isin(list(hidden_topics)).any(axis=1)
    return table[~is_hidden].reset_index(drop=True)
