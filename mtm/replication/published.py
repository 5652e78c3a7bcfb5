"""The values that the paper and the slides report, from published.csv."""

from collections.abc import Mapping
from functools import partial
from importlib.resources import files

import pandas as pd

from mtm.report.published import PublishedValues


def load_published_values(
    experiment: str, stand_ins: Mapping[str, str], is_same_data: bool
) -> PublishedValues:
    """Read the published values of one experiment.

    Args:
        experiment: The experiment's name.
        stand_ins: Maps the paper's environments to the sweep's, where their names differ.
        is_same_data: Whether the sweep uses the paper's data. If not, the citation says so.
    """
    with files(__package__).joinpath("published.csv").open(encoding="utf-8") as file:
        rows = pd.read_csv(file, dtype=str, keep_default_na=False)
    rows = rows[rows.experiment == experiment]
    rows = rows.replace({"split": dict(stand_ins), "gamma": dict(stand_ins)})
    return PublishedValues(rows, partial(_format_citation, is_same_data=is_same_data))


def _format_citation(rows: pd.DataFrame, is_same_data: bool) -> str:
    if (rows.table == "slides").all():
        return "Paper: Eisenstein's slides."
    numbers = sorted(rows.table.unique(), key=int)
    tables = f"{'Tables' if len(numbers) > 1 else 'Table'} {', '.join(numbers)}"
    caveat = "" if is_same_data else ", measured on other data"
    remarks = filter(None, rows.remark.unique())
    return " ".join([f"Paper: {tables} of Sobhani, Feder and Blei{caveat}.", *remarks])
