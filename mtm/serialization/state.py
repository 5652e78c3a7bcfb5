"""How a class declares the state that a file holds, and the shapes that its parts must agree on."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True)
class Key:
    """One entry of a class's saved state.

    Attributes:
        dimensions: Names, each of which has one size throughout an object, or fixed sizes.
        get_shape: Returns a value's size along `dimensions`, or None if it has none.
    """

    dimensions: tuple[str | int, ...] = ()
    get_shape: Callable[[Any], tuple[int, ...] | None] = lambda value: None
    is_required: bool = True

    def make_optional(self) -> Key:
        """Return this key for an attribute that an object may lack."""
        return replace(self, is_required=False)


type Schema = Mapping[str, Key]
VALUE = Key()


def declare_array(*dimensions: str | int, kinds: str = "f") -> Key:
    """Declare an array with these `dimensions`, and a dtype of one of NumPy's `kinds`."""

    def get_shape(value: Any) -> tuple[int, ...]:
        if not (isinstance(value, np.ndarray) and value.dtype.kind in kinds):
            raise TypeError(f"is not an array of dtype kind {kinds!r}")
        return value.shape

    return Key(dimensions, get_shape)


def declare_size(dimension: str) -> Key:
    """Declare an integer that is the size of `dimension`."""
    return Key((dimension,), lambda size: (size,))


def declare_collection(dimension: str) -> Key:
    """Declare a collection with one item per index of `dimension`, or None."""
    return Key((dimension,), lambda items: None if items is None else (len(items),))


class Stateful:
    """An object that a file can hold. Each class lists only the keys that it adds to its bases'.

    Renaming a key, or changing its meaning, requires a migration.
    """

    state_schema: ClassVar[Schema] = {}

    def get_state(self) -> dict[str, Any]:
        """Return the declared attributes, and any that the user added.

        A built-in class's undeclared private attributes are not saved.
        """
        declared = get_state_keys(type(self))
        is_built_in = type(self).__module__.startswith("mtm.")
        return {
            name: value
            for name, value in vars(self).items()
            if name in declared or not (is_built_in and name.startswith("_"))
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Initialise an empty object from `state`, a result of `get_state`."""
        vars(self).update(state)


def get_schema(cls: type) -> Schema:
    """Return the keys that `cls` and its bases declare."""
    schemas = (vars(base).get("state_schema", {}) for base in reversed(cls.__mro__))
    return {name: key for schema in schemas for name, key in schema.items()}


def get_state_keys(cls: type) -> set[str]:
    """Return the declared keys of `cls`, and its constructor's parameters."""
    return {*get_schema(cls), *inspect.signature(cls).parameters}


def check_state(cls: type, state: Mapping[str, Any]) -> None:
    """Raise `ValueError` if `state` lacks a key of `cls`, or its shapes are inconsistent."""
    sizes: dict[str | int, int] = {}
    for name, key in get_schema(cls).items():
        if name in state:
            try:
                shape = key.get_shape(state[name])
            except TypeError as error:
                raise ValueError(f"{name} of {cls.__name__} {error}") from None
            if shape is not None:
                _check_shape(name, shape, key.dimensions, sizes)
        elif key.is_required:
            raise ValueError(f"{cls.__name__} lacks {name}")


def _check_shape(
    name: str, shape: tuple[int, ...], dimensions: tuple[str | int, ...], sizes: dict[Any, int]
) -> None:
    """The first value that has a dimension defines its entry in `sizes`."""
    for dimension, size in zip(dimensions, shape, strict=False):
        sizes.setdefault(dimension, dimension if isinstance(dimension, int) else size)
    expected = tuple(sizes.get(dimension, dimension) for dimension in dimensions)
    if shape != expected:
        axes = " x ".join(map(str, dimensions))
        raise ValueError(f"{name} has shape {shape}; expected {expected} ({axes})")
