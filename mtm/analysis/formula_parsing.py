"""From the text of a formula to its terms.

formulaic applies the operators, such as `*` and `:`. It evaluates some calls while it parses, so it
gets a generated name in place of each factor.
"""

import re
from itertools import pairwise
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Token

from mtm.analysis.formula_expressions import Expression
from mtm.errors import InputError

MAX_FORMULA_LENGTH = 2000

type Term = tuple[Expression, ...]  # a product of factors; the intercept has none


def parse_formula(formula: Any) -> list[Term]:
    """Return the terms of `formula`, which may start with `~`. Nothing is evaluated."""
    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= MAX_FORMULA_LENGTH:
        raise InputError(
            f"formula must be text of 1 to {MAX_FORMULA_LENGTH:,} characters, such as "
            f"'party * bs(year, df=5)'; got {formula!r}."
        )
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    factors: dict[str, Expression] = {}
    try:
        tokens = [Token(), *tokenize(formula.strip().removeprefix("~"))]
        source = " ".join(_rewrite_token(*pair, factors) for pair in pairwise(tokens))
        terms = [
            tuple(factors[each.expr] for each in term.factors if each.expr in factors)
            for term in Formula(source, _parser=parser)
        ]
    except (FormulaicError, SyntaxError, RecursionError, KeyError, IndexError) as error:
        cause = str(error.args[0]).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot parse the formula {formula!r}: {cause}.") from error
    if not terms:
        raise InputError(f"The formula {formula!r} has no terms.")
    return terms


def list_columns(terms: list[Term]) -> list[str]:
    """Return the names of the columns that `terms` use, in order."""
    names = (name for term in terms for factor in term for name in factor.columns)
    return list(dict.fromkeys(names))


def _rewrite_token(previous: Token, token: Token, factors: dict[str, Expression]) -> str:
    """Return the text of `token` for formulaic. A factor is added to `factors` under that text."""
    text, factor_kinds = token.token, (Token.Kind.NAME, Token.Kind.PYTHON)
    is_after_factor, is_power = previous.kind in factor_kinds, previous.token in ("**", "^")
    if token.kind in factor_kinds:
        if is_after_factor:
            raise SyntaxError(
                f"expected an operator between {previous.token!r} and {text!r}. A column's name "
                "with spaces needs `backticks`"
            )
        factor = Expression(text, is_name=token.kind is Token.Kind.NAME)
        aliases = {each.text: name for name, each in factors.items()}
        alias = aliases.get(factor.text, f"f{len(factors)}")
        factors.setdefault(alias, factor)
        return alias
    if token.kind is Token.Kind.VALUE and not re.fullmatch(r"\d" if is_power else "[01]", text):
        raise SyntaxError(f"expected a column or a function; got {text}")
    if "~" in text:
        raise SyntaxError("it can have no left-hand side, as all topics are outcomes")
    # As a formula's operator, x**2 is the interaction of x with itself, which is x.
    if is_after_factor and text in ("**", "^"):
        raise SyntaxError(f"a power needs I(), as in I({previous.token}**2)")
    if token.kind is not Token.Kind.VALUE and not re.fullmatch(r"[-+*/:^()]+", text):
        raise SyntaxError(f"{text!r} is not one of its operators, which are + - * / : and **")
    return text
