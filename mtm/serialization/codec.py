"""Conversion between a model and JSON plus named arrays."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, NoReturn, Protocol

import numpy as np

from mtm.corpus.tokenizer import Tokenizer
from mtm.errors import InputError
from mtm.serialization.registry import find_user_subclass, get_registered_name, resolve_class
from mtm.serialization.state import Stateful, check_state
from mtm.serialization.value_types import VALUE_TYPES


class ArraySource(Protocol):
    """The arrays of a file, by member name."""

    def peek_array(self, name: str) -> np.ndarray:
        """Return an array with the dtype and shape of `name`, which uses no memory."""

    def read_array(self, name: str) -> np.ndarray:
        """Return the array `name`."""


def encode_value(value: Any, arrays: dict[str, np.ndarray], path: tuple[str, ...] = ()) -> Any:
    """Return `value` as JSON. Its arrays are added to `arrays`, named by their `path` of keys."""

    def encode_items(items: Iterable[Any]) -> list[Any]:
        return [encode_value(item, arrays, (*path, str(index))) for index, item in enumerate(items)]

    if value is None or isinstance(value, str | int):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, list):
        return encode_items(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[member := ".".join([*path, "npy"])] = value
        return {"array": member}
    for name, value_type in VALUE_TYPES.items():
        if isinstance(value, value_type.type):
            return {name: encode_items(value_type.get_parts(value))}
    return _encode_object(value, arrays, path)


def _encode_object(value: Any, arrays: dict[str, np.ndarray], path: tuple[str, ...]) -> Any:
    cls = type(value)
    base = next(filter(get_registered_name, cls.__mro__), None)
    if base is None:
        raise InputError(
            f"The model cannot be saved: {'.'.join(path)} is a {cls.__name__}, and a file holds "
            "only arrays and plain values."
        )
    record: dict[str, Any] = {"class": get_registered_name(base)}
    if cls is not base:
        record["subclass"] = [cls.__module__, cls.__name__]
    if isinstance(value, Stateful):
        state = value.get_state()
    else:  # a dataclass, whose fields are its keys
        state = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if cls is base:
        try:
            check_state(cls, state)
        except ValueError as error:
            raise InputError(f"The model cannot be saved: {error}.") from None

    object_arrays: dict[str, np.ndarray] = {}
    record["state"] = {}
    try:
        for name, part in sorted(state.items()):
            if isinstance(value, Tokenizer) and callable(part):
                record["state"][name] = {"own_tokenizer": []}
            else:
                record["state"][name] = encode_value(part, object_arrays, (*path, name))
    except InputError:
        if not hasattr(cls, "create_placeholder"):
            raise
        return encode_value(cls.create_placeholder(cls.__name__), arrays, path)
    arrays |= object_arrays
    return record


@dataclass
class Decoder:
    """The inverse of `encode_value`.

    Attributes:
        tokenizer: The user's function, to use where the file marks one.
        needs_tokenizer: Whether the file has marked one so far.
    """

    arrays: ArraySource
    tokenizer: Callable[..., Any] | None
    needs_tokenizer: bool = False

    def decode_value(self, encoded: Any) -> Any:
        """Return the value that the JSON `encoded` describes."""
        match encoded:
            case list():
                return [self.decode_value(item) for item in encoded]
            case {"array": member}:
                return self.arrays.read_array(member)
            case {"own_tokenizer": _}:
                self.needs_tokenizer = True
                return _raise_missing_tokenizer if self.tokenizer is None else self.tokenizer
            case {"class": _}:
                return self._decode_object(encoded)
            case dict():
                [(name, parts)] = encoded.items()
                if not isinstance(parts, list):
                    raise ValueError(f"the parts of a {name} are not a list")
                return VALUE_TYPES[name].build(*self.decode_value(parts))
        return encoded

    def _decode_object(self, record: dict[str, Any]) -> Any:
        cls = base = resolve_class(record["class"])
        if "subclass" in record:
            module, name = record["subclass"]
            if subclass := find_user_subclass(base, module, name):
                cls = subclass
            elif hasattr(base, "create_placeholder"):
                return base.create_placeholder(name)
            else:
                raise InputError(
                    f"The model needs the class {name!r} of {module!r}. Import or define it first."
                )
        state, members = {}, {}
        for name, encoded in record["state"].items():
            match encoded:
                case {"array": member}:  # read only after its shape has been checked
                    state[name], members[name] = self.arrays.peek_array(member), member
                case _:
                    state[name] = self.decode_value(encoded)
        if cls is base:  # a user's subclass may give its attributes other shapes
            check_state(cls, state)
        state |= {name: self.arrays.read_array(member) for name, member in members.items()}
        return _build_object(cls, state)


def _build_object(cls: Any, state: dict[str, Any]) -> Any:
    if not issubclass(cls, Stateful):
        return cls(**state)
    if hasattr(cls, "get_params"):  # settings added since the file was written take their defaults
        parameters = inspect.signature(cls).parameters.values()
        defaults = {
            each.name: each.default for each in parameters if each.default is not each.empty
        }
        state = defaults | state
    value = cls.__new__(cls)
    value.set_state(state)
    return value


def _raise_missing_tokenizer(text: str) -> NoReturn:
    raise InputError(
        "This model was fitted with your own tokenizer, which a file cannot hold. "
        "Pass the same function again: mtm.load(path, tokenizer=function)."
    )
