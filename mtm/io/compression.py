"""Decompression, within a limit on expansion."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self
from zipfile import ZipFile

from mtm.errors import InputError

# A source may expand to the larger of these. Real tables of texts expand 3 to 20 times.
MAX_EXPANSION_RATIO = 100
MIN_EXPANSION_LIMIT_BYTES = 200_000_000

# By suffix: the first bytes of a file in that format, and the function that opens it.
CODECS: dict[str, tuple[bytes, Callable[[Path], Any]]] = {
    ".gz": (b"\x1f\x8b", gzip.open),
    ".bz2": (b"BZh", bz2.open),
    ".xz": (b"\xfd7zXZ", lzma.open),
    ".zst": (b"\x28\xb5\x2f\xfd", zstd.open),
}
_CHUNK_BYTES = 2**20


@dataclass
class ExpansionBudget:
    """The bytes that one source may decompress, over all its files and levels of nesting."""

    limit_bytes: int
    used_bytes: int = 0

    @classmethod
    def from_source_size(cls, source_bytes: int) -> Self:
        """Return the budget of a source that takes `source_bytes` on disk."""
        return cls(max(MAX_EXPANSION_RATIO * source_bytes, MIN_EXPANSION_LIMIT_BYTES))

    def consume(self, byte_count: int) -> None:
        """Count `byte_count` more bytes, and raise `InputError` if that exceeds the limit."""
        self.used_bytes += byte_count
        if self.used_bytes > self.limit_bytes:
            raise InputError(
                f"The content expands to more than {self.limit_bytes / 1e6:,.0f} MB. The limit is "
                f"{MAX_EXPANSION_RATIO} times the size on disk, or "
                f"{MIN_EXPANSION_LIMIT_BYTES / 1e6:.0f} MB if that is more. If you trust the "
                "file, extract it or save it as CSV."
            )


def decompress_file(path: Path, target: BinaryIO, budget: ExpansionBudget) -> None:
    """Write the content of `path` to `target`, within `budget`. It need not be compressed."""
    with path.open("rb") as file:
        prefix = file.read(8)
    openers = [opener for magic, opener in CODECS.values() if prefix.startswith(magic)]
    with openers[0](path) if openers else path.open("rb") as source:
        while chunk := source.read(_CHUNK_BYTES):
            budget.consume(len(chunk))
            target.write(chunk)


def check_archive_size(archive: ZipFile, budget: ExpansionBudget) -> None:
    """Charge `budget` the declared sizes in `archive`, past which zipfile reads nothing."""
    budget.consume(sum(member.file_size for member in archive.infolist()))
