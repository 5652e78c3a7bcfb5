"""The settings `merge_topics` and `hide_topics`, which edit a finished fit.

Both refer to topics by their indices in the fit, as `topic_names` does, so that adding a merge
does not change what another setting means.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mtm.errors import InputError

type Topics = Sequence[int | str] | int | str | None
type Merges = Sequence[Topics] | str | None


def list_entries(setting: Any) -> list[Any]:
    """Return `setting`, which is None, one entry or several, as a list."""
    if setting is None:
        return []
    return list(setting) if pd.api.types.is_list_like(setting) else [setting]


def edit_topics(model: Any, merge_topics: Merges, hide_topics: Topics) -> Any:
    """Return a copy of `model` with `merge_topics` and `hide_topics`, as in `StudyConfig`."""
    model = model.hide_topics(_parse_topics(list_entries(hide_topics)))
    if not (groups := _parse_merges(list_entries(merge_topics))):
        return model
    if not hasattr(model, "merge_topics"):
        raise InputError(
            "merge_topics requires a mixture model such as FastMTM, MTM or LDA; "
            f"got {type(model).__name__}."
        )
    for group in groups:
        if len({model.topic_number(topic) in model.hidden_topics_ for topic in group}) > 1:
            raise InputError(
                f"hide_topics must have all or none of the merged topics {group}; "
                f"got {hide_topics}."
            )
    return model.merge_topics(groups)


def _parse_merges(entries: list[Any]) -> list[list[int | str]]:
    """Each entry is a merge, such as "3+7". Entries that are all single topics are one merge."""
    groups = [
        _parse_topics(entry.split("+") if isinstance(entry, str) else list_entries(entry))
        for entry in entries
    ]
    if groups and all(len(group) == 1 for group in groups):
        return [[topic for (topic,) in groups]]
    return groups


def _parse_topics(entries: Sequence[Any]) -> list[int | str]:
    """Convert digits, which is how the command line passes an index, to an integer."""
    stripped = [entry.strip() if isinstance(entry, str) else entry for entry in entries]
    return [int(each) if isinstance(each, str) and each.isdecimal() else each for each in stripped]
