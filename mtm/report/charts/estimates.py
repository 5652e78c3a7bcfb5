"""Charts with a row for each topic: its shares, their differences, and its effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mtm.errors import InputError
from mtm.report.chart_data import (
    get_contrast,
    get_key_columns,
    group_shares,
    join_key_columns,
    list_labels,
    list_largest_groups,
)
from mtm.report.charts import canvas
from mtm.report.charts.canvas import GREY, MARGIN, MAX_Q, ROW_HEIGHT, Legend, Rows, apply_style
from mtm.report.charts.options import ChartOptions, GroupStyle, TopicNames, check_columns
from mtm.report.charts.text import LINE_HEIGHT, Label, fit_label

GROUP_HEIGHT = 0.075  # inches for each group within a row
SHARE_LABEL = "Share of a document"


@apply_style
def topic_shares(table: pd.DataFrame, names: TopicNames = None, **options: Any) -> Figure:
    """Draw each topic's share of the corpus as a bar, the largest first, like stm's summary plot.

    Args:
        table: A table with one `share` per `topic`, such as that of `model.diagnose_topics`.
        names: The topics' names. If it or `table` has the column `probable`, as `model.labels()`
            does, those words follow each bar.
        **options: See `ChartOptions`.
    """
    check_columns(table, ["topic", "share"], "model.diagnose_topics")
    if table.topic.duplicated().any():
        raise InputError("table must have one share per topic; `prevalence` draws them by group.")
    settings = ChartOptions(names, **options).use_names_of(table)
    topics = settings.select_topics(table.sort_values("share", ascending=False).topic)
    shares = table.set_index("topic").share[topics]
    rows = canvas.create_rows(settings.format_topics(topics), settings.width, is_striped=False)
    colors = settings.get_topic_colors(topics, settings.get_color())
    rows.axes.barh(rows.positions, shares, 0.65 * ROW_HEIGHT, color=colors)
    sources = [each for each in (table, names) if isinstance(each, pd.DataFrame)]
    words = next((each.set_index("topic").probable for each in sources if "probable" in each), None)
    limit = shares.max() * (1.05 if words is None else 2)
    if words is not None:
        for topic, position, share in zip(topics, rows.positions, shares, strict=True):
            text = _fit_word_list(words.get(topic, ""), rows.width * (1 - share / limit) - MARGIN)
            canvas.draw_label(rows.axes, share + 0.012 * limit, position, text, color="0.25")
    rows.axes.set_xlim(0, limit)
    rows.axes.xaxis.set_major_formatter(canvas.format_percent)
    canvas.set_x_label(rows.axes, SHARE_LABEL, rows.width)
    return rows.chart


@apply_style
def prevalence(
    table: pd.DataFrame, names: TopicNames = None, groups: Sequence[Any] = (), **options: Any
) -> Figure:
    """Draw each topic's share in each group.

    Args:
        table: The result of `model.prevalence` or of `predict`, by one column or none.
        names: The topics' names.
        groups: The groups to draw. By default, the six largest.
        **options: See `ChartOptions`.
    """
    settings = ChartOptions(names, groups=groups, **options)
    table, largest = group_shares(table)
    topics = settings.select_topics(np.unique(table.topic))
    labels = list_labels(table, table.group)
    styles = settings.style_groups(settings.select_groups(table.group, largest), labels)
    rows = _draw_groups(table.assign(is_filled=True), "share", topics, styles, settings)
    rows.axes.set_xlim(left=0)
    rows.axes.xaxis.set_major_formatter(canvas.format_percent)
    canvas.set_x_label(rows.axes, SHARE_LABEL, rows.width)
    return rows.chart


@apply_style
def differences(table: pd.DataFrame, names: TopicNames = None, **options: Any) -> Figure:
    """Draw the difference between two groups' shares of each topic, the largest first.

    A point is hollow unless its `q` is at most 0.05.

    Args:
        table: The result of `model.prevalence(contrast=...)` or of `compare_groups`. If it has
            several rows per topic, their other columns' values are the groups of `options`.
        names: The topics' names.
        **options: See `ChartOptions`.
    """
    source = "model.prevalence(contrast=...) or compare_groups"
    check_columns(table, ["topic", "difference", "low", "high", "q"], source)
    settings = ChartOptions(names, **options).use_names_of(table)
    sides, labels = get_contrast(table)
    strata = join_key_columns(table, get_key_columns(table, "difference"))
    table = table.assign(group=strata, is_filled=table.q <= MAX_Q)
    side_styles = settings.style_groups(sides, labels)
    if strata.nunique() > 1:
        groups = settings.select_groups(strata, list_largest_groups(table))
        styles = settings.style_groups(groups, strata)
        side_styles = dict.fromkeys(sides, GroupStyle("black"))
    else:
        groups, styles = [strata.iloc[0]], {strata.iloc[0]: GroupStyle(settings.get_color())}
        if sides:
            table["color"] = [side_styles[sides[int(d < 0)]].color for d in table.difference]
    first = table[table.group == groups[0]].sort_values("difference", ascending=False)
    topics = settings.select_topics([*first.topic, *table.topic])
    top = MARGIN + LINE_HEIGHT * bool(sides)
    rows = _draw_groups(table, "difference", topics, styles, settings, top)
    limit = np.abs(rows.axes.get_xlim()).max()
    rows.axes.set_xlim(-limit, limit)
    rows.axes.axvline(0, color=GREY, linewidth=0.6)
    rows.axes.xaxis.set_major_formatter(canvas.format_points)
    canvas.set_x_label(rows.axes, "Difference (percentage points)", rows.width + 2 * MARGIN)
    if sides:
        canvas.draw_sides(rows.axes, rows.width, side_styles)
    return rows.chart


@apply_style
def effects(
    results: Sequence[Any] | pd.DataFrame, names: TopicNames = None, **options: Any
) -> Figure:
    """Draw topics' effects on an outcome.

    Args:
        results: Results of `mtm.estimate_effect`, as a list or a table.
        names: The topics' names.
        **options: See `ChartOptions`.
    """
    table = pd.DataFrame(results)
    if table.empty:
        raise InputError("results must have at least one effect to draw; got none.")
    check_columns(table, ["topic", "outcome", "estimate", "low", "high"], "mtm.estimate_effect")
    settings = ChartOptions(names, **options)
    table = table.set_index("topic").loc[settings.select_topics(table.topic)]
    rows = canvas.create_rows(settings.format_topics(table.index), settings.width)
    colors = settings.get_topic_colors(table.index, settings.get_color())
    limits = table[["low", "high"]]
    canvas.draw_estimates(rows.axes, rows.positions, table.estimate, limits, colors, "o", True)
    rows.axes.axvline(0, color=GREY, linewidth=0.6)
    label = f"Effect of being the main topic on {table.outcome.iloc[0]}"
    canvas.set_x_label(rows.axes, label, rows.width + 2 * MARGIN)
    return rows.chart


def _draw_groups(
    table: pd.DataFrame,
    value_column: str,
    topics: list[int],
    styles: dict[str, GroupStyle],
    settings: ChartOptions,
    top: float = MARGIN,
) -> Rows:
    """Draw the `value_column` of each `group` of `styles`, side by side in its topic's row."""
    table = table[table.topic.isin(topics) & table.group.isin(list(styles))]
    legend: Legend = {}
    if len(styles) > 1:
        legend = {name: {"color": s.color, "marker": s.marker} for name, s in styles.items()}
    if not table.is_filled.all():
        legend = {**legend, **canvas.create_significance_legend()}
    row_height = max(ROW_HEIGHT, GROUP_HEIGHT * len(styles) + 0.04)
    rows = canvas.create_rows(
        settings.format_topics(topics),
        settings.width,
        legend=legend,
        row_height=row_height,
        top=top,
    )
    centers = pd.Series(rows.positions, topics)
    for index, (group, style) in enumerate(styles.items()):
        points = table[table.group == group]
        positions = centers[points.topic] + GROUP_HEIGHT * (index - (len(styles) - 1) / 2)
        colors = points.color.tolist() if "color" in points else [style.color]
        values, limits = points[value_column], points[["low", "high"]]
        canvas.draw_estimates(
            rows.axes, positions, values, limits, colors, style.marker, points.is_filled
        )
    return rows


def _fit_word_list(words: str, max_width: float) -> Label:
    """Return the label of as many of the comma-separated `words` as fit."""
    label = fit_label(words, max_width)
    if label.text.endswith("…") and ", " in label.text:
        return label._replace(text=label.text.rpartition(", ")[0])
    return label
