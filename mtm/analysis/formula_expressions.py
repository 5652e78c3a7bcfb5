"""The factors of a formula, such as `bs(log(age), df=4)`: their validation and evaluation.

formulaic would pass a factor to `eval`. A formula can come from a command line or a config file, so
its syntax tree is interpreted here, with only columns, constants, operators and `FUNCTIONS`.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import transforms

from mtm.analysis.covariates import (
    convert_to_numbers,
    holds_labels,
    list_values,
    parse_requested_values,
)
from mtm.errors import InputError, check_integer

MAX_COLUMN_COUNT = 1000  # of a design matrix
DEFAULT_SPLINE_DF = 10  # of `s`, as in stm
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
LOGICAL_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
}
STRING_OR_QUOTED_NAME = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")


class Labels(NamedTuple):
    """The value of `C(...)`: `values` to treat as labels, and the baseline among them."""

    values: pd.Series
    reference: Any = None


def _build_spline(
    transform: Callable[..., Any],
    state: dict[str, Any],
    x: pd.Series,
    df: int | None = None,
    knots: list[Any] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return a basis of `x`, whose first values set the knots and the range."""
    numbers = convert_to_numbers(x)
    lowest, highest, description = state.setdefault(
        "range", (numbers.min(), numbers.max(), f"{x.min()} to {x.max()}")
    )
    if (is_outside := ~numbers.between(lowest, highest)).any():
        raise InputError(
            f"{x[is_outside].iloc[0]} is outside the documents' range, {description}, and a "
            "spline cannot be extrapolated"
        )
    if knots is not None:
        knots = sorted(map(convert_to_numbers, knots))
        if not all(lowest < knot < highest for knot in knots):
            raise InputError(f"knots must be inside the documents' range, {description}")
    for name, value in {"df": df, "degree": options.get("degree")}.items():
        if value is not None:
            check_integer(name, value, maximum=MAX_COLUMN_COUNT)
    basis = transform(numbers.to_numpy(), df=df, knots=knots, _state=state, **options)
    basis = pd.DataFrame(dict(basis))
    if basis.shape[1] >= (n_values := state.setdefault("n_values", x.nunique())):
        raise InputError(
            f"{basis.shape[1]} columns need more than the {n_values} distinct values that it has"
        )
    return basis


def _build_b_spline(
    state: dict[str, Any], x: pd.Series, df: int | None = None, knots: Any = None, degree: int = 3
) -> pd.DataFrame:
    return _build_spline(transforms.basis_spline, state, x, df, knots, degree=degree)


def _build_default_spline(
    state: dict[str, Any], x: pd.Series, df: int | None = None
) -> pd.DataFrame:
    df = state.setdefault("df", min(DEFAULT_SPLINE_DF, x.nunique() - 1) if df is None else df)
    return _build_b_spline(state, x, df, degree=min(df, 3))


def _build_natural_spline(
    state: dict[str, Any], x: pd.Series, df: int | None = None, knots: Any = None
) -> pd.DataFrame:
    # Without the constraint, the basis would be collinear with the intercept.
    return _build_spline(transforms.natural_cubic_spline, state, x, df, knots, constraints="center")


def _build_polynomial(state: dict[str, Any], x: pd.Series, degree: int = 1) -> pd.DataFrame:
    check_integer(
        "degree", degree, maximum=state.setdefault("max_degree", min(x.nunique() - 1, 20))
    )
    basis = transforms.poly(convert_to_numbers(x).to_numpy(), degree, _state=state)
    return pd.DataFrame(np.asarray(basis), columns=range(1, degree + 1))


def _standardize(state: dict[str, Any], x: pd.Series, *, scale: bool) -> pd.Series:
    return pd.Series(transforms.scale(convert_to_numbers(x).to_numpy(), scale=scale, _state=state))


def _apply_elementwise(function: np.ufunc, state: dict[str, Any], x: Any) -> Any:
    return function(convert_to_numbers(x))


# Each takes a state that its first call fills, so that later values get the same transform.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "bs": _build_b_spline,
    "cr": _build_natural_spline,
    "s": _build_default_spline,
    "poly": _build_polynomial,
    "center": partial(_standardize, scale=False),
    "scale": partial(_standardize, scale=True),
    "C": lambda state, x, reference=None: Labels(x, reference),
    "Treatment": lambda state, reference: reference,
    "contr.treatment": lambda state, base: base,
    "I": lambda state, x: x,
    **{
        name: partial(_apply_elementwise, getattr(np, name))
        for name in ("abs", "exp", "floor", "log", "log1p", "log2", "log10", "sqrt")
    },
}


class Expression:
    """One factor of a formula.

    Args:
        text: A column's name if `is_name`, or else an expression with names in `backticks`.

    Attributes:
        text: The same, with standard spacing.
        columns: The names of the columns that it uses.
    """

    def __init__(self, text: str, is_name: bool) -> None:
        self.text = text
        self.columns: list[str] = []
        self._states: dict[ast.expr, dict[str, Any]] = {}
        self._quoted_names: dict[str, str] = {}
        if is_name:
            self._tree: ast.expr = ast.Name(text)
        else:
            source = STRING_OR_QUOTED_NAME.sub(self._replace_quoted_name, text)
            self._tree = ast.parse(source.strip(), mode="eval").body
            self.text = re.sub(r"\w+", self._restore_quoted_name, ast.unparse(self._tree))
        self._validate(self._tree)
        if not self.columns:
            raise InputError(f"{self.text!r} in the formula uses no column.")

    def evaluate(self, table: pd.DataFrame) -> Labels | pd.Series | pd.DataFrame:
        """Return labels, finite numbers or a basis for `table`, whose index is 0, 1, ..."""
        try:
            with np.errstate(all="ignore"):
                value = self._evaluate_node(self._tree, table)
            if isinstance(value, pd.Series) and holds_labels(value):
                value = Labels(value)
            if not isinstance(
                value.values if isinstance(value, Labels) else value, pd.Series | pd.DataFrame
            ):
                raise InputError("it does not give a value for each document")
            if isinstance(value, Labels):
                return value
            if isinstance(value, pd.Series):
                value = convert_to_numbers(value)
            return self._check_finite(value, table)
        except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
            cause = re.sub(r"^\S+\(\) ", "the function ", str(error)).rstrip(".")
            raise InputError(f"Cannot evaluate {self.text!r} in the formula: {cause}.") from error

    def _replace_quoted_name(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        identifier = f"_quoted_name_{len(self._quoted_names)}"
        self._quoted_names[identifier] = match[2]
        return f" {identifier} "

    def _restore_quoted_name(self, match: re.Match[str]) -> str:
        return f"`{self._quoted_names[match[0]]}`" if match[0] in self._quoted_names else match[0]

    def _get_name(self, node: ast.expr) -> str | None:
        """Return the name that `node` spells, which may have dots as in R, or None."""
        match node:
            case ast.Name(identifier):
                return self._quoted_names.get(identifier, identifier)
            case ast.Attribute(value, attribute) if prefix := self._get_name(value):
                return f"{prefix}.{attribute}"
        return None

    def _get_function(self, call: ast.Call) -> Callable[..., Any]:
        name = self._get_name(call.func) or ast.unparse(call.func)
        if (function := FUNCTIONS.get(name.removeprefix("np."))) is None:
            raise InputError(
                f"The formula calls {name!r}, which is not one of its functions: "
                f"{list_values(FUNCTIONS)}."
            )
        return function

    def _validate(self, node: ast.expr) -> None:
        """Collect the columns of `node`, and reject any syntax that `_evaluate_node` lacks."""
        children: list[ast.expr] = []
        match node:
            case ast.Name() | ast.Attribute() if (name := self._get_name(node)) is not None:
                if name not in self.columns:
                    self.columns.append(name)
            case ast.Constant(int() | float() | str()):
                pass
            case ast.List(items) | ast.Tuple(items):
                children = items
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                children = [operand]
            case ast.BinOp(left, op, right) if type(op) in OPERATORS | LOGICAL_OPERATORS:
                children = [left, right]
            case ast.Compare(left, [op], [right]) if type(op) in COMPARISONS:
                children = [left, right]
            case ast.Call(_, arguments, keywords) if all(each.arg for each in keywords):
                self._get_function(node)
                children = [*arguments, *(each.value for each in keywords)]
            case _:
                raise InputError(
                    f"The formula may have only columns, constants, + - * / // % **, single "
                    f"comparisons, & | and functions; got {self.text!r}."
                )
        for child in children:
            self._validate(child)

    def _evaluate_node(self, node: ast.expr, table: pd.DataFrame) -> Any:
        evaluate = partial(self._evaluate_node, table=table)
        match node:
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return list(map(evaluate, items))
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](convert_to_numbers(evaluate(operand)))
            case ast.BinOp(left, op, right):
                function = (OPERATORS | LOGICAL_OPERATORS)[type(op)]
                return function(*(convert_to_numbers(evaluate(each)) for each in (left, right)))
            case ast.Compare(left, [op], [right]):
                return self._compare(node, COMPARISONS[type(op)], evaluate(left), evaluate(right))
            case ast.Call(_, arguments, keywords):
                options = {str(each.arg): evaluate(each.value) for each in keywords}
                state = self._states.setdefault(node, {})
                return self._get_function(node)(state, *map(evaluate, arguments), **options)
        return table[self._get_name(node)]

    def _compare(
        self, node: ast.expr, comparison: Callable[..., Any], left: Any, right: Any
    ) -> Any:
        """Compare labels as they are, and anything else as numbers."""
        if not (isinstance(left, pd.Series) and holds_labels(left)):
            return comparison(convert_to_numbers(left), convert_to_numbers(right))
        if not isinstance(right, pd.Series):
            state = self._states.setdefault(node, {})
            if "label" not in state:
                state["label"] = parse_requested_values(pd.Series([right]), left).iloc[0]
            right = state["label"]
        return comparison(left, right)

    def _check_finite[T: (pd.Series, pd.DataFrame)](self, value: T, table: pd.DataFrame) -> T:
        is_finite = np.isfinite(value.to_numpy(float).reshape(len(table), -1)).all(axis=1)
        if not is_finite.all():
            example = table.loc[~is_finite, self.columns].iloc[0]
            where = ", ".join(f"{name}={each}" for name, each in example.items())
            raise InputError(f"it is not a finite number for {where}")
        return value
