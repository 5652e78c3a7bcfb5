"""From a formula's terms to a design matrix, through formulaic.

formulaic encodes the terms. It sees only generated names, such as `f0`, and integer codes for
labels, so that nothing from the user's data is parsed or can collide.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from scipy import sparse

from mtm.analysis.covariates import (
    factorize_rows,
    list_values,
    parse_requested_values,
    reject_label,
)
from mtm.analysis.formula_expressions import MAX_COLUMN_COUNT, Expression, Labels
from mtm.analysis.formula_parsing import Term, list_columns
from mtm.errors import InputError

ROWS_PER_CHUNK = 2**18
GENERATED_NAME = re.compile(r"f(\d+)(?:\[(T\.)?(\d+)\])?")


class FormulaDesign:
    """The encoding of `terms`, with the levels and knots that the table `data` gives.

    Attributes:
        matrix: Rows of `data` x coefficients.
        coefficient_names: Such as `party[T.R]:bs(year, df=5)[2]`.
        term_columns: Each term's columns of `matrix`, by the term's name.
        labels: The codes of each factor that has labels, for the rows of `data`.
    """

    def __init__(self, terms: list[Term], data: pd.DataFrame) -> None:
        self._terms, self._data = terms, data.reset_index(drop=True)
        self._factors = list(dict.fromkeys(factor for term in terms for factor in term))
        values = {factor: factor.evaluate(self._data) for factor in self._factors}
        self._levels = {
            factor: _list_levels(factor, value)
            for factor, value in values.items()
            if isinstance(value, Labels)
        }
        self._check_size(values)
        encoded = self._encode_factors(values)
        self.labels = pd.DataFrame(
            {each.text: encoded[self._get_alias(each)].cat.codes for each in self._levels},
            index=self._data.index,
        )
        aliases = [":".join(map(self._get_alias, term)) or "1" for term in terms]
        spec = ModelSpec(Formula(aliases, _ordering="none"), output="sparse", na_action="ignore")
        matrix = spec.get_model_matrix(self._data[[]], context=encoded)
        self._spec, self.matrix = (
            matrix.model_spec,
            sparse.csr_array(matrix.__wrapped__, dtype=float),
        )
        self.coefficient_names = [
            GENERATED_NAME.sub(self._restore_name, name) for name in self._spec.column_names
        ]
        self.term_columns = {
            ":".join(factor.text for factor in term) or "Intercept": columns
            for term, columns in zip(terms, self._spec.term_slices.values(), strict=True)
        }

    def average_rows(self, points: pd.DataFrame) -> np.ndarray:
        """Return the mean row of the design matrix, if all documents had each row of `points`."""
        means = np.tile(self.matrix.mean(axis=0), (len(points), 1))
        for term, (spec_term, columns) in zip(
            self._terms, self._spec.term_slices.items(), strict=True
        ):
            names = list_columns([term])
            if fixed := [name for name in names if name in points]:
                index, distinct = factorize_rows(points[fixed])
                others = self._data[[name for name in names if name not in points]]
                blocks = self._average_term(term, self._spec.subset([spec_term]), distinct, others)
                means[:, columns] = np.concatenate(list(blocks))[index]
        return means

    def _average_term(
        self, term: Term, spec: ModelSpec, points: pd.DataFrame, others: pd.DataFrame
    ) -> Iterator[np.ndarray]:
        """Yield blocks of points x columns of `term`: the means over the rows of `others`."""
        index, distinct = factorize_rows(others)
        frequencies = np.bincount(index) / len(index)
        step = max(ROWS_PER_CHUNK // len(distinct), 1)
        for start in range(0, len(points), step):
            block = points[start : start + step]
            table = block.merge(distinct, how="cross")
            encoded = self._encode_factors({factor: factor.evaluate(table) for factor in term})
            matrix = spec.get_model_matrix(table[[]], context=encoded).__wrapped__
            averaging = sparse.kron(sparse.eye_array(len(block)), [frequencies], "csr")
            yield (averaging @ matrix).toarray()

    def _get_alias(self, factor: Expression) -> str:
        return f"f{self._factors.index(factor)}"

    def _encode_factors(self, values: dict[Expression, Any]) -> dict[str, Any]:
        """Return each factor's values as formulaic takes them, by its generated name."""
        encoded: dict[str, Any] = {}
        for factor, value in values.items():
            if isinstance(value, Labels):
                levels = self._levels[factor]
                codes = levels.get_indexer(value.values)
                if (codes < 0).any():
                    reject_label(factor.text, value.values[codes < 0].tolist()[0], levels.tolist())
                value = pd.Series(pd.Categorical.from_codes(codes, range(len(levels))))
            elif isinstance(value, pd.DataFrame):
                value = {index: column.to_numpy() for index, column in value.items()}
            encoded[self._get_alias(factor)] = value
        return encoded

    def _restore_name(self, match: re.Match[str]) -> str:
        factor, prefix, index = self._factors[int(match[1])], match[2] or "", match[3]
        if index is None:
            return factor.text
        label = self._levels[factor][int(index)] if factor in self._levels else index
        return f"{factor.text}[{prefix}{label}]"

    def _check_size(self, values: dict[Expression, Any]) -> None:
        """Refuse a design that is too wide, before it is built."""
        widths = {factor: len(levels) for factor, levels in self._levels.items()}
        widths |= {
            each: value.shape[1]
            for each, value in values.items()
            if isinstance(value, pd.DataFrame)
        }
        sizes = {term: math.prod(widths.get(factor, 1) for factor in term) for term in self._terms}
        if sum(sizes.values()) > MAX_COLUMN_COUNT:
            term = max(sizes, key=sizes.__getitem__)
            raise InputError(
                f"The formula has up to {sum(sizes.values()):,} coefficients, and the limit is "
                f"{MAX_COLUMN_COUNT:,}. The term {':'.join(each.text for each in term)!r} has "
                f"{sizes[term]:,}."
            )


def _list_levels(factor: Expression, labels: Labels) -> pd.Index:
    """Return the labels that occur: the reference, then the others in their column's order."""
    levels = pd.Series(pd.factorize(labels.values, sort=True)[1], name=factor.text)
    if len(levels) < 2:
        raise InputError(
            f"{factor.text!r} in the formula needs at least 2 labels; the documents of the "
            f"regression have only {list_values(levels.tolist())}."
        )
    if labels.reference is not None:
        reference = parse_requested_values(pd.Series([labels.reference]), levels.astype(object))
        levels = pd.concat([levels[levels == reference[0]], levels[levels != reference[0]]])
    return pd.Index(levels.tolist())
