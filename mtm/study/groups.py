"""The groups in a study's frames, as its page, figures and tables show them."""

import pandas as pd

from mtm.evaluation.evaluators import Frames

GROUPED_FRAMES = (
    *("wording", "style", "prevalence"),
    *("differences", "prevalence_over_time", "examples"),
)


def prefix_numeric_groups(frames: Frames) -> Frames:
    """Prefix a group such as 1 or True with the name of its column, if there is one column."""
    frames, facts = dict(frames), frames["facts"].iloc[0]

    def add_prefix(name: str, key: str, column: str) -> None:
        if name in frames and key in frames[name]:
            groups = frames[name][key]
            is_numeric = groups.str.fullmatch(r"[-\d.]+|True|False")
            prefixed = groups.mask(is_numeric, f"{column} " + groups)
            frames[name] = frames[name].assign(**{key: prefixed})

    if ", " not in facts.environment:
        for name in GROUPED_FRAMES:
            add_prefix(name, "environment", facts.environment)
    if column := facts.get("formula_groups"):
        add_prefix("predictions", frames["predictions"].columns[1], column)
        for name in ("adjusted_differences", "difference_trends"):
            add_prefix(name, "group", column)
            add_prefix(name, "reference", column)
    return frames


def get_group_sizes(frames: Frames) -> pd.Series:
    """Return the number of documents in each group of `frames`."""
    if "prevalence" not in frames:
        return pd.Series(dtype=int)
    return frames["prevalence"].groupby("environment", sort=False).documents.first()
