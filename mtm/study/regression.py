"""A study's regression of topic shares on `prevalence_formula`, and the tables that it gives."""

from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.context import AnalysisContext
from mtm.analysis.covariates import convert_to_numbers, find_name, holds_labels, parse_covariates
from mtm.analysis.formula_design import FormulaDesign
from mtm.analysis.formula_parsing import list_columns, parse_formula
from mtm.analysis.intervals import compute_q_values
from mtm.analysis.prevalence_regression import PrevalenceRegression, regress_prevalence
from mtm.corpus import Corpus
from mtm.evaluation.evaluators import Frames
from mtm.inference.documents import find_nonempty_rows
from mtm.io.columns import Columns
from mtm.io.labels import normalize_label

REGRESSION_FRAMES = (
    *("coefficients", "joint_tests", "predictions"),
    *("adjusted_differences", "difference_trends"),
)
MAX_GROUP_COUNT = 12  # only the largest groups are predicted and compared
MAX_POINT_COUNT = 60  # along a covariate
TAIL_SHARE = 0.025  # of the documents at each end of a covariate, where a spline is erratic


def check_formula(corpus: Corpus, formula: str) -> list[Any]:
    """Raise `InputError` unless `formula` can be evaluated on `corpus`, and return its columns."""
    terms = parse_formula(formula)
    names = list_columns(terms)
    rows = np.flatnonzero(find_nonempty_rows(corpus.term_counts.counts))
    columns = dict(corpus.frame.reset_index(drop=True).items())
    FormulaDesign(terms, parse_covariates(columns, names, rows))
    return [find_name(name, list(columns)) for name in names]


def run_regression(
    context: AnalysisContext, formula: str, columns: Columns
) -> tuple[Frames, dict[str, Any], pd.DataFrame]:
    """Regress the shares in `context` on `formula`. `columns` are the roles in its corpus.

    Predictions vary one column of groups and one covariate, and average over the other columns.

    Returns:
        Those of `REGRESSION_FRAMES` that the formula allows, the facts that describe them, and the
        formula's parsed columns.
    """
    regression = regress_prevalence(context, formula)
    data = regression.data
    group_column, covariate = _choose_roles(data, columns)
    grid = {} if covariate is None else {covariate: _choose_points(data[covariate])}
    frames = {"coefficients": regression.coefficients, "joint_tests": regression.joint_tests}
    if group_column is None:
        frames["predictions"] = regression.predict(**grid)
    else:
        sizes = data[group_column].value_counts()
        groups = sizes[sizes > 0].index[:MAX_GROUP_COUNT].tolist()
        if len(groups) == 2:  # so that the difference has the sign of the default coefficient
            groups = pd.factorize(data[group_column], sort=True)[1].tolist()
        predictions = regression.predict(**{group_column: groups}, **grid)
        frames["predictions"] = predictions.astype({predictions.columns[1]: "str"})
        frames["adjusted_differences"] = _compare_with_first(regression, group_column, groups, {})
        term_columns = (set(list_columns([term])) for term in parse_formula(formula))
        if any({group_column, covariate} <= names for names in term_columns):
            trends = _compare_with_first(regression, group_column, groups, grid)
            frames["difference_trends"] = trends
    facts = {
        "formula": formula,
        "formula_groups": group_column or "",
        "formula_covariate": covariate or "",
        "formula_documents": len(data),
        "formula_note": regression.note,
    }
    return frames, facts, data


def _choose_roles(data: pd.DataFrame, columns: Columns) -> tuple[str | None, str | None]:
    """Return the column of `data` whose groups are compared, and the covariate to draw along."""
    environment = {normalize_label(name) for name in columns.environment}
    groupings, quantities = {}, []
    for name in map(str, data):
        is_environment, count = normalize_label(name) in environment, data[name].nunique()
        is_small = count <= MAX_GROUP_COUNT
        if holds_labels(data[name]) or count == 2 or (is_environment and is_small and count > 1):
            groupings[name] = (is_environment, is_small)
        else:
            quantities.append(name)
    times = [name for name in quantities if normalize_label(name) == normalize_label(columns.time)]
    group_column = max(groupings, key=groupings.__getitem__, default=None)
    return group_column, next(iter(times + quantities), None)


def _choose_points(values: pd.Series) -> list[Any]:
    """Return evenly spaced `values`. Each occurs, as the formula may treat them as labels."""
    ordered = values.sort_values(ignore_index=True)
    if isinstance(ordered.dtype, pd.DatetimeTZDtype):  # one offset, whatever the season
        ordered = ordered.dt.tz_convert("UTC")
    if ordered.nunique() <= MAX_POINT_COUNT:
        return ordered.drop_duplicates().tolist()
    numbers = convert_to_numbers(ordered).to_numpy()
    start, end = np.quantile(numbers, [TAIL_SHARE, 1 - TAIL_SHARE])
    targets = np.linspace(start, end, MAX_POINT_COUNT)
    return (
        ordered[numbers.searchsorted(targets).clip(max=len(numbers) - 1)].drop_duplicates().tolist()
    )


def _compare_with_first(
    regression: PrevalenceRegression, column: str, groups: list[Any], grid: dict[str, list[Any]]
) -> pd.DataFrame:
    """Compare each of `groups` in `column` with the first, at each point of `grid`."""
    reference, *others = groups
    tables = []
    for group in others:
        table = regression.compare_groups(column, group, reference, **grid)
        table = table.rename(columns={"group": "your_group", "reference": "your_reference"})
        table.insert(1, "group", str(group))
        table.insert(2, "reference", str(reference))
        tables.append(table)
    table = pd.concat(tables).sort_values("topic", kind="stable", ignore_index=True)
    return table.assign(q=compute_q_values(table.p.dropna()))
