"""Tables of scores, summarized over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mtm.evaluation.evaluators import VALIDATION_SPLIT
from mtm.report.results import DASH, Results, Table, join_sentences

SIGNIFICANCE_LEVELS = (0.05, 0.01, 0.001)  # one star for each level that p is below
MIN_DISPLAYED_SD = 1e-9  # a smaller standard deviation is rounding error


def score_table(
    results: Results,
    *,
    title: str,
    metrics: Mapping[str, int],
    columns: str = "split",
    rows: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
    reference: Mapping[str, str] | None = None,
    per_model: bool = True,
    stars: Mapping[str, str] | None = None,
    chart: str | None = None,
    note: str = "",
) -> Table | None:
    """Build a table of means and standard deviations over seeds, next to the published values.

    Args:
        results: The sweep's results.
        title: The table's heading.
        metrics: The metrics to show, each with its number of decimals.
        columns: The key whose values become the columns.
        rows: Keys that identify a row, in addition to the model and the swept settings.
        where: The value, or list of values, that each key must have. Validation scores are left
            out, unless it selects their `split`.
        reference: Extra rows by name, each showing a metric that is the same for every model.
        per_model: False for metrics that depend on the data alone.
        stars: Maps a metric to the metric that holds its p-value.
        chart: "dots" or "lines", to also draw the table.
        note: Text for the caption.

    Returns:
        None if no score matches `metrics` and `where`.
    """
    scores = results.frames["scores"]
    if "split" not in (where or {}):
        scores = scores[~scores.split.isin([VALIDATION_SPLIT])]
    for key, values in (where or {}).items():
        scores = scores[scores[key].isin(np.atleast_1d(values))]
    if not scores.metric.isin(metrics).any():
        return None
    cell_keys = [key for key in results.keys if key != columns and (per_model or _is_data_key(key))]
    row_keys = [*cell_keys, *rows]
    entry_keys = list(dict.fromkeys([*row_keys, columns, "metric"]))

    selected = _select_scores(scores, metrics, entry_keys, reference or {})
    entries = selected.groupby(entry_keys, sort=False).value.agg(["mean", "std", "count", "size"])
    entries = entries.reset_index()
    entries["stars"] = _format_stars(entries, scores, entry_keys, stars or {})
    entries["text"] = [
        _format_entry(entry, metrics[entry["metric"]]) for entry in entries.to_dict("records")
    ]
    entries_with_settings = entries.assign(**results.fixed_settings)
    published = results.published.select_matches(entries_with_settings)
    entries["paper"] = published.look_up_values(entries_with_settings)

    row_labels = entries[row_keys].assign(placeholder=DASH).drop_duplicates()
    if per_model and cell_keys:
        row_labels = _append_missing_cells(row_labels, results.cells, cell_keys)
    headings = list(metrics) if columns == "metric" else list(entries[columns].unique())
    text, data = _pivot_entries(entries, row_labels.reset_index(drop=True), columns, headings)
    note = join_sentences(note, _describe_entries(results, selected, text), published.citation)
    axis_labels = (columns, ", ".join(metrics))
    return Table(title, results.context, note, text, data, len(row_keys), chart, axis_labels)


def _is_data_key(key: str) -> bool:
    return not key.startswith("model")


def _select_scores(
    scores: pd.DataFrame,
    metrics: Mapping[str, int],
    entry_keys: list[str],
    reference: Mapping[str, str],
) -> pd.DataFrame:
    """Return one row per entry and seed. Each reference is relabelled as a model of its own."""
    data_columns = [*filter(_is_data_key, entry_keys), "seed", "value", "reason"]
    first_metric = next(iter(metrics))
    reference_scores = [
        scores.loc[scores.metric == metric, data_columns].assign(model=name, metric=first_metric)
        for name, metric in reference.items()
    ]
    selected = pd.concat([scores[scores.metric.isin(metrics)], *reference_scores])
    selected = selected.assign(**selected[entry_keys].astype(object).fillna(""))
    return selected.drop_duplicates([*entry_keys, "seed", "value"])


def _format_stars(
    entries: pd.DataFrame, scores: pd.DataFrame, entry_keys: list[str], stars: Mapping[str, str]
) -> list[str]:
    """Return each entry's significance stars, from the median of its p-value over seeds."""
    tested_metrics = {p_value_metric: metric for metric, p_value_metric in stars.items()}
    p_values = scores[scores.metric.isin(tested_metrics)].replace({"metric": tested_metrics})
    medians = p_values.groupby(entry_keys).value.median().to_dict()
    return [
        "*" * sum(medians.get(key, 1) < level for level in SIGNIFICANCE_LEVELS)
        for key in entries.set_index(entry_keys).index
    ]


def _format_entry(entry: Mapping[str, Any], decimals: int) -> str:
    if not entry["count"]:
        return DASH
    text = f"{entry['mean']:z,.{decimals}f}{entry['stars']}"
    if entry["std"] > MIN_DISPLAYED_SD:
        text += f" ± {entry['std']:,.{decimals}f}"
    if entry["count"] < entry["size"]:
        text += f" ({entry['count']} of {entry['size']} seeds)"
    return text


def _append_missing_cells(
    row_labels: pd.DataFrame, cells: pd.DataFrame, cell_keys: list[str]
) -> pd.DataFrame:
    """Append a row for each combination of `cell_keys` that has no results for any seed."""
    missing = cells[cells.state != "done"].drop_duplicates(cell_keys)
    has_row = missing.set_index(cell_keys).index.isin(row_labels.set_index(cell_keys).index)
    missing = missing[~has_row]
    new_rows = missing[cell_keys].reindex(columns=row_labels.columns, fill_value="")
    new_rows["placeholder"] = missing.state.replace("missing", DASH)
    return pd.concat([row_labels, new_rows])


def _pivot_entries(
    entries: pd.DataFrame, row_labels: pd.DataFrame, column_key: str, headings: list[Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table's `text` and `data`. An entry without scores shows its row's `placeholder`."""
    text = row_labels.drop(columns="placeholder")
    data = text.copy()
    join_type = "left" if len(text.columns) else "cross"
    for heading in headings:
        column = row_labels.merge(entries[entries[column_key] == heading], how=join_type)
        text[str(heading)] = column.text.fillna(row_labels.placeholder)
        data[f"{heading} mean"], data[f"{heading} sd"] = column["mean"], column["std"]
        published_values = column.paper.fillna("")
        if published_values.any():
            text[f"{heading} (paper)"] = data[f"{heading} (paper)"] = published_values
    return text, data


def _describe_entries(results: Results, scores: pd.DataFrame, text: pd.DataFrame) -> str:
    """Return the caption's sentences on the seeds, the undefined scores and the missing cells."""
    n_seeds = results.cells.seed.nunique()
    sentences = [f"Mean ± standard deviation over {n_seeds} seeds." if n_seeds > 1 else "One seed."]
    if (text == DASH).any(axis=None):
        reasons = scores.reason.dropna().unique().tolist() or ["no such score"]
        sentences.append(f"{DASH}: {'; '.join(reasons)}.")
    return join_sentences(*sentences, results.describe_missing_cells())
