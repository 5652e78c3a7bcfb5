"""The coordinates, in per cent, of the per-topic charts that svg_charts.html draws.

They show the same as those in `charts`. Drawing forty of them with matplotlib would take longer
than the rest of a small study.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num, num2date
from matplotlib.ticker import MaxNLocator

from mtm.report.chart_data import group_periods, select_favoured_words


def build_wording_chart(table: pd.DataFrame, groups: Sequence[Any]) -> dict[str, Any]:
    """Return the axis ticks and a panel for each of `groups`, from a wording or style `table`."""
    group_words, max_log_ratio, ticks = select_favoured_words(table, groups)

    def compute_position(log_ratio: Any) -> Any:
        return _scale_to_percent(log_ratio, -0.1 * max_log_ratio, max_log_ratio).clip(0, 100)

    def build_panel(words: pd.DataFrame) -> list[tuple[Any, ...]]:
        positions = compute_position(words[["deviation", "low", "high"]].to_numpy()).T
        ratios = np.exp(words.deviation)
        return list(zip(words.word, words.significant, ratios, *positions, strict=True))

    ticks = ticks[np.log(ticks) < max_log_ratio]
    return {
        "panels": dict(zip(groups, map(build_panel, group_words), strict=True)),
        "ticks": list(zip(compute_position(np.log(ticks)), ticks, strict=True)),
    }


def build_time_chart(table: pd.DataFrame, topic: int, groups: Sequence[Any]) -> dict[str, Any]:
    """Return the axis ticks and a line for each of `groups`, of `topic` in a prevalence `table`."""
    table, time_column, largest = group_periods(table[table.topic == topic])
    lines = {group: table[table.group == group] for group in groups or largest}
    points = pd.concat(lines.values())
    if points.share.notna().any():
        points = points.dropna(subset="share")
    has_dates = pd.api.types.is_datetime64_any_dtype(points[time_column])

    def convert_times(rows: pd.DataFrame) -> np.ndarray:
        return date2num(rows[time_column]) if has_dates else rows[time_column].to_numpy(float)

    start, end = np.sort(convert_times(points))[[0, -1]] + [-1e-3, 1e-3]
    share_ticks = MaxNLocator(4).tick_values(0, np.nanmax([*points.share, *points.high, 0.01]))
    max_share = share_ticks[-1]

    def split_into_segments(line: pd.DataFrame) -> list[list[list[float]]]:
        """Return the (time, share, low, high) points, split wherever a share is missing."""
        x = _scale_to_percent(convert_times(line), start, end)
        y = _scale_to_percent(line[["share", "low", "high"]].to_numpy(), max_share, 0)
        segments = np.split(np.column_stack([x, y]), np.flatnonzero(line.share.isna()))
        return [segment[~np.isnan(segment[:, 1])].tolist() for segment in segments]

    return {
        "lines": {group: split_into_segments(line) for group, line in lines.items()},
        "shares": list(zip(_scale_to_percent(share_ticks, max_share, 0), share_ticks, strict=True)),
        "times": [
            (_scale_to_percent(tick, start, end), label)
            for tick, label in _choose_time_ticks(start, end, has_dates)
            if start <= tick <= end
        ],
    }


def _choose_time_ticks(start: float, end: float, has_dates: bool) -> list[tuple[float, str]]:
    if not has_dates:
        ticks = MaxNLocator(8, integer=True).tick_values(start, end)
        return [(tick, f"{tick:.10g}") for tick in ticks]
    locator = AutoDateLocator(minticks=3, maxticks=10)
    ticks = locator.tick_values(*num2date([start - 2, end + 2]))  # the margin rules out hours
    formatter = ConciseDateFormatter(locator, formats=["%Y", "%b %Y"] + ["%d %b %Y"] * 4)
    return list(zip(ticks, formatter.format_ticks(list(ticks)), strict=True))


def _scale_to_percent(values: Any, start: float, end: float) -> Any:
    return np.round(100 * (values - start) / (end - start), 2)
