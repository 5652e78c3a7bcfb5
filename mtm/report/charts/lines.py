"""Charts of lines, in a grid of panels: shares along a covariate, and scores by topic count."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import YEARLY, AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from mtm.errors import InputError
from mtm.report.chart_data import (
    get_contrast,
    get_key_columns,
    group_periods,
    join_key_columns,
    list_labels,
)
from mtm.report.charts import canvas
from mtm.report.charts.canvas import AXIS_HEIGHT, GREY, MARGIN, Chart, Legend, apply_style
from mtm.report.charts.options import ChartOptions, GroupStyle, TopicNames, check_columns
from mtm.report.charts.text import FONT_SIZE, LINE_HEIGHT, fit_label

# Lengths are in inches.
MIN_PANEL_WIDTH = 1.9  # with its ticks
TICKS_WIDTH = 0.45
Y_LABEL_WIDTH = 0.18
MAX_MARKED_POINTS = 12  # a line with more points is a smooth curve
SCORE_TITLES = {
    "perplexity": "Held-out perplexity (lower is better)",
    "npmi": "Coherence (NPMI)",
    "exclusivity": "Exclusivity",
    "stability": "Stability",
}


@apply_style
def trends(
    table: pd.DataFrame, names: TopicNames = None, *, x: str | None = None, **options: Any
) -> Figure:
    """Draw each topic's share, or a difference between groups, along a covariate.

    Args:
        table: The result of `predict` or of `compare_groups`, over a range of values.
        names: The topics' names.
        x: The column on the horizontal axis. By default, the one with the most distinct numbers
            or dates. Each combination of the other columns' values is a group, with its own line.
        **options: See `ChartOptions`.
    """
    value_column = "difference" if "difference" in getattr(table, "columns", ()) else "share"
    check_columns(table, ["topic", value_column, "low", "high"], "predict or compare_groups")
    keys = get_key_columns(table, value_column)
    if x is None and keys:
        x = max(keys, key=lambda key: (_is_quantity(table[key]), table[key].nunique()))
    if x is None or x not in keys:
        raise InputError(
            f"x must be a column along which table varies, one of {keys}; got {x!r}. Pass its "
            "values to predict or compare_groups, as in year=range(2010, 2022)."
        )
    groups = join_key_columns(table, [key for key in keys if key != x])
    settings = ChartOptions(names, **options).use_names_of(table)
    styles = settings.style_groups(settings.select_groups(groups), list_labels(table, groups))
    has_markers = table[x].nunique() <= MAX_MARKED_POINTS
    return _draw_topic_panels(table, groups, x, value_column, styles, settings, has_markers)


@apply_style
def over_time(
    table: pd.DataFrame, topic: int | str | None = None, groups: Sequence[Any] = (), **options: Any
) -> Figure:
    """Draw topics' shares in each period, without smoothing.

    Args:
        table: The result of `model.prevalence` by a time column, or by a group and then a time.
        topic: One topic to draw, in place of `topics`.
        groups: The groups to draw. By default, the six largest.
        **options: See `ChartOptions`.
    """
    settings = ChartOptions(groups=groups, **options).restrict_to(topic)
    table, time_column, largest = group_periods(table)
    styles = settings.style_groups(settings.select_groups(table.group, largest), table.group)
    return _draw_topic_panels(table, table.group, time_column, "share", styles, settings, True)


@apply_style
def topic_count(table: pd.DataFrame, **options: Any) -> Figure:
    """Draw each score against the number of topics, and mark the number that is recommended.

    Args:
        table: The result of `mtm.select_topic_count`.
        **options: See `ChartOptions`. The second of `colors` marks the recommendation.
    """
    check_columns(table, ["n_topics"], "mtm.select_topic_count")
    settings, table = ChartOptions(**options), table.sort_values("n_topics")
    scores = [name for name in SCORE_TITLES if name in table and table[name].notna().any()]
    if not scores:
        raise InputError(f"table must have one of the scores {list(SCORE_TITLES)}; got none.")
    recommended = table.n_topics[table.recommended] if "recommended" in table else []
    line = {"color": settings.get_color(1), "linestyle": "--", "linewidth": 1}
    legend = {f"Recommended: {count} topics": line for count in recommended}
    titles = [SCORE_TITLES[name] for name in scores]
    chart, panels, _ = _create_grid(titles, settings.width, legend, "Number of topics", "")
    for axes, name in zip(panels, scores, strict=True):
        axes.plot(table.n_topics, table[name], color=settings.get_color(), marker="o")
        for count in recommended:
            axes.axvline(count, zorder=1, **line)
        axes.set_xscale("log")
        axes.set_xticks(table.n_topics, table.n_topics.astype(str))
        axes.minorticks_off()
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
        axes.margins(0.08, 0.12)
    return chart


def _draw_topic_panels(
    table: pd.DataFrame,
    groups: pd.Series,
    x: str,
    value_column: str,
    styles: dict[str, GroupStyle],
    settings: ChartOptions,
    has_markers: bool,
) -> Chart:
    """Draw a panel for each topic, with a line and a band for each group of `styles`."""
    topics = settings.select_topics(np.unique(table.topic))
    lines = {
        group: {"color": color, "linestyle": dashes, "marker": marker if has_markers else ""}
        for group, (color, marker, dashes) in styles.items()
    }
    is_difference, (sides, _) = value_column == "difference", get_contrast(table)
    y_label = "Share of a document"
    if is_difference:
        y_label = f"{' − '.join(sides) or 'Difference'} (percentage points)"
    if list(lines) == [""] or (is_difference and len(lines) == 1):  # the line is no one group's
        (line,) = lines.values()
        line |= {"color": settings.get_color(default="0.15"), "linestyle": "-"}
    legend = lines if len(lines) > 1 else None
    chart, panels, width = _create_grid(
        settings.format_topics(topics), settings.width, legend, x, y_label
    )
    positions = table[x] if _is_quantity(table[x]) else pd.factorize(table[x])[0]
    points = pd.DataFrame({"x": positions, "group": groups, "y": table[value_column]})
    points = points.assign(**table[["topic", "low", "high"]]).sort_values("x", kind="stable")
    for axes, topic in zip(panels, topics, strict=True):
        shown = points[(points.topic == topic) & points.group.isin(list(lines))]
        for group, keywords in lines.items():
            rows = shown[shown.group == group]
            axes.plot(rows.x, rows.y, markersize=2.8, **keywords)
            axes.fill_between(
                rows.x, rows.low, rows.high, color=keywords["color"], alpha=0.17, linewidth=0
            )
        _format_x_axis(axes, table[x], width)
        axes.xaxis.offsetText.set_visible(bool(axes.get_xlabel()))  # there is room only at the foot
        if is_difference:
            axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)
        _limit_y_axis(axes, shown, is_difference)
        formatter = canvas.format_points if is_difference else canvas.format_percent
        axes.yaxis.set_major_formatter(formatter)
    return chart


def _create_grid(
    titles: list[str], width: float, legend: Legend | None, x_label: str, y_label: str
) -> tuple[Chart, list[Axes], float]:
    """Return a chart with a panel for each of `titles`, the panels, and their width."""
    left = Y_LABEL_WIDTH if y_label else 0
    max_columns = max(1, int((width - left) / MIN_PANEL_WIDTH))
    row_count = math.ceil(len(titles) / max_columns)
    column_count = math.ceil(len(titles) / row_count)
    cell_width = (width - left - 2 * MARGIN) / column_count
    panel_width = cell_width - TICKS_WIDTH
    panel_height = float(np.clip(0.55 * panel_width, 1.0, 2.2))
    labels = [fit_label(title, panel_width + MARGIN, max_lines=2) for title in titles]
    title_height = max(label.height for label in labels) + MARGIN
    cell_height = title_height + panel_height + LINE_HEIGHT + 1.5 * MARGIN
    height = row_count * cell_height + AXIS_HEIGHT - LINE_HEIGHT - 1.5 * MARGIN
    chart, panels = canvas.create_chart(width, height, legend), []
    for index, label in enumerate(labels):
        row, column = divmod(index, column_count)
        panel_left, top = left + column * cell_width + TICKS_WIDTH, row * cell_height + title_height
        axes = chart.add_panel(panel_left, top, panel_width, panel_height)
        axes.yaxis.set_major_locator(canvas.create_locator(5))
        canvas.draw_heading(axes, label)
        if index + column_count >= len(titles):
            canvas.set_x_label(axes, x_label, panel_width)
        panels.append(axes)
    if y_label:
        label = fit_label(y_label, height)
        center = (height + AXIS_HEIGHT - title_height) / 2 / chart.get_figheight()
        chart.supylabel(label.text, x=MARGIN / 2 / width, y=center, fontproperties=label.font)
    return chart, panels, panel_width


def _limit_y_axis(axes: Axes, points: pd.DataFrame, is_difference: bool) -> None:
    """Show 0, the lines and a typical band. A band that flares at a sparse end is cut off."""
    bottom, top = axes.get_ylim()
    if (band_width := (points.high - points.low).median()) > 0:
        bottom = max(bottom, min(points.y.min(), 0) - band_width)
        top = min(top, max(points.y.max(), 0) + band_width)
    axes.set_ylim(bottom if is_difference else 0, top)


def _format_x_axis(axes: Axes, values: pd.Series, width: float) -> None:
    axes.margins(x=0.02)
    if pd.api.types.is_datetime64_any_dtype(values):
        locator = AutoDateLocator(values.dt.tz, minticks=2, maxticks=max(6, int(width / 0.6)))
        # Years are the widest labels. Below 6 ticks, shorter units have no interval for some spans.
        locator.maxticks[YEARLY] = max(3, int(width / 0.38))
        axes.xaxis.set(
            major_locator=locator, major_formatter=ConciseDateFormatter(locator, values.dt.tz)
        )
    elif _is_quantity(values):
        is_whole = bool((values % 1 == 0).all())
        axes.xaxis.set_major_locator(canvas.create_locator(width / 0.4, integer=is_whole))
        axes.ticklabel_format(axis="x", useOffset=False)
    else:
        distinct = values.dropna().unique()
        indices = range(0, len(distinct), math.ceil(len(distinct) * 0.45 / width))
        labels = [fit_label(distinct[index], width / len(indices)) for index in indices]
        ticks = axes.set_xticks(indices, [label.text for label in labels], parse_math=False)
        for tick, label in zip(ticks, labels, strict=True):
            tick.label1.set(fontproperties=label.font, fontsize=FONT_SIZE - 0.5)
        axes.margins(x=0.5 / len(indices))


def _is_quantity(values: pd.Series) -> bool:
    types = pd.api.types
    return types.is_any_real_numeric_dtype(values) or types.is_datetime64_any_dtype(values)
