"""Loading an experiment's data once per process, as consecutive cells often share it."""

import functools
import json
import pickle
from pathlib import Path

from mtm.corpus import Splits
from mtm.harness.targets import Settings, call_target


def load_splits(data: Settings) -> Splits:
    """Return the splits that the `data` settings describe. The last few are cached."""
    return _load_splits(json.dumps(data))


def compute_data_digest(data: Settings) -> str:
    """Return the digest of the splits that the `data` settings describe."""
    return _compute_data_digest(json.dumps(data))


@functools.lru_cache(maxsize=2)
def load_shared_splits(file: Path) -> Splits:
    """Return the splits that this sweep's command wrote to `file`, in its own workspace."""
    return pickle.loads(file.read_bytes())


def clear_data_cache() -> None:
    """Forget all data, as its files may have changed since this process last ran a sweep."""
    _load_splits.cache_clear()
    _compute_data_digest.cache_clear()


@functools.lru_cache(maxsize=4)
def _load_splits(data_json: str) -> Splits:
    return call_target(json.loads(data_json))


@functools.cache
def _compute_data_digest(data_json: str) -> str:
    return _load_splits(data_json).digest()
