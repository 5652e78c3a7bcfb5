"""Exceptions for invalid input, and checks of numeric parameters."""

from math import inf
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Invalid data, an invalid setting or a missing file. The message names the cause."""


class MissingDependencyError(InputError):
    """A model requires a library that is not installed. A sweep skips the model."""


def check_integer(name: str, value: Any, minimum: int = 1, maximum: float = inf) -> None:
    """Raise `InputError` for the parameter `name`, unless `minimum <= value <= maximum`."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_integer and minimum <= value <= maximum):
        limits = f"of at least {minimum}" if maximum == inf else f"from {minimum} to {maximum:,}"
        raise InputError(f"{name} must be an integer {limits}; got {value!r}.")


def check_positive(name: str, value: Any) -> None:
    """Raise `InputError` for the parameter `name`, unless `value` is positive and finite."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 < value < inf):
        raise InputError(f"{name} must be a positive number; got {value!r}.")
