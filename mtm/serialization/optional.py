"""Saving a model that may not support it, such as a user's own."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from mtm.errors import InputError


@runtime_checkable
class SupportsSaving(Protocol):
    def save(self, path: Path) -> None: ...


def save_if_supported(model: Any, path: Path) -> None:
    """Write `model` to `path`, unless it has no `save` or holds a value that cannot be saved."""
    if not isinstance(model, SupportsSaving):
        return
    try:
        model.save(path)
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise
