"""The cache directory, and atomic writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pooch


def get_cache_directory() -> Path:
    """Return `MTM_CACHE` if it is set, or else mtm's directory in the user's cache."""
    return Path(os.environ.get("MTM_CACHE") or pooch.os_cache("mtm")).expanduser()


@contextmanager
def write_atomically(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, and on success move the file or directory created there to `target`.

    Args:
        target: The final path. An existing file or directory there is replaced.
        scratch: The directory for temporary files, on the same file system as `target`. By
            default, the parent of `target`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch or target.parent, prefix=".draft-") as directory:
        temporary_path = Path(directory, target.name)
        yield temporary_path
        if temporary_path.is_dir() and target.is_dir():
            # os.replace cannot overwrite a directory that is not empty.
            target.rename(Path(directory, f"{target.name}.old"))
        os.replace(temporary_path, target)


def write_text(file: Path, text: str) -> None:
    """Write `text` to `file` atomically, as UTF-8."""
    with write_atomically(file) as temporary_path:
        temporary_path.write_text(text, "utf-8")
