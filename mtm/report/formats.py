"""Tables as Markdown, LaTeX and CSV files. Text is escaped, so it is never markup or a formula."""

import codecs
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from pandas.api.types import is_numeric_dtype

from mtm.files import write_atomically, write_text
from mtm.report.latex import render_latex
from mtm.report.results import Table

# An underscore between two alphanumeric characters is not markup, and is left unescaped.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def write_table(table: Table, stem: Path) -> None:
    """Write `table` to `stem` with the suffixes .md, .tex and .csv."""
    write_text(stem.with_suffix(".md"), _render_markdown(table))
    write_text(stem.with_suffix(".tex"), render_latex(table))
    write_csv(table.data, stem.with_suffix(".csv"))


def delete_table(stem: Path) -> None:
    """Delete the files that `write_table` wrote to `stem`, if there are any."""
    for suffix in (".md", ".tex", ".csv"):
        stem.with_suffix(suffix).unlink(missing_ok=True)


def write_csv(frame: pd.DataFrame, file: Path, for_excel: bool = False) -> None:
    """Write `frame` to `file` as UTF-8, without its index.

    With `for_excel`, non-ASCII content gets a byte-order mark, which Excel needs to detect UTF-8.
    """
    columns = [
        column if is_numeric_dtype(column) else _escape_csv_formulas(column)
        for _, column in frame.items()
    ]
    headings = _escape_csv_formulas(frame.columns.to_series()).tolist()
    table = pa.table([*map(pa.Array.from_pandas, columns)], headings)
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(table, buffer)  # several times as fast as pandas
    content = buffer.getvalue()
    if for_excel and not content.isascii():
        content = codecs.BOM_UTF8 + content
    with write_atomically(file) as temporary_path:
        temporary_path.write_bytes(content)


def _render_markdown(table: Table) -> str:
    def render_row(entries: Iterable[str]) -> str:
        return f"| {' | '.join(map(_escape_markdown, entries))} |"

    delimiters = ["---" if i < table.n_label_columns else "--:" for i in range(table.text.shape[1])]
    return "\n".join(
        [
            f"**{_escape_markdown(table.title)}**",
            "",
            render_row(table.text.columns),
            f"|{'|'.join(delimiters)}|",
            *map(render_row, table.text.to_numpy()),
            "",
            _escape_markdown(table.caption),
            "",
        ]
    )


def _escape_markdown(text: Any) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(str(text).split()))


def _escape_csv_formulas(values: pd.Series) -> pd.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    texts = values.astype("str")
    is_formula = texts.str.match(r"\s*[-=+@]") & ~texts.str.fullmatch(r"[-+]?[\d.]+")
    return texts.mask(is_formula, "'" + texts)
