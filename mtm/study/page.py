"""A study's report.html."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mtm.analysis.effects import ASSUMPTIONS
from mtm.evaluation.evaluators import Frames
from mtm.report import chart_data, svg_charts
from mtm.report.page import write_page
from mtm.report.results import Fit, Table
from mtm.study.figures import MAX_PANEL_COUNT, MAX_ROW_COUNT, StudyFigures
from mtm.study.groups import get_group_sizes
from mtm.study.methods import (
    describe_methods,
    describe_time_control,
    describe_units,
    list_exclusions,
)

MAX_EXAMPLE_CHARACTERS = 600
EMBEDDED_FIGURES = (
    *("prevalence", "effects", "correlations", "hierarchy", "topic_count"),
    *("predictions", "adjusted_differences", "difference_trends"),
)


def write_study_page(
    file: Path,
    fit: Fit,
    frames: Frames,
    tables: dict[str, Table],
    figures: StudyFigures,
    links: dict[str, str],
) -> None:
    """Write the page of `fit` to `file`.

    Args:
        frames: The fit's frames, with its topics named and its numeric groups prefixed.
        tables: The formatted tables, by name.
        figures: The figures of `frames`.
        links: The directory of each other fit of the sweep, by title.
    """
    frames, group_sizes, groups = dict(frames), get_group_sizes(frames), list(figures.colors)
    embedded = {name: figures.get_figure(name) for name in EMBEDDED_FIGURES}
    if "examples" in frames:
        frames["examples"] = _select_examples(frames["examples"], groups)
    style = None
    if len(frames.get("style", ())):
        style = svg_charts.build_wording_chart(frames["style"], groups)
    topics = frames["topics"].to_dict("records")
    write_page(
        "study.html",
        file,
        title=f"Topics, {fit.title}" if fit.title else "Topics",
        facts=frames["facts"].iloc[0].to_dict(),
        units=describe_units(frames["facts"].iloc[0]),
        group_sizes=group_sizes[groups].to_dict(),
        group_count=len(group_sizes),
        colours=figures.colors,
        tables=tables,
        charts={name: _encode_as_data_url(figure) for name, figure in embedded.items() if figure},
        style=style,
        topics=[_build_topic_section(topic, frames, groups) for topic in topics],
        wording_summary=_summarize_wording(frames) if "wording" in frames else None,
        time_control=describe_time_control(frames["facts"].iloc[0]),
        max_row_count=MAX_ROW_COUNT,
        max_panel_count=MAX_PANEL_COUNT,
        assumptions=ASSUMPTIONS,
        exclusions=list_exclusions(frames),
        methods=describe_methods(frames, len(fit.topics)),
        links=links,
    )


def _select_examples(examples: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Keep the examples of the groups that the page draws, and truncate long texts."""
    shown = examples.environment.value_counts(dropna=False).index
    if shown.isin(groups).any():
        shown = shown[shown.isin(groups)]
    examples = examples[examples.environment.isin(shown[: chart_data.MAX_GROUPS])]
    is_long = examples.text.str.len() > MAX_EXAMPLE_CHARACTERS
    text = examples.text.mask(is_long, examples.text.str[:MAX_EXAMPLE_CHARACTERS] + "…")
    return examples.assign(text=text).fillna({"environment": ""})


def _select_favoured_words(wording: pd.DataFrame) -> pd.DataFrame:
    return wording[wording.significant & (wording.deviation > 0)]


def _select_subject_words(wording: pd.DataFrame) -> pd.DataFrame:
    # Tables in the output directories of earlier versions have no such column.
    return wording[wording.get("marks_subject", False) & (wording.deviation > 0)]


def _summarize_wording(frames: Frames) -> dict[str, Any]:
    """Count the favoured words, and list the groups that could not be tested."""
    parts = [frames[name].dropna(subset="reason") for name in ("style", "wording", "prevalence")]
    return {
        "wording_count": len(_select_favoured_words(frames["wording"])),
        "style_count": len(_select_favoured_words(frames["style"])),
        "untested": list(dict.fromkeys(group for part in parts for group in part.environment)),
        "reason": next((reason for part in parts for reason in part.reason), ""),
    }


def _build_topic_section(
    topic: dict[Any, Any], frames: Frames, groups: list[str]
) -> dict[str, Any]:
    def select_rows(name: str) -> pd.DataFrame:
        return frames[name][frames[name].topic == topic["topic"]]

    section = dict(topic)
    if "examples" in frames:
        examples = select_rows("examples")
        section["examples"] = examples[examples.proportion >= topic["share"]].to_dict("records")
    if "wording" in frames:
        wording = select_rows("wording")
        if len(wording):
            section["wording"] = svg_charts.build_wording_chart(wording, groups)
        favoured = _select_favoured_words(wording)
        section["favoured"] = {
            group: favoured.word[favoured.environment == group].tolist() for group in groups
        }
        subject_words = _select_subject_words(wording)
        section["subject_words"] = {
            group: subject_words.word[subject_words.environment == group].tolist()
            for group in groups
        }
        shares = select_rows("prevalence").merge(
            select_rows("differences"), "left", "environment", suffixes=("", "_")
        )
        section["shares"] = shares[shares.environment.isin(groups)].to_dict("records")
    if "prevalence_over_time" in frames and frames["prevalence_over_time"].time.nunique() > 1:
        shares = select_rows("prevalence_over_time")
        drawn = groups if "environment" in shares and "wording" in frames else []
        section["over_time"] = svg_charts.build_time_chart(shares, topic["topic"], drawn)
    return section


def _encode_as_data_url(figure: Figure) -> str:
    """Text is not converted to paths, so the browser can choose a font for any script."""
    content = io.BytesIO()
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "mtm", "text.parse_math": False}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
