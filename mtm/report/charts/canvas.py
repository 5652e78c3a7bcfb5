"""A chart's figure, laid out in inches: automatic layout takes longer than all the drawing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from mtm.report.charts.options import GroupStyle
from mtm.report.charts.text import FONT_SIZE, LINE_HEIGHT, Label, fit_label, select_font

# Lengths are in inches.
MARGIN = 0.08
AXIS_HEIGHT = 0.42  # of the ticks and the label below an axis
ROW_HEIGHT = 0.17
LEGEND_HANDLE_WIDTH = 0.45  # with the space around it
MAX_LABEL_SHARE = 0.42  # of the figure's width, for the labels of its rows
GREY, LIGHT_GREY = "0.4", "0.95"
MARKER_SIZE = 4  # points
MAX_Q = 0.05

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # labels may contain $
    "text.usetex": False,
    "text.hinting": "no_hinting",  # it is slow, and invisible at print resolution
    "font.size": FONT_SIZE,
    "axes.labelsize": FONT_SIZE,
    "axes.grid": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": FONT_SIZE - 0.5,
    "ytick.labelsize": FONT_SIZE - 0.5,
    "lines.markersize": MARKER_SIZE,
    "lines.linewidth": 1.2,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # TrueType; many publishers reject the default, Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "mtm",  # makes element ids deterministic
}
apply_style = matplotlib.rc_context(STYLE)

# The keywords of `Line2D` that draw each entry, by label.
type Legend = Mapping[str, Mapping[str, Any]]


class Chart(Figure):
    """A figure whose panels are placed in inches, from the left edge and from below the legend."""

    _legend_height = 0.0

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        for text in self.findobj(Text):  # a ligature would make a PDF embed the font twice
            text.set_fontfeatures(["-liga"])
        with matplotlib.rc_context(STYLE):
            super().savefig(*args, **kwargs)

    def add_panel(self, left: float, top: float, width: float, height: float) -> Axes:
        figure_width, figure_height = self.get_size_inches()
        bottom = 1 - (self._legend_height + top + height) / figure_height
        axes = self.add_axes(
            (left / figure_width, bottom, width / figure_width, height / figure_height)
        )
        axes.tick_params(length=2.5, width=0.6, pad=2, labelsize=STYLE["xtick.labelsize"])
        return axes


class Rows(NamedTuple):
    """A chart with one panel of labelled rows. The y axis is in inches, from the top."""

    chart: Chart
    axes: Axes
    positions: np.ndarray
    width: float  # of the panel


def create_chart(width: float, height: float, legend: Legend | None = None) -> Chart:
    """Return a figure with `height` inches below its `legend`."""
    if not legend:
        return Chart((width, height))
    labels = [fit_label(name, width / 2 - LEGEND_HANDLE_WIDTH - MARGIN) for name in legend]
    entry_widths = [label.width + LEGEND_HANDLE_WIDTH for label in labels]
    column_count = len(labels) if sum(entry_widths) < width else int(width / max(entry_widths))
    legend_height = 1.15 * LINE_HEIGHT * math.ceil(len(labels) / column_count) + MARGIN
    chart = Chart((width, height + legend_height))
    chart._legend_height = legend_height
    chart.legend(
        [Line2D([], [], **keywords) for keywords in legend.values()],
        [label.text for label in labels],
        prop=select_font("".join(legend)),
        ncols=column_count,
        loc="upper center",
        frameon=False,
        borderaxespad=0,
        columnspacing=1.2,
        handlelength=2.2,
        handletextpad=0.4,
        labelspacing=0.3,
    )
    return chart


def create_rows(
    names: Sequence[str],
    width: float,
    *,
    legend: Legend | None = None,
    row_height: float = ROW_HEIGHT,
    top: float = MARGIN,
    is_striped: bool = True,
) -> Rows:
    """Return a chart `width` inches wide, with a row for each of `names`.

    A row is at least `row_height` high, and the panel starts `top` below the `legend`.
    """
    labels = [fit_label(name, MAX_LABEL_SHARE * width, max_lines=2) for name in names]
    heights = np.array([label.height + ROW_HEIGHT - LINE_HEIGHT for label in labels])
    heights = heights.clip(row_height)
    left = max(label.width for label in labels) + 2 * MARGIN
    panel_width = width - left - 2 * MARGIN
    chart = create_chart(width, top + heights.sum() + AXIS_HEIGHT, legend)
    axes = chart.add_panel(left, top, panel_width, heights.sum())
    positions = heights.cumsum() - heights / 2
    label_rows(axes, labels, positions, heights.sum())
    axes.xaxis.set_major_locator(create_locator(panel_width / 0.45))
    if is_striped:
        stripes = np.column_stack([positions - heights / 2, positions + heights / 2])[::2]
        for start, end in stripes:
            axes.axhspan(start, end, color=LIGHT_GREY, linewidth=0, zorder=0)
    return Rows(chart, axes, positions, panel_width)


def label_rows(axes: Axes, labels: Sequence[Label], positions: Any, height: float) -> list[Text]:
    """Label rows with plain text, which is several times as fast to draw as tick labels."""
    axes.set(yticks=[], ylim=(height, 0))
    axes.spines["left"].set_visible(False)
    transform = axes.get_yaxis_transform() + create_offset(axes, -MARGIN / 2, 0)
    return [
        draw_label(axes, 0, position, label, ha="right", transform=transform)
        for label, position in zip(labels, positions, strict=True)
    ]


def draw_label(axes: Axes, x: float, y: float, label: Label, **keywords: Any) -> Text:
    """Draw `label` at `x` and `y`. `keywords` are those of `Text`."""
    defaults: dict[str, Any] = {"va": "center_baseline" if "\n" not in label.text else "center"}
    return axes.text(x, y, label.text, fontproperties=label.font, **defaults | keywords)


def draw_heading(
    axes: Axes, label: Label, left: float = 0, rise: float = 0, **keywords: Any
) -> None:
    """Draw `label` above `axes`, moved `left` and by `rise` inches from its upper left corner."""
    transform = axes.transAxes + create_offset(axes, -left, MARGIN / 2 + rise)
    draw_label(axes, 0, 1, label, va="bottom", transform=transform, **keywords)


def draw_sides(axes: Axes, width: float, styles: Mapping[str, GroupStyle]) -> None:
    """Name the two groups of `styles` above the center of `axes`, the first on the right.

    `width` is that of `axes`, in inches.
    """
    sides = [("{} →", "left", MARGIN), ("← {}", "right", -MARGIN)]
    for (template, alignment, gap), (group, style) in zip(sides, styles.items(), strict=True):
        label = fit_label(group, width / 2 - MARGIN)
        label = label._replace(text=template.format(label.text))
        draw_heading(axes, label, left=-width / 2 - gap, ha=alignment, color=style.color)


def set_x_label(axes: Axes, text: object, max_width: float) -> None:
    """Label the x axis with `text`, which may be a user's, in at most `max_width` inches."""
    label = fit_label(text, max_width)
    axes.set_xlabel(label.text, fontproperties=label.font, labelpad=3)


def draw_estimates(
    axes: Axes, positions: Any, values: Any, limits: Any, colors: Any, marker: str, is_filled: Any
) -> None:
    """Draw a point for each of `values`, on a bar between its `limits`, which are rows x 2."""
    if not len(positions):
        return
    edges: Any = np.broadcast_to(matplotlib.colors.to_rgba_array(colors), (len(positions), 4))
    faces = np.where(np.reshape(is_filled, (-1, 1)), edges, 1.0)
    lows, highs = np.asarray(limits, float).T
    axes.hlines(positions, lows, highs, colors=edges, linewidth=1)
    axes.scatter(
        values, positions, marker=marker, facecolors=faces, edgecolors=edges, lw=0.8, zorder=3
    )


def create_significance_legend(hollow_label: str = "not significant") -> Legend:
    """Return the entry that explains the hollow points of `draw_estimates`."""
    return {hollow_label: {"color": GREY, "marker": "o", "mfc": "white", "linestyle": ""}}


def create_locator(max_count: float, **keywords: Any) -> MaxNLocator:
    """Return a locator of at most `max_count` intervals between round numbers."""
    return MaxNLocator(max(2, min(8, int(max_count))), steps=[1, 2, 5, 10], **keywords)


def create_offset(axes: Axes, right: float, up: float) -> Any:
    """Return a translation by `right` and `up` inches."""
    return matplotlib.transforms.ScaledTranslation(right, up, axes.figure.dpi_scale_trans)


def format_percent(share: float, _position: object = None) -> str:
    return f"{round(100 * share, 8):zg}%"


def format_points(difference: float, _position: object = None) -> str:
    return f"{round(100 * difference, 8):zg}".replace("-", "−")
