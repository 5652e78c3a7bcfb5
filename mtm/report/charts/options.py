"""The options that every chart takes: which topics and groups it draws, and how they look."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import pandas as pd
from matplotlib.colors import is_color_like

from mtm.errors import InputError
from mtm.report.chart_data import COLORS, OTHER_GROUPS

# Markers and dashes repeat what the colors say, for print in greyscale.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">")
DASHES = ("-", "--", ":", "-.", (0, (7, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)))
MIN_WIDTH = 3.0  # inches

type TopicNames = Mapping[int, str] | Sequence[str] | pd.Series | pd.DataFrame | None


class GroupStyle(NamedTuple):
    color: Any
    marker: str = MARKERS[0]
    linestyle: Any = DASHES[0]


@dataclass(frozen=True)
class ChartOptions:
    """A chart ignores the options that do not apply to it, so one dict can serve a whole paper.

    Attributes:
        names: The topics' names: a mapping from indices, a list from topic 0, or a table with the
            columns topic and name, such as `model.labels()`. By default, the table's own.
        topics: The topics to draw, by index or name, in the order to draw them.
        groups: The groups to draw, in the order to draw them.
        colors: A matplotlib color, a list of them for the groups in the order drawn, or a mapping
            from groups to colors. A chart without groups takes a mapping from topics.
        width: The figure's width in inches. Text is 8 points high at any width.
        show_indices: Whether a topic's index precedes its name.
    """

    names: TopicNames = None
    topics: Iterable[int | str] | int | str | None = None
    groups: Any = ()
    colors: Any = None
    width: float = 6.5
    show_indices: bool = True

    def __post_init__(self) -> None:
        if not (isinstance(self.width, Real) and self.width >= MIN_WIDTH):
            raise InputError(f"width must be at least {MIN_WIDTH:g} inches; got {self.width!r}.")
        for color in [*self._palette, *self._color_mapping.values()]:
            if not is_color_like(color):
                raise InputError(f"colors must be matplotlib colors; got {color!r}.")

    def use_names_of(self, table: pd.DataFrame) -> Self:
        """Return options in which the `name` column of `table`, if any, completes `names`."""
        if "name" in table and (table.groupby("topic").name.nunique() <= 1).all():
            return replace(self, names=_read_names(table) | _read_names(self.names))
        return self

    def restrict_to(self, topic: int | str | None) -> Self:
        """Return options that select only `topic`, unless it is None."""
        return self if topic is None else replace(self, topics=topic)

    def select_topics(self, available: Iterable[int]) -> list[int]:
        """Return the indices of `topics`, or else all those `available`, in their order."""
        indices = [int(topic) for topic in dict.fromkeys(available)]
        if self.topics is None:
            return indices
        by_name = {name: topic for topic, name in _read_names(self.names).items()}
        selected = [by_name.get(topic, topic) for topic in _make_list(self.topics)]
        if not selected:
            raise InputError("topics must have at least one topic; got none.")
        for topic in selected:
            if topic not in indices:
                raise InputError(
                    f"topic must be one of `names` or an index in {sorted(indices)}; got {topic!r}."
                )
        return [int(topic) for topic in dict.fromkeys(selected)]

    def format_topics(self, topics: Iterable[int]) -> list[str]:
        """Return the label of each of `topics`."""
        names = _read_names(self.names)
        template = "{0} {1}" if self.show_indices else "{1}"
        return [
            template.format(topic, names[topic]) if topic in names else f"Topic {topic}"
            for topic in topics
        ]

    def select_groups(self, available: Iterable[Any], default: Iterable[Any] = ()) -> list[str]:
        """Return `groups`, or else `default`, or else all those `available`, as text."""
        known = list(dict.fromkeys(map(str, available)))
        selected = [str(group) for group in _make_list(self.groups) or default or known]
        if known == [""]:  # the table has no groups
            return known
        for group in selected:
            if group not in known:
                raise InputError(f"groups must be among {known}; got {group!r}.")
        return list(dict.fromkeys(selected))

    def style_groups(self, groups: Sequence[str], labels: Iterable[Any]) -> dict[str, GroupStyle]:
        """Return the style of each of `groups`.

        A default style follows the group's position among all the sorted `labels` of its column,
        so it is the same in every chart, whatever the subset and order.
        """
        ranked = sorted({*map(str, labels), *groups}, key=lambda name: (name == OTHER_GROUPS, name))
        if len(ranked) > len(COLORS):
            ranked = sorted(groups)
        styles = {}
        for position, group in enumerate(groups):
            rank = ranked.index(group)
            color = _get_cyclic(self._palette, position) if self._palette else None
            styles[group] = GroupStyle(
                self._color_mapping.get(group, color or _get_cyclic(COLORS, rank)),
                _get_cyclic(MARKERS, rank),
                _get_cyclic(DASHES, rank),
            )
        return styles

    def get_color(self, position: int = 0, default: str | None = None) -> Any:
        """Return the color at `position` in a list of `colors`, else `default` or the palette's."""
        return _get_cyclic(self._palette or ([default] if default else COLORS), position)

    def get_topic_colors(self, topics: Iterable[int], default: Any) -> list[Any]:
        """Return the color that a mapping gives each of `topics`, or else its `default`."""
        mapping, names = self._color_mapping, _read_names(self.names)
        return [
            mapping.get(str(topic), mapping.get(names.get(topic, ""), default)) for topic in topics
        ]

    @property
    def _palette(self) -> list[Any]:
        if self.colors is None or isinstance(self.colors, Mapping):
            return []
        return [self.colors] if is_color_like(self.colors) else _make_list(self.colors)

    @property
    def _color_mapping(self) -> dict[str, Any]:
        items = self.colors.items() if isinstance(self.colors, Mapping) else ()
        return {str(key): color for key, color in items}


def check_columns(table: Any, columns: Sequence[str], source: str) -> None:
    """Raise `InputError` unless `table` has rows and `columns`, as a result of `source` does."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"table must be the result of {source}; got {type(table).__name__}.")
    if missing := [column for column in columns if column not in table]:
        raise InputError(
            f"table must be the result of {source}, with the column {missing[0]!r}; "
            f"got the columns {list(table.columns)}."
        )
    if table.empty:
        raise InputError("table must have at least one row to draw; got none.")


def _read_names(names: TopicNames) -> dict[int, str]:
    if names is None:
        return {}
    if isinstance(names, pd.DataFrame) and {"topic", "name"} <= set(names.columns):
        names = dict(zip(names.topic, names.name, strict=True))
    if isinstance(names, pd.DataFrame) or not pd.api.types.is_list_like(names):
        raise InputError(
            "names must be a list, a mapping from topic indices, or a table with the columns topic "
            f"and name; got {type(names).__name__}."
        )
    items: Any = names.items() if isinstance(names, Mapping | pd.Series) else enumerate(names)
    return {topic: str(name) for topic, name in items if pd.notna(name) and name != ""}


def _make_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _get_cyclic(values: Sequence[Any], index: int) -> Any:
    return values[index % len(values)]
