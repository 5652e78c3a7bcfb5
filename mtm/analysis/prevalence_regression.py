"""The regression of topic shares on covariates: `mtm.estimate_prevalence` and its result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.context import AnalysisContext
from mtm.analysis.contrasts import record_groups
from mtm.analysis.covariates import (
    factorize_rows,
    find_name,
    holds_labels,
    parse_requested_values,
    read_covariates,
)
from mtm.analysis.formula_design import FormulaDesign
from mtm.analysis.formula_parsing import list_columns, parse_formula
from mtm.analysis.intervals import compute_q_values, describe_too_few_clusters
from mtm.analysis.joint_tests import compute_joint_test
from mtm.analysis.linear_designs import LeastSquares, Partition
from mtm.analysis.prevalence import join_row_keys
from mtm.analysis.share_model import Estimates, ShareModel
from mtm.errors import InputError

UNDETERMINED_REASON = "not determined: terms are collinear, or no document has this combination"
FALSE_DISCOVERY_RATE = 0.05  # of the topics that `repr` lists


@dataclass(frozen=True, eq=False)
class PrevalenceRegression:
    """A linear regression of each topic's share on a formula. It holds no text and no model.

    Every table has a `reason` where it has no estimate or no 95% interval from `low` to `high`.

    Attributes:
        formula: As it was given.
        coefficients: topic, term, `estimate` on the scale of shares, se, low, high, p, and `q`: the
            false discovery rate over all topics and all coefficients of the same formula term.
        joint_tests: topic, term, df, p, q: whether any of a term's coefficients differs from 0.
        data: The formula's columns, for the documents of the regression.
        note: The unit of evidence, and the number of documents that were left out.
    """

    formula: str
    data: pd.DataFrame
    note: str
    _design: FormulaDesign
    _model: ShareModel[LeastSquares]
    _topics: list[int]
    _unit_name: str
    coefficients: pd.DataFrame = field(init=False)
    joint_tests: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "coefficients", self._tabulate_coefficients())
        object.__setattr__(self, "joint_tests", self._tabulate_joint_tests())

    def predict(self, /, **values: Any) -> pd.DataFrame:
        """Predict each topic's share for every combination of `values`.

        The formula's other columns are averaged over the documents. Shares are from 0 to 1, and
        add up to 1: a prediction outside that set is replaced by the nearest point in it.

        Args:
            values: One value or several, for each of any of the formula's columns.

        Returns:
            topic, the columns of `values`, share, low, high and reason.
        """
        keys, points = self._build_grid(values)
        estimates = self._estimate(self._design.average_rows(points))
        table = estimates._replace(
            estimate=project_onto_simplex(estimates.estimate)
        ).tabulate_shares()
        table = self._add_reasons(table, table.share.notna()).drop(columns="se")
        table = self._join_keys(table, keys)
        groups = next((name for name in points if holds_labels(self.data[name])), None)
        return table if groups is None else record_groups(table, self.data[groups])

    def compare_groups(
        self, column: str, first: Any, second: Any, /, **values: Any
    ) -> pd.DataFrame:
        """Estimate each topic's share where `column` is `first`, less that where it is `second`.

        Args:
            column: One of the formula's columns: labels, numbers or dates.
            first, second: Two of its values.
            values: The values of other columns at which to compare, as in `predict`.

        Returns:
            topic, the columns of `values`, difference, low, high, p, q (over the table), reason.
        """
        name = self._find_column(column)
        compared = parse_requested_values(pd.Series([first, second]), self.data[name])
        keys, points = self._build_grid(values)
        if name in points:
            raise InputError(f"{column!r} is compared, so it cannot be given other values too.")
        if compared[0] == compared[1]:
            raise InputError(
                f"Expected two different values of {column!r}; got {first!r} and {second!r}."
            )
        rows = self._design.average_rows(compared.to_frame(name).merge(points, how="cross"))
        table = self._estimate(rows[: len(points)] - rows[len(points) :]).tabulate_differences()
        table = self._add_reasons(table, table.difference.notna()).drop(columns="se")
        labels = self.data[name] if holds_labels(self.data[name]) else compared
        return record_groups(self._join_keys(_insert_q_values(table), keys), labels, compared)

    def __repr__(self) -> str:
        size = f"{len(self._topics)} topics, {len(self.data):,} documents"
        lines = [f"PrevalenceRegression({self.formula!r}): {size}", self.note]
        for term, tests in self.joint_tests.groupby("term", sort=False):
            topics = ", ".join(map(str, tests.topic[tests.q <= FALSE_DISCOVERY_RATE])) or "none"
            reason = tests.reason.iloc[0]
            result = (
                f"topics with q <= {FALSE_DISCOVERY_RATE}: {topics}" if pd.isna(reason) else reason
            )
            lines.append(f"  {term} (df {tests.df.iloc[0]}): {result}")
        return "\n".join(
            [*lines, "See .coefficients, .joint_tests, .predict() and .compare_groups()."]
        )

    def _estimate(self, combinations: np.ndarray) -> Estimates:
        return self._model.estimate_combinations(sparse.csr_array(combinations))

    def _tabulate_coefficients(self) -> pd.DataFrame:
        names = self._design.coefficient_names
        table = self._estimate(np.eye(len(names))).tabulate_coefficients()
        table = self._add_reasons(table, table.estimate.notna())
        by_term = [
            _insert_q_values(table[table.row.between(columns.start, columns.stop - 1)])
            for columns in self._design.term_columns.values()
        ]
        return self._join_keys(pd.concat(by_term), pd.DataFrame({"term": names}))

    def _tabulate_joint_tests(self) -> pd.DataFrame:
        by_term = []
        for row, columns in enumerate(self._design.term_columns.values()):
            tests = compute_joint_test(self._model, columns).assign(row=row)
            by_term.append(_insert_q_values(self._add_reasons(tests, tests.pop("is_estimable"))))
        terms = pd.DataFrame({"term": list(self._design.term_columns)})
        table = self._join_keys(pd.concat(by_term, ignore_index=True), terms)
        return table[table.term != "Intercept"].reset_index(drop=True)

    def _find_column(self, name: str) -> str:
        return find_name(name, list(self.data.columns), owner=f"The formula {self.formula!r}")

    def _build_grid(self, values: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return all combinations of `values`: as given, and with the types of `data`."""
        keys = points = pd.DataFrame(index=[0])
        for key, given in values.items():
            name = self._find_column(key)
            if name in points:
                raise InputError(f"The column {name!r} is given twice; got {list(values)}.")
            requested = pd.Series(list(given) if pd.api.types.is_list_like(given) else [given])
            parsed = parse_requested_values(requested, self.data[name])
            keys = keys.merge(requested.to_frame(key), how="cross")
            points = points.merge(parsed.to_frame(name), how="cross")
        return keys, points

    def _add_reasons(self, table: pd.DataFrame, is_estimable: pd.Series) -> pd.DataFrame:
        """Return the rows of `table` for the reported topics, with the column `reason`."""
        reason = pd.Series(describe_too_few_clusters(self._unit_name), table.index)
        has_interval = table["se" if "se" in table else "p"].notna()
        reason = reason.where(is_estimable, UNDETERMINED_REASON).mask(has_interval)
        return table.assign(reason=reason)[table.topic.isin(self._topics)]

    def _join_keys(self, table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
        table = join_row_keys(table, keys)
        table.attrs["note"] = self.note
        return table


def regress_prevalence(
    context: AnalysisContext, formula: str, data: Any = None
) -> PrevalenceRegression:
    """Return the result of `mtm.estimate_prevalence` for `context`, `formula` and `data`."""
    terms = parse_formula(formula)
    covariates = read_covariates(context, list_columns(terms), data)
    design = FormulaDesign(terms, covariates)

    rows, n_readable = covariates.index.to_numpy(), len(context.doc_topic)
    labels = design.labels.set_axis(rows).reindex(range(n_readable))
    dependence = context.dependence.condition_on(labels)
    cell = np.full(n_readable, -1)
    cell[rows] = factorize_rows(design.labels)[0]
    partition = Partition.from_cells(cell, dependence)
    least_squares = LeastSquares(partition, design.matrix[np.searchsorted(rows, partition.rows)])

    note = dependence.describe_units()
    if n_excluded := len(context.has_words) - len(rows):
        note += f" Documents excluded for missing words or covariates: {n_excluded:,}."
    return PrevalenceRegression(
        formula,
        covariates.set_axis(np.flatnonzero(context.has_words)[rows]),
        note,
        design,
        ShareModel.from_context(context, least_squares),
        context.visible_topics,
        dependence.unit_name,
    )


def project_onto_simplex(points: np.ndarray) -> np.ndarray:
    """Return the nearest rows to those of `points` that are not negative and add up to 1.

    True shares are in that convex set, so the result is never further from them than `points` is.
    """
    excess = np.cumsum(-np.sort(-points, axis=1), axis=1) - 1
    threshold = (excess / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return (points - threshold).clip(0)


def _insert_q_values(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with `q` after `p`, over the rows that have a test."""
    table = table.copy()
    table.insert(table.columns.get_loc("p") + 1, "q", compute_q_values(table.p.dropna()))
    return table
