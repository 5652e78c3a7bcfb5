"""A sweep's tables drawn as charts. Error bars are one standard deviation over seeds."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator

from mtm.files import write_atomically
from mtm.report.results import Table

KM_PER_DEGREE = 111.2
N_LEGEND_WORDS = 7  # per region of a map
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # labels may contain $
    "svg.hashsalt": "mtm",  # makes element ids deterministic
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
}


def write_figure(table: Table, stem: Path) -> bytes:
    """Write the chart of `table` to `stem` as PNG, PDF and SVG, and return the SVG."""
    draw_chart = {"dots": _draw_dots, "lines": _draw_lines, "map": _draw_map}[str(table.chart)]
    images = {}
    with matplotlib.rc_context(STYLE):
        figure = draw_chart(table)
        figure.suptitle(table.title, wrap=True)
        for file_format in ("png", "pdf", "svg"):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=file_format, dpi=150)
            images[file_format] = buffer.getvalue()
            with write_atomically(stem.with_suffix(f".{file_format}")) as temporary_path:
                temporary_path.write_bytes(images[file_format])
    return images["svg"]


def _draw_dots(table: Table) -> Figure:
    """Draw a panel for each column, with a point for each row."""
    means, sds = _get_means_and_sds(table)
    figure = Figure((2.4 + 2.6 * means.shape[1], 1.6 + 0.26 * len(means)), layout="constrained")
    panels = figure.subplots(1, means.shape[1], sharey=True, squeeze=False)[0]
    model_indices = pd.factorize(table.data.loc[means.index, "model"])[0]
    for axes, heading in zip(panels, means, strict=True):
        for row, (mean, sd) in enumerate(zip(means[heading], sds[heading], strict=True)):
            axes.errorbar(mean, row, xerr=sd, fmt="o", capsize=3, color=f"C{model_indices[row]}")
        axes.set(title=f"tested on {heading}", xlabel=table.axis_labels[1])
        axes.xaxis.set_major_locator(MaxNLocator(4))
    panels[0].set_yticks(range(len(means)), _format_row_labels(table)[means.index])
    panels[0].invert_yaxis()
    return figure


def _draw_lines(table: Table) -> Figure:
    """Draw a line for each row, with the columns on the x axis."""
    means, sds = _get_means_and_sds(table)
    figure = Figure((8.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for row, label in _format_row_labels(table)[means.index].items():
        axes.errorbar(
            means.columns, means.loc[row], sds.loc[row], marker="o", capsize=3, label=label
        )
    axes.set(xlabel=table.axis_labels[0], ylabel=table.axis_labels[1])
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _draw_map(table: Table) -> Figure:
    """Draw each fit's regions as ellipses of one standard deviation, with a legend of words."""
    cell_keys = list(table.data.columns[: table.data.columns.get_loc("region")])
    fits = table.data.groupby(cell_keys, sort=False)
    heights = [max(4, 0.16 * n_regions) for n_regions in fits.size()]
    figure = Figure((13, 0.5 + sum(heights)), layout="constrained")
    panels = figure.subplots(
        len(fits), 2, squeeze=False, width_ratios=[3, 2], height_ratios=heights
    )
    for (axes, legend), (labels, regions) in zip(panels, fits, strict=True):
        aspect = 1 / np.cos(np.radians(regions.latitude.mean()))
        for index, row in enumerate(regions.to_dict("records")):
            center, colour = (row["longitude"], row["latitude"]), f"C{index}"
            diameter = 2 * row["spread_km"] / KM_PER_DEGREE
            axes.add_patch(Ellipse(center, diameter * aspect, diameter, color=colour, alpha=0.2))
            axes.plot(*center, ".", color=colour)
            axes.annotate(row["region"], center, (3, 3), textcoords="offset points", size=8)
            words = f"{row['region']}  {' '.join(row['words'].split()[:N_LEGEND_WORDS])}"
            legend.text(0, 1 - index / len(regions), words, size=8, color=colour, va="top")
        axes.set(title=" ".join(labels), xlabel="longitude", ylabel="latitude", aspect=aspect)
        legend.set_axis_off()
    return figure


def _get_means_and_sds(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the means and standard deviations of the rows that have at least one mean."""
    headings = [name.removesuffix(" mean") for name in table.data if name.endswith(" mean")]
    means = pd.DataFrame({heading: table.data[f"{heading} mean"] for heading in headings})
    sds = pd.DataFrame({heading: table.data[f"{heading} sd"] for heading in headings})
    means = means.dropna(how="all")
    return means, sds.loc[means.index]


def _format_row_labels(table: Table) -> pd.Series:
    def format_key(key: str, value: str) -> str:
        if key == "gamma":
            return "" if value == "none" else f" + γ {value}"
        return f" {value}" if key == "model" or not value else f" {key}={value}"

    def format_row(row: pd.Series) -> str:
        return "".join(format_key(key, value) for key, value in row.items()).strip()

    return table.data.iloc[:, : table.n_label_columns].apply(format_row, axis=1)
