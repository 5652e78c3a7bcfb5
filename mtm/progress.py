"""Progress bars and log suppression during a fit."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm


def create_progress_bar(
    name: str, total: int | None, unit: str, items: Iterable[Any] | None = None
) -> tqdm:
    """Create a bar that appears after one second, and only in a terminal or notebook.

    Args:
        name: The bar's label.
        total: The number of steps, or None if it is unknown.
        unit: The name of one step, such as "epoch".
        items: If given, iterating over the bar yields these and advances it.
    """
    return tqdm(items, name, total, leave=False, unit=unit, delay=1, disable=None)


@contextmanager
def suppress_logging(level: int) -> Iterator[None]:
    """Suppress all log messages of severity `level` or lower."""
    previous_level = logging.root.manager.disable
    logging.disable(max(level, previous_level))
    try:
        yield
    finally:
        logging.disable(previous_level)
