"""Messages, scores and the last screen, on standard output."""

import re
import sys
from textwrap import shorten

import pandas as pd
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from mtm.report.results import Summary, Table, join_sentences

REDIRECTED_WIDTH = 120  # characters per line, when stdout is not a terminal
SCREEN_HEIGHT = 39  # lines of a summary. The path of the results follows
MIN_ROW_COUNT = 12
MIN_LABEL_WIDTH = 20
COLUMN_SPACING = 3
MAX_CAPTION_LENGTH = 400  # characters
SCORE_FORMATS = {
    "perplexity": "{split} {value:,.0f}",
    "effect": "{split} {value:.3f}",
    "accuracy": "{value:.3f}",
    "mean_km": "{value:,.0f}",
    "npmi": "{value:z.3f}",
    "fit_seconds": "{value:.1f}",
}


def print_message(text: str) -> None:
    """Print `text` without interpreting markup or inserting line breaks."""
    _create_console().print(_replace_control_characters(text), soft_wrap=True)


def print_scores(title: str, scores: pd.DataFrame) -> None:
    """Print one line with a cell's `title` and its `scores` for the metrics in `SCORE_FORMATS`."""
    scores = scores[scores.gamma == "none"].dropna(subset="value")
    parts = []
    for metric, template in SCORE_FORMATS.items():
        rows = scores[scores.metric == metric].to_dict("records")
        if rows:
            parts.append(f"{metric} {', '.join(map(template.format_map, rows))}")
    print_message(f"{title}: {'; '.join(parts)}")


def print_summary(summary: Summary) -> None:
    """Print `summary` on one screen. Its main table gets the lines that the rest leaves."""
    console = _create_console()
    parts = _render_summary(summary, MIN_ROW_COUNT, console.width)
    spare_line_count = SCREEN_HEIGHT - len(console.render_lines(parts))
    row_count = MIN_ROW_COUNT + max(spare_line_count, 0)
    console.print(_render_summary(summary, row_count, console.width))


def _render_summary(summary: Summary, main_row_count: int, width: int) -> Group:
    parts: list[RenderableType] = []
    for index, (name, table) in enumerate(summary.tables.items()):
        parts += _render_table(name, table, MIN_ROW_COUNT if index else main_row_count, width)
    for heading, sentences in summary.sections.items():
        if sentences:
            parts += ["", _render_text(heading, "bold"), *map(_render_text, sentences)]
    return Group(*parts, "")


def _render_table(name: str, table: Table, row_count: int, width: int) -> list[RenderableType]:
    """Each row takes one line, so long labels are truncated. Values never are."""
    headings, *rows = (
        [_render_text(str(entry)) for entry in row]
        for row in [table.text.columns, *table.text.head(row_count).to_numpy()]
    )
    widths = [
        max(entry.cell_len for entry in column) for column in zip(headings, *rows, strict=True)
    ]
    widths = _fit_column_widths(widths, table.n_label_columns, width)
    rendered = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, (heading, column_width) in enumerate(zip(headings, widths, strict=False)):
        is_label = index < table.n_label_columns
        rendered.add_column(
            heading,
            justify="left" if is_label else "right",
            width=column_width,
            no_wrap=True,
        )
    for row in rows:
        rendered.add_row(*row[: len(widths)])
    source_and_data = join_sentences(*re.split(r"(?<=\.) ", table.context)[:2])
    sentences = [shorten(each, MAX_CAPTION_LENGTH) for each in (source_and_data, table.note)]
    if (len(rows), len(widths)) != table.text.shape:
        sentences.append(f"The whole table is in tables/{name}.md.")
    caption = _render_text(join_sentences(*sentences), "dim")
    return ["", _render_text(table.title, "bold"), rendered, caption]


def _fit_column_widths(widths: list[int], label_count: int, total_width: int) -> list[int]:
    """Return the widths of the leading columns that fit in `total_width`.

    Labels shrink to `MIN_LABEL_WIDTH` before any column of values is dropped.
    """

    def compute_spare_width(widths: list[int]) -> int:
        return total_width - sum(widths) - COLUMN_SPACING * (len(widths) - 1)

    fitted = [min(width, MIN_LABEL_WIDTH) for width in widths[:label_count]] + widths[label_count:]
    while len(fitted) > label_count + 1 and compute_spare_width(fitted) < 0:
        fitted.pop()
    for index in range(label_count):
        fitted[index] = min(widths[index], fitted[index] + max(compute_spare_width(fitted), 0))
    return fitted


def _render_text(text: str, style: str = "") -> Text:
    return Text(_replace_control_characters(text).replace("\n", " "), style)


def _replace_control_characters(text: str) -> str:
    """A label from a user's file or directory must not act as a terminal escape sequence."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def _create_console() -> Console:
    width = None if sys.stdout.isatty() else REDIRECTED_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)
