"""Charts of how topics relate to each other: their correlations, and their hierarchy."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from mtm.errors import InputError
from mtm.report.charts import canvas
from mtm.report.charts.canvas import GREY, MARGIN, Legend, apply_style
from mtm.report.charts.options import ChartOptions, TopicNames, check_columns
from mtm.report.charts.text import Label, fit_label

MIN_CELL_SIZE, MAX_CELL_SIZE = 0.125, 0.24  # inches; the first fits a line of text
MIN_LABEL_WIDTH = 1.3  # inches
LEGEND_CORRELATIONS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
MAX_LEGEND_MARKER = 13  # points
PALE_ALPHA = 0.25


@apply_style
def correlations(table: pd.DataFrame, names: TopicNames = None, **options: Any) -> Figure:
    """Draw each pair's correlation as a mark's area, with correlated topics next to each other.

    A positive correlation is a disc, and a negative one a hollow square. A mark is pale if its
    interval includes 0. The figure is wider than `width` if its labels require it.

    Args:
        table: The result of `model.correlate_topics`.
        names: The topics' names.
        **options: See `ChartOptions`. `colors` are those of positive and negative correlations.
    """
    columns = ["topic", "other_topic", "correlation", "low", "high"]
    check_columns(table, columns, "model.correlate_topics")
    settings = ChartOptions(names, **options)
    pairs = table.dropna(subset="correlation")
    if pairs.empty:
        raise InputError(f"table has no correlation to draw. {table.attrs.get('note', '')}".strip())
    topics = settings.select_topics(_order_by_correlation(pairs))
    if len(topics) < 2:
        raise InputError(f"topics must have at least two topics to correlate; got {topics}.")
    pairs = pairs[pairs.topic.isin(topics) & pairs.other_topic.isin(topics)]
    indices = np.column_stack([pd.Index(topics).get_indexer(pairs[c]) for c in columns[:2]])
    pairs = pairs.assign(
        x=indices.min(axis=1) + 0.5,
        y=indices.max(axis=1) - 0.5,  # the first topic has no row
        sign=np.where(pairs.correlation < 0, -1, 1),
        is_clear=(pairs.low > 0) | (pairs.high < 0),
    )
    size = len(topics) - 1
    free_width = settings.width - size * MIN_CELL_SIZE - 3 * MARGIN
    label_width = max(MIN_LABEL_WIDTH, min(free_width, 0.3 * settings.width))
    labels = [fit_label(label, label_width) for label in settings.format_topics(topics)]
    margin = max(label.width for label in labels) + 2 * MARGIN
    cell = float(np.clip((settings.width - margin - MARGIN) / size, MIN_CELL_SIZE, MAX_CELL_SIZE))
    width = max(settings.width, margin + size * cell + MARGIN)
    unit_area = (0.9 * 72 * cell) ** 2 / max(pairs.correlation.abs().max(), 0.1)

    legend = _create_correlation_legend(pairs, unit_area, settings)
    chart = canvas.create_chart(width, MARGIN + size * cell + margin, legend)
    left = (width - size * cell + margin - MARGIN) / 2
    axes = chart.add_panel(left, MARGIN, size * cell, size * cell)
    _draw_triangle(axes, labels)
    for _, rows in pairs.groupby(["sign", "is_clear"]):
        mark = _get_mark(rows.sign.iloc[0], rows.is_clear.iloc[0], settings)
        axes.scatter(
            rows.x,
            rows.y,
            _compute_marker_size(rows.correlation, unit_area) ** 2,
            marker=mark["marker"],
            facecolors=mark["markerfacecolor"],
            edgecolors=mark["color"],
            linewidths=mark["markeredgewidth"],
            alpha=mark["alpha"],
        )
    return chart


@apply_style
def hierarchy(table: pd.DataFrame, names: TopicNames = None, **options: Any) -> Figure:
    """Draw the tree of topics. Those that join further to the left are more alike.

    Args:
        table: The result of `model.build_hierarchy`.
        names: The topics' names.
        **options: See `ChartOptions`. `topics` are ordered as far as the tree allows.
    """
    check_columns(table, ["node", "left", "right", "distance"], "model.build_hierarchy")
    settings = ChartOptions(names, **options)
    merges = list(table[["node", "left", "right", "distance"]].itertuples(index=False))
    leaves = sorted({*table.left, *table.right} - set(table.node))
    topics = settings.select_topics(leaves)
    ranks = {topic: rank for rank, topic in enumerate(topics)}
    members = {topic: [topic] for topic in topics}
    for node, left, right, _ in merges:
        parts = [members[child] for child in (left, right) if members.get(child)]
        parts.sort(key=lambda part: min(map(ranks.__getitem__, part)))
        members[node] = [topic for part in parts for topic in part]
    order = members[merges[-1].node]

    rows = canvas.create_rows(settings.format_topics(order), settings.width, is_striped=False)
    # Most distances are near 1, so the axis starts just below the smallest.
    start = max(0.0, table.distance.min() - 0.1 * np.ptp(table.distance) - 0.01)
    tips = {topic: (start, position) for topic, position in zip(order, rows.positions, strict=True)}
    colors = settings.get_topic_colors(order, settings.get_color())
    rows.axes.scatter(
        [start] * len(order), rows.positions, 10, color=colors, zorder=3, clip_on=False
    )
    branches = []
    for node, left, right, distance in merges:
        children = [tips[child] for child in (left, right) if child in tips]
        if len(children) == 2:
            (_, first), (_, second) = children
            branches.append([children[0], (distance, first), (distance, second), children[1]])
            tips[node] = (distance, (first + second) / 2)
        elif children:  # its other branch has none of `topics`
            tips[node] = children[0]
    rows.axes.add_collection(LineCollection(branches, colors=GREY, linewidths=0.9))
    rows.axes.set_xlim(start, start + 1.03 * max(tips[merges[-1].node][0] - start, 1e-3))
    canvas.set_x_label(rows.axes, "Distance", rows.width)
    return rows.chart


def _order_by_correlation(pairs: pd.DataFrame) -> np.ndarray:
    """Return the topics of `pairs` in the order of the leaves of their average-linkage tree."""
    topics, indices = np.unique(pairs[["topic", "other_topic"]], return_inverse=True)
    distances = np.ones((len(topics), len(topics)))
    distances[indices.min(axis=1), indices.max(axis=1)] = 1 - pairs.correlation
    tree = linkage(squareform(distances, checks=False), "average", optimal_ordering=True)
    return topics[leaves_list(tree)]


def _draw_triangle(axes: Axes, labels: list[Label]) -> None:
    """Draw and label the cells below the diagonal of a matrix, each of size 1."""
    size = len(labels) - 1
    centers, edges = np.arange(size) + 0.5, np.arange(size + 1)
    canvas.label_rows(axes, labels[1:], centers, size)
    below = axes.get_xaxis_transform() + canvas.create_offset(axes, 0, -MARGIN / 2)
    rotated = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "transform": below}
    for center, label in zip(centers, labels[:-1], strict=True):
        canvas.draw_label(axes, center, 0, label, **rotated)
    axes.set(xticks=[], xlim=(0, size), frame_on=False)
    grid: dict[str, Any] = {"colors": "0.88", "linewidth": 0.5, "zorder": 0, "clip_on": False}
    axes.hlines(edges, 0, np.minimum(edges + 1, size), **grid)
    axes.vlines(edges, np.maximum(edges - 1, 0), size, **grid)


def _create_correlation_legend(
    pairs: pd.DataFrame, unit_area: float, settings: ChartOptions
) -> Legend:
    """Show the largest round correlations whose marks fit in a line."""
    limit = min(MAX_LEGEND_MARKER**2 / unit_area, max(pairs.correlation.abs().max(), 0.1))
    *_, small, large = (value for value in LEGEND_CORRELATIONS if value <= limit)
    entries = {f"{r:+g}".replace("-", "−"): (r, True) for r in (-large, small, large)}
    if not pairs.is_clear.all():
        entries["interval includes 0" if pairs.low.notna().any() else "no interval"] = large, False
    return {
        label: _get_mark(r, is_clear, settings)
        | {"markersize": _compute_marker_size(r, unit_area), "linestyle": ""}
        for label, (r, is_clear) in entries.items()
    }


def _get_mark(sign: float, is_clear: bool, settings: ChartOptions) -> dict[str, Any]:
    color, alpha = settings.get_color(int(sign < 0)), 1 if is_clear else PALE_ALPHA
    marker, face, edge_width = ("s", "none", 0.8) if sign < 0 else ("o", color, 0)
    return {
        "marker": marker,
        "color": color,
        "markerfacecolor": face,
        "markeredgewidth": edge_width,
        "alpha": alpha,
    }


def _compute_marker_size(correlation: Any, unit_area: float) -> Any:
    """Return a disc's diameter in points, or the side of a square of the same area."""
    return np.sqrt(unit_area * np.abs(correlation) * np.where(correlation < 0, np.pi / 4, 1))
