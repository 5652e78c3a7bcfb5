"""A fitted model as one file: a zip archive of a JSON manifest and arrays."""

import hashlib
import io
import json
import math
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from mtm.errors import InputError
from mtm.files import write_atomically
from mtm.memory import check_memory
from mtm.serialization.codec import Decoder, encode_value
from mtm.serialization.migrations import CURRENT_VERSION, migrate_model

FORMAT = "mtm model"
MANIFEST = "model.json"
DIGEST_LENGTH = 64
# `save` does not compress, but a user may have zipped the members again. Such a file may expand
# by this factor, plus an allowance for small models. Parsed JSON is up to 30 times as large.
MAX_COMPRESSION_RATIO = 20
EXPANSION_ALLOWANCE_BYTES = 2**26
JSON_EXPANSION = 30


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write the fitted `model` to `path`, replacing any existing file atomically."""
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {type(model).__name__} is not fitted. Fit it first.") from None
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{file} is a directory. Name a file, such as {file / 'model.mtm'}.")
    content = _pack_model(model)
    try:
        with write_atomically(file) as temporary_path:
            temporary_path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Could not write {file}: {error.strerror}.") from error


def load(
    path: str | os.PathLike[str], tokenizer: Callable[[str], Iterable[str]] | None = None
) -> Any:
    """Return the model that `save` wrote. No code from the file is run.

    Args:
        path: The file.
        tokenizer: Your own function, if one split the model's texts into words.
    """
    if not (tokenizer is None or callable(tokenizer)):
        raise InputError(f"tokenizer must be a function from a text to words; got {tokenizer!r}.")
    file = Path(path).expanduser()
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"Could not read {file}: {error.strerror}.") from error
    if not content.startswith(b"PK"):
        raise InputError(f"{file} is {'not a saved mtm model' if content else 'empty'}.")
    try:
        return _unpack_model(content, tokenizer)
    except InputError as error:
        raise InputError(f"Could not load {file}. {error}") from None
    except ImportError, MemoryError:
        raise  # not caused by the file
    except Exception as error:  # zipfile, json and NumPy raise many types for a corrupt file
        raise InputError(f"{file} is damaged or truncated: {error}") from error


def _pack_model(model: Any) -> bytearray:
    arrays: dict[str, np.ndarray] = {}
    manifest = {"format": FORMAT, "version": CURRENT_VERSION, "model": encode_value(model, arrays)}
    text = json.dumps(manifest, ensure_ascii=False, allow_nan=False)
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr(_create_entry(MANIFEST), text.encode("utf-8", "surrogatepass"))
        for name, array in arrays.items():
            with archive.open(_create_entry(name, array.nbytes), "w") as member:
                np.save(member, array, allow_pickle=False)
        archive.comment = bytes(DIGEST_LENGTH)
    content = bytearray(buffer.getbuffer())
    content[-DIGEST_LENGTH:] = _compute_digest(content)
    return content


def _create_entry(name: str, size: int = 0) -> ZipInfo:
    """Return a header that is independent of time and platform. `size` decides on ZIP64."""
    entry = ZipInfo(name)
    entry.create_system, entry.external_attr = 3, (stat.S_IFREG | 0o644) << 16  # Unix
    entry.file_size = size
    return entry


def _compute_digest(content: bytes | bytearray) -> bytes:
    """Return the archive's comment. Zip's own CRCs do not cover names and headers."""
    return hashlib.sha256(memoryview(content)[:-DIGEST_LENGTH]).hexdigest().encode()


def _unpack_model(content: bytes, tokenizer: Callable[..., Any] | None) -> Any:
    reader = _ArchiveReader(content)
    manifest = reader.read_manifest()
    was_rezipped = content.endswith(b"\0\0")  # a comment of length 0
    if not (was_rezipped or content.endswith(_compute_digest(content))):
        raise InputError("It is damaged or truncated: its checksum does not match.")
    decoder = Decoder(reader, tokenizer)
    model = decoder.decode_value(migrate_model(manifest["model"], manifest["version"]))
    if tokenizer is not None and not decoder.needs_tokenizer:
        raise InputError("It was fitted without a tokenizer of your own. Omit tokenizer=.")
    return model


class _ArchiveReader:
    """An `ArraySource` that checks the declared sizes before it decompresses anything."""

    def __init__(self, content: bytes) -> None:
        self._archive = ZipFile(io.BytesIO(content))
        entries = self._archive.infolist()
        self._unread = {entry.filename: entry for entry in entries}
        # zipfile bounds its output by the declared size only for these two methods.
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise InputError("It is damaged, or compressed by a method other than deflate.")
        size = sum(entry.file_size for entry in entries)
        if (manifest := self._unread.get(MANIFEST)) and manifest.compress_type == ZIP_DEFLATED:
            size += JSON_EXPANSION * manifest.file_size
        if size > MAX_COMPRESSION_RATIO * len(content) + EXPANSION_ALLOWANCE_BYTES:
            raise InputError(
                f"It is damaged, or its {len(content) / 1e6:,.1f} MB expand to {size / 1e6:,.0f} "
                "MB in memory. If you trust it, zip its members again without compression (zip -0)."
            )
        check_memory(size, "The model", "Load it on a machine with more memory.")

    def read_manifest(self) -> dict[str, Any]:
        if MANIFEST not in self._unread:
            raise InputError(f"It is not a saved mtm model, or is damaged: {MANIFEST} is missing.")
        with self._archive.open(entry := self._unread.pop(MANIFEST)) as member:
            manifest = json.loads(member.read(entry.file_size))
        is_model = isinstance(manifest, dict) and manifest.get("format") == FORMAT
        if is_model and manifest["version"] > CURRENT_VERSION:
            raise InputError(
                f"Its format, version {manifest['version']}, is newer than this release's, "
                f"{CURRENT_VERSION}. Upgrade mtm."
            )
        if not (is_model and manifest["version"] >= 1 and "class" in manifest["model"]):
            raise InputError("It is not a saved mtm model.")
        return manifest

    def peek_array(self, name: str) -> np.ndarray:
        if name not in self._unread:
            raise InputError(f"It is damaged: {name} is missing, or is referenced twice.")
        entry, npy = self._unread[name], np.lib.format
        with self._archive.open(entry) as member:
            is_version_1 = npy.read_magic(member) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
            shape, _, dtype = read_header(member)
            data_size = entry.file_size - member.tell()
        if dtype.hasobject or math.prod(shape) * dtype.itemsize != data_size:
            raise InputError(f"It is damaged: the header of {name} does not match its size.")
        return np.broadcast_to(np.empty((), dtype if data_size else dtype.char), shape)

    def read_array(self, name: str) -> np.ndarray:
        self.peek_array(name)
        with self._archive.open(self._unread.pop(name)) as member:
            return np.lib.format.read_array(member, allow_pickle=False)
