"""The chart of the words that groups favor."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mtm.errors import InputError, check_integer
from mtm.report.chart_data import (
    OTHER_GROUPS,
    get_contrast,
    select_favoured_words,
    select_largest_groups,
)
from mtm.report.charts import canvas
from mtm.report.charts.canvas import AXIS_HEIGHT, GREY, MARGIN, apply_style
from mtm.report.charts.options import ChartOptions, GroupStyle, check_columns
from mtm.report.charts.text import LINE_HEIGHT, Label, fit_label

# Lengths are in inches.
WORD_HEIGHT = 0.14
MIN_PANEL_WIDTH = 2.1  # with its words
MIN_TWO_SIDED_WIDTH = 3.0
DEFAULT_PANEL_COUNT = 4

# The words of each group in a panel. Of two groups, the first is on the right.
type Panel = dict[str, pd.DataFrame]


@apply_style
def wording(
    table: pd.DataFrame,
    topic: int | str | None = None,
    groups: Sequence[Any] = (),
    n_words: int = 10,
    **options: Any,
) -> Figure:
    """Draw the words that each group favors, the most significant outermost.

    Two groups, or a contrast, share one axis with a side for each. More groups get a panel each.
    A word that is not significant is hollow and grey.

    Args:
        table: The result of `model.wording` or `model.style`.
        topic: One topic to draw, in place of `topics`. Without either, the few topics with the
            most significant words are drawn.
        groups: The environments to draw. By default, the six largest.
        n_words: The maximum number of words per group.
        **options: See `ChartOptions`.
    """
    if isinstance(table, pd.DataFrame) and table.empty:
        raise InputError("table must have at least one word to draw; got no rows.")
    check_columns(table, ["environment", "word", "deviation"], "model.wording or model.style")
    check_integer("n_words", n_words)
    settings = ChartOptions(groups=groups, **options).restrict_to(topic)
    sides, labels = get_contrast(table)
    table = _add_second_side(table.assign(environment=table.environment.map(str)), sides)
    sizes = table.groupby("environment", sort=False).uses.sum()
    drawn = settings.select_groups(sizes.index, select_largest_groups(sizes))
    styles = settings.style_groups(drawn, [*labels, *sizes.index])
    # Among more than two groups, each is compared with all the others and not with the other side.
    is_two_sided = len(drawn) == len(sizes) == 2
    group_sets = [drawn] if is_two_sided else [[group] for group in drawn]

    titles, panels = [], []
    for title, rows in _split_by_topic(table, settings, DEFAULT_PANEL_COUNT // len(group_sets)):
        words = dict(zip(drawn, select_favoured_words(rows, drawn, n_words)[0], strict=True))
        panels += [{group: words[group] for group in each} for each in group_sets]
        titles += [title] + [""] * (len(group_sets) - 1)
    min_width = MIN_TWO_SIDED_WIDTH if is_two_sided else MIN_PANEL_WIDTH
    max_columns = max(1, int(settings.width / min_width))
    count = len(group_sets) if len(group_sets) > 1 else len(panels)
    column_count = math.ceil(count / math.ceil(count / max_columns))  # fills the rows evenly
    return _draw_panels(panels, titles, styles, settings.width, column_count)


def _add_second_side(table: pd.DataFrame, sides: list[str]) -> pd.DataFrame:
    """A contrast lists only its first group. What that avoids, the second favors."""
    if table.environment.nunique() > 1:
        return table
    mirrored = table[::-1].assign(
        environment=sides[1] if sides else OTHER_GROUPS,
        deviation=lambda rows: -rows.deviation,
        low=-table.high.to_numpy()[::-1],
        high=-table.low.to_numpy()[::-1],
    )
    return pd.concat([table, mirrored], ignore_index=True)


def _split_by_topic(
    table: pd.DataFrame, settings: ChartOptions, default_count: int
) -> list[tuple[str, pd.DataFrame]]:
    """Return the label and the rows of each topic to draw."""
    if "topic" not in table:
        return [("", table)]
    counts = table.groupby("topic").significant.sum().sort_values(ascending=False, kind="stable")
    topics = settings.select_topics(counts.index)
    if settings.topics is None:
        topics = topics[: max(1, default_count)]
    labels = settings.format_topics(topics)
    return [(label, table[table.topic == t]) for t, label in zip(topics, labels, strict=True)]


def _draw_panels(
    panels: list[Panel],
    titles: list[str],
    styles: dict[str, GroupStyle],
    width: float,
    column_count: int,
) -> Figure:
    cell_width = width / column_count
    words = pd.concat([rows for panel in panels for rows in panel.values()])
    labels = {word: fit_label(word, 0.42 * cell_width) for word in words.word.unique()}
    left = max((label.width for label in labels.values()), default=0) + 2 * MARGIN
    panel_width = cell_width - left - 2 * MARGIN
    title_labels = [fit_label(title, cell_width - 2 * MARGIN, max_lines=2) for title in titles]
    top = max(label.height for label in title_labels) * any(titles) + LINE_HEIGHT + 2 * MARGIN
    row_count = max(1, *(sum(map(len, panel.values())) for panel in panels))
    cell_height = top + WORD_HEIGHT * row_count + AXIS_HEIGHT
    legend = None if words.significant.all() else canvas.create_significance_legend()
    chart = canvas.create_chart(width, cell_height * math.ceil(len(panels) / column_count), legend)
    limit = max(np.nan_to_num(words.deviation.max(), posinf=0), 0) + 0.8
    for index, (panel, title) in enumerate(zip(panels, title_labels, strict=True)):
        row, column = divmod(index, column_count)
        axes = chart.add_panel(
            column * cell_width + left,
            row * cell_height + top,
            panel_width,
            WORD_HEIGHT * row_count,
        )
        _draw_words(axes, panel, labels, styles, row_count)
        _format_ratio_axis(axes, limit, panel_width, is_two_sided=len(panel) == 2)
        if title.text:
            canvas.draw_heading(axes, title, left - MARGIN, rise=LINE_HEIGHT + MARGIN / 2)
        if len(panel) == 2:
            canvas.draw_sides(axes, panel_width, {group: styles[group] for group in panel})
        else:
            (group,) = panel
            label = fit_label(group, panel_width)
            canvas.draw_heading(axes, label, color=styles[group].color)
    return chart


def _draw_words(
    axes: Axes,
    panel: Panel,
    labels: dict[str, Label],
    styles: dict[str, GroupStyle],
    row_count: int,
) -> None:
    """The first group's words run down from the top, and the second's up from the bottom."""
    for sign, (group, words) in zip((1, -1), panel.items(), strict=False):
        positions = (sign * (np.arange(len(words)) + 0.5)) % row_count
        color, marker, _ = styles[group]
        values, limits = sign * words.deviation, sign * words[["low", "high"]]
        canvas.draw_estimates(axes, positions, values, limits, [color], marker, words.significant)
        texts = canvas.label_rows(axes, [labels[w] for w in words.word], positions, row_count)
        for text, is_significant in zip(texts, words.significant, strict=True):
            text.set_color("black" if is_significant else GREY)
    axes.hlines(
        np.arange(row_count) + 0.5,
        0,
        1,
        "0.92",
        lw=0.5,
        zorder=0,
        transform=axes.get_yaxis_transform(),
    )


def _format_ratio_axis(axes: Axes, limit: float, width: float, is_two_sided: bool) -> None:
    """Label a log-ratio axis that ends at `limit` with ratios, about every half inch."""
    start = -limit if is_two_sided else -0.1 * limit
    min_step = 0.36 * (limit - start) / width
    base = next((base for base in (2, 4, 10, 100) if np.log(base) >= min_step), 1000)
    powers = np.arange(math.ceil(start / np.log(base)), limit / np.log(base))
    axes.set_xticks(powers * np.log(base), [f"×{base ** abs(power):,.0f}" for power in powers])
    axes.set_xlim(start, limit)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    canvas.set_x_label(axes, "Relative rate of use", width + 2 * MARGIN)
