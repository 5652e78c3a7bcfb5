"""The comparisons of wording and style: which groups they have, and how documents are weighted."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtm.analysis.balance import ControlBalance
from mtm.analysis.cluster_statistics import ClusterStatistics
from mtm.analysis.context import AnalysisContext
from mtm.analysis.controls import parse_controls
from mtm.analysis.intervals import MIN_CLUSTER_COUNT, describe_too_few_clusters
from mtm.errors import InputError


class Grouping(NamedTuple):
    """Groups that are each compared with the others."""

    statistics: ClusterStatistics
    reported: pd.DataFrame  # for each group that gets rows: `environment`, `reason` and indices


class _Comparison(NamedTuple):
    column: Any  # the environment column's name
    group: np.ndarray  # each document's group index, or -1
    n_groups: int
    names: list[Any]  # of the first groups, which get rows
    controls: tuple[pd.Series, ...] = ()


def build_groupings(
    context: AnalysisContext, contrast: Any, controls: Any
) -> tuple[list[Grouping], str]:
    """Return the groupings for `contrast` and `controls` of `compare_wording`, and their note."""
    comparisons, note = _encode_groups(context, contrast), context.independence_note
    columns = [
        column[context.has_words].reset_index(drop=True)
        for column in parse_controls(context.get_columns(controls))
    ]
    names = ", ".join("a control" if each.name is None else str(each.name) for each in columns)
    if columns:
        comparisons = list(_add_controls(comparisons, columns))
        note += f" Groups are compared at the same {names}."
        if n_missing := pd.concat(columns, axis=1).isna().any(axis=1).sum():
            note += f" Documents excluded for missing controls: {n_missing:,}."

    groupings: list[Grouping] = []
    unmatched = []
    for comparison in comparisons:
        if (statistics := _build_statistics(context, comparison)) is None:
            unmatched += comparison.names
            continue
        reason = describe_too_few_clusters(context.unit_name)
        reported = pd.DataFrame({"environment": pd.Series(comparison.names), "reason": reason})
        has_too_few_clusters = statistics.min_cluster_counts[: len(reported)] < MIN_CLUSTER_COUNT
        reported["reason"] = reported.reason.where(has_too_few_clusters)
        reported = reported.assign(grouping_index=len(groupings), group_index=reported.index)
        groupings.append(Grouping(statistics, reported))
    if unmatched:
        problem = f"No document of {unmatched} shares its controls ({names}) with another group's"
        if not groupings:
            raise InputError(f"{problem}, so there is nothing to compare.")
        note += f" {problem}, so they have no rows."
    return groupings, note


def _build_statistics(
    context: AnalysisContext, comparison: _Comparison
) -> ClusterStatistics | None:
    """Return None if no documents of the two sides have the same controls."""
    group, balance = comparison.group, None
    if comparison.controls:
        if len(np.unique(group[group >= 0])) < 2:
            return None
        balance = ControlBalance(list(comparison.controls), group)
        group = np.where(balance.find_overlap(context.documents.lengths), group, -1)
        if len(np.unique(group[group >= 0])) < 2:
            return None
    units = context.dependence.assign_units(group)
    compute_balance = None if balance is None else balance.compute_weights
    return ClusterStatistics(
        context.documents.counts, group, comparison.n_groups, units, compute_balance
    )


def find_contrast_column(context: AnalysisContext, contrast: Any) -> pd.Series:
    """Return the environment column of `context` that has the first label of `contrast`."""
    columns, first = _list_varying_columns(context), _get_first_label(contrast)
    # If no column has the label, `encode_contrast` raises an error that lists the first's labels.
    return next((labels for labels in columns if labels.isin([first]).any()), columns[0])


def _get_first_label(contrast: Any) -> Any:
    return contrast[0] if pd.api.types.is_list_like(contrast) and len(contrast) else contrast


def _list_varying_columns(context: AnalysisContext) -> list[pd.Series]:
    columns = [labels for _, labels in context.named_environment.items() if labels.nunique() > 1]
    if not columns:
        raise InputError(
            "wording() and style() require documents from at least two environments; "
            "no environment column of these documents has two distinct labels."
        )
    return columns


def _encode_groups(context: AnalysisContext, contrast: Any) -> list[_Comparison]:
    """Return a comparison for each column to test. A contrast tests only its labels' column."""
    if contrast is None:
        columns = _list_varying_columns(context)
        factorized = ((labels.name, *pd.factorize(labels, sort=True)) for labels in columns)
        return [
            _Comparison(name, group, len(names), names.tolist())
            for name, group, names in factorized
        ]
    first, column = _get_first_label(contrast), find_contrast_column(context, contrast)
    side = context.encode_contrast(column, contrast)
    group = np.select([side == 1, side == -1], [0, 1], default=-1)
    return [_Comparison(column.name, group, 2, [first])]


def _add_controls(
    comparisons: list[_Comparison], controls: list[pd.Series]
) -> Iterator[_Comparison]:
    """Yield comparisons of two sides each, as a group needs weights of its own against the rest."""
    for column, group, n_groups, names, _ in comparisons:
        # Environment columns can be controls for each other.
        own = tuple(each for each in controls if len(comparisons) == 1 or each.name != column)
        for control in own:
            group = np.where(control.notna(), group, -1)
        if n_groups == 2 or not own:
            yield _Comparison(column, group, n_groups, names, own)
            continue
        for index, name in enumerate(names):
            yield _Comparison(column, np.where(group < 0, -1, group != index), 2, [name], own)
