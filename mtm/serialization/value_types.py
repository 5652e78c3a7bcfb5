"""The Python, NumPy and pandas types that a file can hold, besides JSON's own and arrays."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd


class ValueType(NamedTuple):
    """A type that JSON lacks, with the functions from a value to a list of parts and back."""

    type: type
    get_parts: Callable[[Any], Any]
    build: Callable[..., Any]


def _get_time_zone(timestamp: dt.datetime) -> str | dt.timedelta | None:
    return getattr(timestamp.tzinfo, "key", None) or timestamp.utcoffset()


def _build_timestamp(utc: np.datetime64, zone: str | dt.timedelta | None) -> pd.Timestamp:
    if zone is None:
        return pd.Timestamp(utc)
    local = ZoneInfo(zone) if isinstance(zone, str) else dt.timezone(zone)
    return pd.Timestamp(utc).tz_localize("UTC").tz_convert(local)


def _build_random_state(state: dict[str, Any]) -> np.random.RandomState:
    generators = {each.__name__: each for each in np.random.BitGenerator.__subclasses__()}
    random_state = np.random.RandomState(generators[state["bit_generator"]]())
    random_state.set_state(state)
    return random_state


def _build_object_array(shape: list[int], *items: Any) -> np.ndarray:
    return np.fromiter(items, dtype=object).reshape(shape)


def _declare_text_type(cls: Any, parse: Callable[[str], Any]) -> ValueType:
    return ValueType(cls, lambda value: [str(value)], parse)


# Files hold the keys. The first matching entry is used, so a subclass precedes its base.
VALUE_TYPES = {
    "scalar": ValueType(np.generic, lambda x: [np.asarray(x)], lambda array: array[()]),
    "objects": ValueType(np.ndarray, lambda x: [list(x.shape), *x.flat], _build_object_array),
    "tuple": ValueType(tuple, list, lambda *items: items),
    "dict": ValueType(dict, lambda x: map(list, x.items()), lambda *pairs: dict(pairs)),
    "set": ValueType(set, lambda x: sorted(x, key=repr), lambda *items: set(items)),
    "frozenset": ValueType(
        frozenset, lambda x: sorted(x, key=repr), lambda *items: frozenset(items)
    ),
    "float": _declare_text_type(float, float),
    "decimal": _declare_text_type(Decimal, Decimal),
    "bytes": ValueType(bytes, lambda x: [x.hex()], bytes.fromhex),
    "timestamp": ValueType(pd.Timestamp, lambda x: [x.asm8, _get_time_zone(x)], _build_timestamp),
    "datetime": _declare_text_type(dt.datetime, dt.datetime.fromisoformat),
    "date": _declare_text_type(dt.date, dt.date.fromisoformat),
    "time": _declare_text_type(dt.time, dt.time.fromisoformat),
    "duration": ValueType(pd.Timedelta, lambda x: [x.asm8], pd.Timedelta),
    "timedelta": ValueType(
        dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta
    ),
    "period": ValueType(
        pd.Period,
        lambda x: [x.ordinal, x.freqstr],
        lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    ),
    "interval": ValueType(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "random_state": ValueType(
        np.random.RandomState, lambda x: [x.get_state(legacy=False)], _build_random_state
    ),
}
