"""What a result table records about the groups that it compares, for its charts."""

from typing import Any

import pandas as pd


def record_groups(table: pd.DataFrame, labels: pd.Series, contrast: Any = None) -> pd.DataFrame:
    """Return `table` with the distinct `labels` and the sides of `contrast` in its `attrs`.

    Both are text, because Parquet stores `attrs` as JSON.
    """
    distinct = labels.dropna().drop_duplicates()
    table.attrs["labels"] = distinct.astype(str).tolist()
    if contrast is not None:
        requested = list(contrast) if pd.api.types.is_list_like(contrast) else [contrast]
        sides = [distinct[distinct.isin([label])] for label in requested]
        if len(requested) == 1 and len(distinct) == 2:
            sides.append(distinct[~distinct.isin(requested)])
        table.attrs["contrast"] = pd.concat(sides).astype(str).tolist()
    return table
