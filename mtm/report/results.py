"""The report's input, `Results`, and its outputs, `Table` and `Summary`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames
from mtm.report.published import PublishedValues

DASH = "–"  # shown for a missing value


@dataclass(frozen=True)
class Results:
    """The results of a sweep.

    Attributes:
        frames: Each frame concatenated over the cells, with the cell's labels in every row.
        cells: Each cell's labels, and its `state`: "done", "missing" or "not run".
        keys: The labels that distinguish the cells of one seed.
        context: The description of the data and settings that starts every caption.
        published: The values to show next to the measured ones.
    """

    frames: Mapping[str, pd.DataFrame]
    cells: pd.DataFrame
    keys: Sequence[str] = ("model",)
    context: str = ""
    published: PublishedValues = field(default_factory=PublishedValues)

    @property
    def fixed_settings(self) -> dict[str, str]:
        """The settings that have the same value in every cell."""
        settings = self.cells.drop(columns=[*self.keys, "seed"], errors="ignore")
        return {key: values.iloc[0] for key, values in settings.items() if values.nunique() == 1}

    def describe_missing_cells(self) -> str:
        """Return sentences that name the cells without results, or "" if there are none."""
        missing = self.cells[self.cells.state == "missing"].to_dict("records")
        not_run = self.cells.model[self.cells.state == "not run"].unique()
        sentences = []
        if missing:
            sentences.append(f"Missing cells: {', '.join(map(self._format_cell, missing))}.")
        if len(not_run):
            sentences.append(
                f"Not run, as a required library is not installed: {', '.join(not_run)}."
            )
        return join_sentences(*sentences)

    def _format_cell(self, labels: Mapping[str, str]) -> str:
        settings = [f"{key}={labels[key]}" for key in self.keys if key != "model" and labels[key]]
        return " ".join([f"{labels['model']} seed {labels['seed']}", *settings])


@dataclass(frozen=True)
class Fit:
    """One model with one set of settings, over all seeds.

    Attributes:
        title: The settings that distinguish it from the sweep's other fits.
        frames: The frames of its first seed.
        model_file: The saved model of its first seed. The file may not exist.
        topics: A topics x words table for each seed.
        load_splits: Returns its data. It is None if the output directory is untrusted.
    """

    title: str
    frames: Frames
    model_file: Path
    topics: list[pd.DataFrame]
    load_splits: Callable[[], Splits] | None = None

    @property
    def revision_directory(self) -> Path:
        """Where a report may store frames that it derives, which are removed with the fit."""
        return self.model_file.with_name("revision")


@dataclass(frozen=True)
class Table:
    """A table, from which the terminal output, the files, the chart and the HTML are rendered.

    Attributes:
        title: The heading.
        context: The sweep's `Results.context`. Its first sentence names the source.
        note: The rest of the caption.
        text: The formatted entries.
        data: The unformatted values, for the CSV file and the chart.
        n_label_columns: The number of leading columns, which are aligned left.
        chart: "dots", "lines", "map", or None for no chart.
        axis_labels: The names of the key that the columns vary, and of the values.
    """

    title: str
    context: str
    note: str
    text: pd.DataFrame
    data: pd.DataFrame
    n_label_columns: int
    chart: str | None = None
    axis_labels: tuple[str, str] = ("", "")

    @property
    def caption(self) -> str:
        return join_sentences(self.context, self.note)


@dataclass(frozen=True)
class Summary:
    """The last screen that a command prints.

    Attributes:
        tables: By the name of their files. The first is the main one, which is cut to fit.
        sections: Sentences, by heading.
    """

    tables: Mapping[str, Table]
    sections: Mapping[str, Sequence[str]] = field(default_factory=dict)


def join_sentences(*sentences: str) -> str:
    """Join the non-empty `sentences` with spaces."""
    return " ".join(filter(None, sentences))
