"""results.csv: one row per score."""

from pathlib import Path

import pandas as pd

from mtm.report import formats
from mtm.report.results import Results


def write_results_csv(results: Results, labels: pd.DataFrame, file: Path) -> None:
    """Write the defined scores in `results` to `file`.

    The columns are those of `labels`, which has a row for each `cell`, then the evaluators' keys.
    """
    scores = results.frames["scores"].dropna(subset="value")
    excluded = {*results.cells.columns, "metric", "value", "reason"}
    keys = [column for column in scores if column not in excluded]
    labels = labels.drop(columns=keys, errors="ignore")
    rows = labels.merge(scores[["cell", *keys, "metric", "value"]], on="cell")
    formats.write_csv(rows.convert_dtypes(), file)
