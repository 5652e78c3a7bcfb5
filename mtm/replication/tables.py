"""The tables of verdicts, of the comparisons behind them, and of paired differences."""

from typing import Any

import pandas as pd

from mtm.replication.verdicts import FINDINGS, STATISTIC_COLUMNS, VERDICTS
from mtm.report.results import DASH, Table, join_sentences

VERDICTS_NOTE = (
    "The numbers count comparisons. A finding holds if all of its comparisons do, and does not "
    "hold if any does not. What the models that ran cannot test is left out."
)
INTERVALS_NOTE = (
    "Intervals are over test documents and seeds, and need two seeds. A verdict is clear only "
    "if the whole interval lies on one side of what the claim needs."
)
PAIRING_NOTE = (
    "Differences are paired by test document and by seed. An interval that includes 0 leaves the "
    "order unclear. Intervals are not corrected for the number of comparisons."
)
# A note is shown if any comparison has its unit. Only the effects' errors have no unit.
NOTES_BY_UNIT = {
    "%": "Percentages are ratios of completion perplexity.",
    "": "An error is a coefficient's distance from the true effect. A fit that has no topic for "
    "the keywords counts as a coefficient of 0, as in the paper's Table 7.",
}


def build_claim_tables(comparisons: pd.DataFrame, context: str) -> dict[str, Table | None]:
    """Return the tables "verdicts" and "claims", which are None if `comparisons` is empty.

    `comparisons` is the result of `compare_claims`, and `context` starts the captions.
    """
    if comparisons.empty:
        return {"verdicts": None, "claims": None}
    return {
        "verdicts": _build_verdicts_table(comparisons, context),
        "claims": _build_comparisons_table(comparisons, context),
    }


def build_differences_table(differences: pd.DataFrame, context: str) -> Table | None:
    """Return the table of `differences`, the result of `compute_differences`, unless it is empty.

    `context` starts the caption.
    """
    if differences.empty:
        return None
    text = pd.DataFrame({"comparison": differences.sentence, "verdict": differences.verdict})
    text["seeds"] = differences.seeds.astype(str)
    data = differences.drop(columns=["directory", "other_directory"])
    note = describe_differences(differences)
    return Table("Paired comparisons", context, note, text, data, n_label_columns=2)


def describe_differences(differences: pd.DataFrame) -> str:
    """Return the sentences that say how to read `differences`."""
    return join_sentences(NOTES_BY_UNIT["%"] if "%" in set(differences.unit) else "", PAIRING_NOTE)


def _build_verdicts_table(comparisons: pd.DataFrame, context: str) -> Table:
    counts = pd.crosstab(comparisons.finding, comparisons.verdict)
    counts = counts.reindex(columns=list(VERDICTS), fill_value=0).rename_axis(columns=None)
    worst_verdicts = (counts > 0).iloc[:, ::-1].idxmax(axis=1)
    statements = [FINDINGS[number].statement for number in counts.index]
    data = pd.DataFrame({"statement": statements, "verdict": worst_verdicts})
    data = data.join(counts).reset_index()
    title = "The published findings"
    return Table(title, context, VERDICTS_NOTE, data.astype(str), data, n_label_columns=3)


def _build_comparisons_table(comparisons: pd.DataFrame, context: str) -> Table:
    labels = comparisons.drop(columns=[*STATISTIC_COLUMNS, "sentence"], errors="ignore")
    labels = labels.fillna("").astype(str)
    last_columns = ["finding", "comparison", "verdict"]
    labels = labels[[*labels.columns.drop(last_columns), *last_columns]]
    statistics = pd.DataFrame(map(_format_statistics, comparisons.itertuples()), index=labels.index)
    units = set(comparisons.unit)
    unit_notes = [note for unit, note in NOTES_BY_UNIT.items() if unit in units]
    note = join_sentences(*unit_notes, INTERVALS_NOTE)
    title = "The comparisons behind each finding"
    return Table(title, context, note, labels.join(statistics), comparisons, len(labels.columns))


def _format_statistics(row: Any) -> dict[str, str]:
    estimate, low, high, margin = (
        _format_value(value, row.unit) for value in (row.estimate, row.low, row.high, row.margin)
    )
    return {
        "estimate": DASH if pd.isna(row.estimate) else estimate,
        "95% interval": DASH if pd.isna(row.low) else f"{low} to {high}",
        "needs": f"{'under' if row.is_at_most else 'over'} {margin}",
    }


def _format_value(value: float, unit: str) -> str:
    if not unit:
        return f"{value:z.3f}"
    return f"{value:+z,.1f}%" if unit == "%" else f"{value:+z,.1f} {unit}"
