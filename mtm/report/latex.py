"""Tables as LaTeX, which needs only the package booktabs and compiles whatever their text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mtm.report.results import DASH, Table

ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"`": r"\textasciigrave{}", '"': r"{\string" + '"}'}  # ligatures, and babel's shorthands
    | {"[": "{[}", "*": "{*}", "±": r"$\pm$", "−": "$-$", DASH: "--"}
)
# pdfLaTeX stops at a character that the document has no font encoding for. Inside the table, these
# handlers print a question mark and warn instead. XeLaTeX and LuaLaTeX need neither.
MISSING_CHARACTER_HANDLERS = (
    r"\def\TextSymbolUnavailable#1{?\GenericWarning{}{LaTeX Warning: A character of this table "
    r"needs another font encoding, or LuaLaTeX}}",
    r"\expandafter\let\csname UTFviii@undefined@err\endcsname\TextSymbolUnavailable",
)
LINE_LENGTH = 80  # characters of \small text in the standard classes' line
COLUMN_GAP = 2.5  # characters
MIN_WRAPPED_LENGTH = 10  # characters
MAX_LINE_COUNT = 38  # of one float, so that it fits on a page with its caption
MAX_CELL_LENGTH = 1000  # characters; a higher box than TeX's maximum would be an error
MAX_PENDING_FLOATS = 10


def render_latex(table: Table) -> str:
    """Return `table` as a float, or as several under one number if it is longer than a page."""
    entries = [table.text.columns, *table.text.to_numpy()]
    lengths = np.array([[len(str(entry)) for entry in row] for row in entries])
    lengths = lengths.clip(1, MAX_CELL_LENGTH)
    widths = _choose_widths(lengths.max(axis=0))
    is_wrapped = widths < lengths.max(axis=0)
    alignments = np.where(np.arange(len(widths)) < table.n_label_columns, "l", "r")
    specification = "".join(
        rf"p{{{width / LINE_LENGTH:.2f}\linewidth}}" if wraps else alignment
        for width, wraps, alignment in zip(widths, is_wrapped, alignments, strict=True)
    )
    heading, *rows = (_render_row(row, is_wrapped) for row in entries)
    line_counts = np.ceil(lengths[1:] / widths).max(axis=1, initial=1)
    # The list of tables is typeset outside the float, without the handlers.
    short_title = escape_latex(table.title).encode("ascii", "replace").decode()
    full_caption = escape_latex(f"{table.title}. {table.caption}")
    lines = []
    for index, part in enumerate(_split_rows(rows, line_counts)):
        caption = [rf"\caption[{{{short_title}}}]{{{full_caption}}}"]
        if index:
            continued = f"{escape_latex(table.title)} (continued)"
            caption = [r"\addtocounter{table}{-1}", rf"\caption[{{(continued)}}]{{{continued}}}"]
        body = [
            *caption,
            r"\small",
            rf"\begin{{tabular}}{{{specification}}}",
            *(r"\toprule", heading, r"\midrule", *part, r"\bottomrule"),
            r"\end{tabular}",
        ]
        handlers = () if "".join(body).isascii() else MISSING_CHARACTER_HANDLERS
        lines += [r"\begin{table}", r"\centering", *handlers, *body, r"\end{table}"]
        if index % MAX_PENDING_FLOATS == MAX_PENDING_FLOATS - 1:
            lines.append(r"\clearpage")
    return "\n".join([*lines, ""])


def escape_latex(text: Any) -> str:
    """Return LaTeX that prints `text` on one line."""
    characters = unicodedata.normalize("NFC", str(text))
    printable = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in characters)
    # Two hyphens would become a dash.
    return "-{}".join(
        part.translate(ESCAPES) for part in re.split("-(?=-)", " ".join(printable.split()))
    )


def _choose_widths(lengths: np.ndarray) -> np.ndarray:
    """Return each column's width in characters. Those with the longest `lengths` are narrowed."""
    available = LINE_LENGTH - COLUMN_GAP * len(lengths)
    limit = lengths.max(initial=1)
    while limit > MIN_WRAPPED_LENGTH and np.minimum(lengths, limit).sum() > available:
        limit -= 1
    is_wrapped = lengths > limit
    weights = np.sqrt(lengths[is_wrapped])
    widths = lengths.astype(float)
    widths[is_wrapped] = limit * is_wrapped.sum() * weights / weights.sum()
    return np.minimum(widths, lengths)


def _render_row(entries: Iterable[Any], is_wrapped: np.ndarray) -> str:
    cells = []
    for text, wraps in zip(map(str, entries), is_wrapped, strict=True):
        shortened = text if len(text) <= MAX_CELL_LENGTH else f"{text[:MAX_CELL_LENGTH]}..."
        cells.append((r"\raggedright " if wraps else "") + escape_latex(shortened))
    # \raggedright redefines the usual end of a row.
    return " & ".join(cells) + (r" \tabularnewline" if is_wrapped[-1:].any() else r" \\")


def _split_rows(rows: list[str], line_counts: np.ndarray) -> Iterator[list[str]]:
    """Yield consecutive parts of `rows` of similar height, and at least one."""
    part_count = max(1, math.ceil(line_counts.sum() / MAX_LINE_COUNT))
    starts = line_counts.cumsum() - line_counts
    parts = (starts * part_count // max(1, line_counts.sum())).astype(int)
    for part in np.unique(parts) if rows else [0]:
        yield [rows[index] for index in np.flatnonzero(parts == part)]
