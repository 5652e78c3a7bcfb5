"""report.html: a self-contained page that needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from mtm.files import write_text
from mtm.layout import OutputLayout
from mtm.report import formats
from mtm.report.results import Table

GENERATED_SUFFIXES = (".md", ".tex", ".csv", ".png", ".pdf", ".svg")


def write_sweep_report(
    output_directory: Path,
    title: str,
    summary: str,
    tables: Mapping[str, Table | None],
    settings: str = "",
    credits: Sequence[str] = (),
    links: Mapping[str, str] | None = None,
) -> None:
    """Write the files of each table and chart, and the page that shows them all.

    Args:
        output_directory: Receives report.html, tables/ and figures/.
        title: The page's heading.
        summary: The paragraph below the heading.
        tables: The tables by name. For None, an earlier sweep's files of that name are deleted.
        settings: Preformatted text for the section "Settings".
        credits: The lines of the section "Data credits".
        links: URLs by label, which replace the navigation links to the tables.
    """
    layout = OutputLayout(output_directory)
    written_tables, charts = {}, {}
    for name, table in tables.items():
        if table is None:
            _delete_table_files(layout, name)
            continue
        formats.write_table(table, layout.tables_directory / name)
        written_tables[name] = table
        if table.chart:
            from mtm.report.figures import write_figure  # imported lazily: matplotlib is slow

            svg = write_figure(table, layout.figures_directory / name)
            charts[name] = base64.b64encode(svg).decode()
    # The verdicts come first, then the tables that have a chart.
    order = sorted(written_tables, key=lambda name: (name != "verdicts", name not in charts))
    write_page(
        "page.html",
        layout.page_file,
        title=title,
        summary=summary,
        tables={name: written_tables[name] for name in order},
        charts=charts,
        settings=settings,
        credits=credits,
        links=links or {},
    )


def write_page(template: str, file: Path, **variables: Any) -> None:
    """Render this package's `template` with `variables`, HTML-escaped, and write it to `file`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mtm.report", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(file, templates.get_template(template).render(variables))


def _delete_table_files(layout: OutputLayout, name: str) -> None:
    for directory in (layout.tables_directory, layout.figures_directory):
        for suffix in GENERATED_SUFFIXES:
            (directory / f"{name}{suffix}").unlink(missing_ok=True)
