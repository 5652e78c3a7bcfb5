"""The design matrix of a regression's controls: indicators for labels, splines for quantities."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import pinvh
from scipy.special import fdtrc

from mtm.errors import InputError
from mtm.inference.documents import build_indicator_matrix
from mtm.io.type_inference import parse_covariate

MAX_LABEL_COUNT = 1000  # of a control; only one numeric control may have more indicators
# A numeric control gets indicators if it has this many documents per distinct value. Integers can
# be codes, whose order means nothing, so they need fewer.
MIN_DOCUMENTS_PER_INTEGER, MIN_DOCUMENTS_PER_VALUE = 2, 20
LACK_OF_FIT_LEVEL = 0.01  # integers that repeat less get indicators if a spline is rejected at it
MIN_REPEAT_COUNT = 30  # for that test
SPLINE_DEGREE = 3
MAX_SPLINE_INTERVAL_COUNT = 40


class _Term(NamedTuple):
    columns: sparse.csr_array
    is_indicators: bool
    description: str


class ControlDesign:
    """An intercept and the columns of each control.

    Args:
        controls: Columns of labels, numbers or dates. A missing label is one more label.
        outcome: The regression's. It only decides whether integers that seldom repeat are codes.

    Attributes:
        matrix: Rows x columns.
        column_terms: For each column, an index that the columns of one control share.
        rank: The rank of `matrix`.
        description: Each control's name, and how it entered.
    """

    def __init__(self, controls: list[pd.Series], outcome: np.ndarray) -> None:
        n_rows = len(outcome)
        terms = _encode_controls(controls, outcome)
        self.description = ", ".join(term.description for term in terms) or "nothing"
        intercept = _Term(sparse.csr_array(np.ones((n_rows, 1))), True, "")
        # The widest indicators are absorbed by subtracting means, so their number costs nothing.
        absorbed, *others = sorted(
            [intercept, intercept, *terms],
            key=lambda term: -term.is_indicators * term.columns.shape[1],
        )
        self._absorbed = absorbed.columns
        self._averaging = sparse.diags_array(1 / self._absorbed.sum(axis=0)) @ self._absorbed.T
        self._others = sparse.hstack([term.columns for term in others], format="csr")
        absorbed_gram = (self._others.T @ self._absorbed) @ (self._averaging @ self._others)
        gram = (self._others.T @ self._others - absorbed_gram).toarray()
        self._inverse_gram, rank = pinvh(gram, atol=1e-11 * n_rows, return_rank=True)
        self.rank: int = rank + self._absorbed.shape[1]
        self.matrix = sparse.hstack([self._absorbed, self._others], format="csr")
        widths = [term.columns.shape[1] for term in (absorbed, *others)]
        self.column_terms = np.repeat(np.arange(len(widths)), widths)

    def compute_residuals(self, values: np.ndarray) -> np.ndarray:
        """Return the least-squares residuals of `values`, a vector or a table, on `matrix`."""
        centered = self._subtract_means(values)
        coefficients = self._inverse_gram @ (self._others.T @ centered)
        return centered - self._subtract_means(self._others @ coefficients)

    def _subtract_means(self, values: np.ndarray) -> np.ndarray:
        return values - self._absorbed @ (self._averaging @ values)


def parse_controls(controls: list[pd.Series]) -> list[pd.Series]:
    """Parse each of `controls` as numbers, dates or labels, and refuse too many labels."""
    controls = [parse_covariate(control).rename(control.name) for control in controls]
    for control in controls:
        if not is_numeric(control) and control.nunique() > MAX_LABEL_COUNT:
            raise InputError(
                f"The control {control.name!r} has {control.nunique():,} labels, and the limit is "
                f"{MAX_LABEL_COUNT:,}."
            )
    return controls


def is_numeric(control: pd.Series) -> bool:
    """Return True if `control` holds numbers or dates, and False for labels."""
    return pd.api.types.is_numeric_dtype(control) or pd.api.types.is_datetime64_any_dtype(control)


def _encode_controls(controls: list[pd.Series], outcome: np.ndarray) -> list[_Term]:
    discrete = [control for control in controls if _is_discrete(control, outcome)]
    largest = max(discrete, key=pd.Series.nunique, default=None)
    indicated = {id(each) for each in discrete if each is largest or _is_within_limit(each)}
    return [_encode_control(control, id(control) in indicated) for control in controls]


def _is_within_limit(control: pd.Series) -> bool:
    return not is_numeric(control) or control.nunique() <= MAX_LABEL_COUNT


def _is_discrete(control: pd.Series, outcome: np.ndarray) -> bool:
    """Return True if `control` holds labels, or values that act as labels for `outcome`."""
    n_values = control.nunique()
    if not is_numeric(control) or n_values <= SPLINE_DEGREE + 1:
        return True
    if pd.api.types.is_datetime64_any_dtype(control) or (control % 1 != 0).any():
        return len(control) >= MIN_DOCUMENTS_PER_VALUE * n_values
    is_repeated = len(control) >= MIN_DOCUMENTS_PER_INTEGER * n_values
    return is_repeated or _test_spline_fit(control.to_numpy(float), outcome) < LACK_OF_FIT_LEVEL


def _test_spline_fit(values: np.ndarray, outcome: np.ndarray) -> float:
    """Return the p-value of the lack-of-fit F test of a spline of `values`, on ranks of `outcome`.

    It is small if documents with equal values are more alike than the spline explains, and NaN
    without the degrees of freedom.
    """
    basis, ranks = _build_spline_basis(values), pd.Series(outcome).rank()
    fitted = basis @ (pinvh((basis.T @ basis).toarray()) @ (ranks.to_numpy() @ basis))
    groups = ranks.groupby(values)
    means = groups.transform("mean")
    between, within = groups.ngroups - basis.shape[1], len(values) - groups.ngroups
    ratio = ((means - fitted) ** 2).sum() / max(((ranks - means) ** 2).sum(), 1e-9)
    if between < 1 or within < MIN_REPEAT_COUNT:
        return np.nan
    return float(fdtrc(between, within, ratio * within / between))


def _encode_control(control: pd.Series, as_indicators: bool) -> _Term:
    name = "a control" if control.name is None else control.name
    if as_indicators:
        codes, values = pd.factorize(control, use_na_sentinel=False)
        description = f"{name} (an indicator for each of {len(values):,} values)"
        return _Term(build_indicator_matrix(codes).T, True, description)
    basis = _build_spline_basis(pd.to_numeric(control).to_numpy(float))
    description = f"{name} (a cubic spline with {basis.shape[1] - 1} degrees of freedom)"
    return _Term(basis, False, description)


def _build_spline_basis(values: np.ndarray) -> sparse.csr_array:
    """Return cubic B-splines of n `values`, with knots that split them into n^(1/3) quantiles."""
    n_intervals = min(round(len(values) ** (1 / 3)), MAX_SPLINE_INTERVAL_COUNT)
    knots = np.unique(np.quantile(values, np.linspace(0, 1, n_intervals + 1)))
    return BSpline.design_matrix(values, np.pad(knots, SPLINE_DEGREE, "edge"), SPLINE_DEGREE)
