"""The figures of a study: a few charts of its frames, each with the topics that fit on a page."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mtm.evaluation.evaluators import Frames
from mtm.files import write_atomically
from mtm.report import chart_data, charts
from mtm.study.groups import get_group_sizes

MAX_ROW_COUNT = 40  # topics in a chart with a row for each
MAX_PANEL_COUNT = 6  # topics in a chart with a panel for each
MIN_RELATED_TOPICS = 3
MIN_INTERVAL_WIDTH = 0.002  # of a share, so that no point gets all the weight
# Without dates and versions, a figure's file depends only on its content.
METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class StudyFigures:
    """Draws each figure of `frames` once. Their topics are named, and their groups prefixed."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._names = frames["topics"][["topic", "name"]]
        self._group_sizes = get_group_sizes(frames)
        self._groups = chart_data.select_largest_groups(self._group_sizes)
        self._figures: dict[str, Figure | None] = {}
        self._drawers: dict[str, Callable[[pd.DataFrame], Figure | None]] = {
            "topics": self._draw_topics,
            "prevalence": self._draw_prevalence,
            "differences": self._draw_differences,
            "wording": self._draw_wording,
            "prevalence_over_time": self._draw_prevalence_over_time,
            "predictions": self._draw_predictions,
            "adjusted_differences": self._draw_adjusted_differences,
            "difference_trends": self._draw_difference_trends,
            "correlations": self._draw_correlations,
            "hierarchy": self._draw_hierarchy,
            "effects": self._draw_effects,
            "topic_count": charts.topic_count,
        }

    def get_figure(self, name: str) -> Figure | None:
        """Return the figure of the frame `name`, or None if there is nothing to draw."""
        if name not in self._figures:
            frame = self._frames.get(name)
            is_empty = frame is None or frame.empty
            self._figures[name] = None if is_empty else self._drawers[name](self._frames[name])
        return self._figures[name]

    def write_files(self, directory: Path, formats: Sequence[str]) -> None:
        """Write each figure into `directory` in `formats`, and remove those of an earlier run."""
        for name in self._drawers if formats else ():
            figure = self.get_figure(name)
            for file_format in formats:
                file = directory / f"{name}.{file_format}"
                if figure is None:
                    file.unlink(missing_ok=True)
                    continue
                with write_atomically(file) as temporary_path:
                    figure.savefig(temporary_path, metadata=METADATA.get(file_format))

    @cached_property
    def colors(self) -> dict[str, str]:
        """The color of each group that is drawn, as the charts choose it by default."""
        styles = charts.ChartOptions().style_groups(self._groups, self._group_sizes.index)
        return {group: style.color for group, style in styles.items()}

    @cached_property
    def _largest_topics(self) -> list[int]:
        topics = self._frames["topics"]
        return sorted(topics.nlargest(MAX_ROW_COUNT, "share").topic)

    @cached_property
    def _options(self) -> dict[str, Any]:
        return {"names": self._names, "colors": self.colors}

    def _select_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame.topic.isin(self._largest_topics)]

    def _select_groups(self, frame: pd.DataFrame) -> list[str]:
        return sorted(set(self._groups) & set(frame.environment))

    def _draw_topics(self, topics: pd.DataFrame) -> Figure:
        return charts.topic_shares(self._select_rows(topics))

    def _draw_prevalence(self, shares: pd.DataFrame) -> Figure:
        shares = shares[["topic", "environment", "share", "low", "high", "documents"]]
        return charts.prevalence(self._select_rows(shares), groups=self._groups, **self._options)

    def _draw_differences(self, differences: pd.DataFrame) -> Figure:
        rows = self._select_rows(differences)
        if len(self._group_sizes) != 2:
            return charts.differences(rows, groups=self._select_groups(rows), **self._options)
        second, first = sorted(self._group_sizes.index)
        rows = rows[rows.environment == first]
        rows.attrs = {"contrast": [first, second]}
        return charts.differences(rows, **self._options)

    def _draw_wording(self, wording: pd.DataFrame) -> Figure | None:
        groups = self._select_groups(wording)
        if len(self._group_sizes) == 2:
            groups.reverse()  # the sides of the other figures
        return charts.wording(wording, groups=groups, **self._options) if groups else None

    def _draw_prevalence_over_time(self, shares: pd.DataFrame) -> Figure | None:
        if shares.time.nunique() < 2:
            return None
        topics = _rank_by_variation(shares, "share", "time")
        return charts.over_time(shares, topics=topics, **self._options)

    def _draw_predictions(self, shares: pd.DataFrame) -> Figure | None:
        facts = self._frames["facts"].iloc[0]
        keys = chart_data.get_key_columns(shares, "share")
        if shares.share.isna().all():
            return None
        options = self._get_formula_options(shares[keys[0]] if facts.formula_groups else [])
        if not facts.formula_covariate:
            return charts.prevalence(self._select_rows(shares), **options)
        topics = _rank_by_variation(shares, "share", keys[-1])
        return charts.trends(shares, x=keys[-1], topics=topics, **options)

    def _draw_adjusted_differences(self, differences: pd.DataFrame) -> Figure | None:
        if differences.difference.isna().all():
            return None
        rows, options = self._select_comparisons(self._select_rows(differences))
        return charts.differences(rows, **options)

    def _draw_difference_trends(self, differences: pd.DataFrame) -> Figure | None:
        if differences.difference.isna().all():
            return None
        rows, options = self._select_comparisons(differences)
        x = chart_data.get_key_columns(rows, "difference")[-1]
        return charts.trends(rows, x=x, topics=_rank_by_variation(rows, "difference", x), **options)

    def _draw_correlations(self, pairs: pd.DataFrame) -> Figure | None:
        pairs = self._select_rows(pairs[pairs.other_topic.isin(self._largest_topics)])
        return charts.correlations(pairs, self._names) if pairs.correlation.notna().any() else None

    def _draw_hierarchy(self, merges: pd.DataFrame) -> Figure | None:
        if len(self._names) < MIN_RELATED_TOPICS:
            return None
        return charts.hierarchy(merges, self._names, topics=self._largest_topics)

    def _draw_effects(self, effects: pd.DataFrame) -> Figure:
        return charts.effects(self._select_rows(effects), self._names)

    def _select_comparisons(self, differences: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Return `differences` from a reference group as the charts take them, with options."""
        groups, reference = differences.group.unique().tolist(), differences.reference.iloc[0]
        rows = differences.drop(columns="reference")
        first = groups[0] if len(groups) == 1 else "each group"
        rows.attrs = {"contrast": [first, reference], "labels": [reference, *groups]}
        return rows, self._get_formula_options(groups)

    def _get_formula_options(self, groups: Any) -> dict[str, Any]:
        """`groups` start with the largest, and need not be those of the environment."""
        return self._options | {"groups": list(dict.fromkeys(groups))[: chart_data.MAX_GROUPS]}


def _rank_by_variation(table: pd.DataFrame, value_column: str, x: str) -> list[int]:
    """Return the `MAX_PANEL_COUNT` topics whose `value_column` varies most along the column `x`.

    Variation is measured against the intervals' widths, so that noise does not decide.
    """
    keys = [key for key in chart_data.get_key_columns(table, value_column) if key != x]
    lines = [table.topic, chart_data.join_key_columns(table, keys)]
    widths = (table.high - table.low).clip(MIN_INTERVAL_WIDTH)
    weights = (widths**-2).fillna(0 if widths.notna().any() else 1)
    values, total_weights = table[value_column], weights.groupby(lines).transform("sum")
    means = (weights * values).groupby(lines).transform("sum") / total_weights
    variation = (weights * (values - means) ** 2).groupby(table.topic).sum()
    return variation.nlargest(MAX_PANEL_COUNT).index.tolist()
