"""Decoding text files."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa

from mtm.errors import InputError

# A UTF-8 accented letter inside a word, or quote or dash after one: unlikely in other encodings.
_UTF_8_SIGNATURE = rb"[A-Za-z]\xc3[\xa0-\xbf][a-z]|[a-z ]\xe2\x80[\x93-\xa6]"
_DETECTION_CONTEXT_BYTES = 1024  # a multiple of 4, which keeps UTF-16 and UTF-32 aligned
_MIN_CONFIDENCE = 0.07  # a few words score less in every encoding, and cp1252 is the commonest
# Ordinary ASCII can look like the first two, and the third is mistaken for cp1250.
_OBSOLETE_ENCODINGS = ["hz", "utf-7", "hp-roman8"]


def read_utf_8(path: Path, encoding: str | None) -> bytes:
    """Return the text of `path` as UTF-8 with Unix line endings. `encoding` None detects it."""
    content = path.read_bytes()
    encoding = encoding or _detect_encoding(content)
    if encoding is None:
        raise InputError(f"{path.name} does not seem to hold text. If it does, pass encoding=.")
    try:
        return _normalize_newlines(_transcode(content, encoding).removeprefix(codecs.BOM_UTF8))
    except UnicodeDecodeError as error:
        above = _normalize_newlines(
            error.object[: error.start].decode(encoding, "replace").encode()
        )
        raise InputError(
            f"Line {above.count(b'\n') + 1} of {path.name} cannot be read as {encoding}, at the "
            f"byte {error.object[error.start]:#04x}. Correct that character, or pass the file's "
            'encoding, as in encoding="cp1252".'
        ) from error
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path.name} cannot be read as {encoding}: {error}.") from error


def wrap_bytes(content: bytes, start: int = 0) -> pa.LargeBinaryArray:
    """Return an array whose only value is `content` from the index `start`, without a copy."""
    offsets = pa.py_buffer(np.array([start, len(content)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])


def _transcode(content: bytes, encoding: str) -> bytes:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        with suppress(pa.ArrowInvalid):  # validation is ten times faster than decoding
            wrap_bytes(content).cast(pa.large_string())
            return content
    return content.decode(encoding).encode()


def _detect_encoding(content: bytes) -> str | None:
    # chardet examines a prefix of its input, and the first non-ASCII byte may be near the end.
    first_index = int(np.argmax(np.frombuffer(content or b" ", np.uint8) > 127))
    start = max(first_index // _DETECTION_CONTEXT_BYTES - 1, 0) * _DETECTION_CONTEXT_BYTES
    result = chardet.detect(
        content[start:], prefer_superset=True, exclude_encodings=_OBSOLETE_ENCODINGS
    )
    encoding = result["encoding"]
    if encoding is None or encoding.lower().startswith("utf") or content.isascii():
        return encoding
    if _is_damaged_utf_8(content):
        return "utf-8"
    return encoding if result["confidence"] >= _MIN_CONFIDENCE else "cp1252"


def _is_damaged_utf_8(content: bytes) -> bool:
    """Return True if a legacy encoding would corrupt characters that are valid UTF-8."""
    valid_text = content.decode(errors="ignore")
    multibyte_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    error_count = len(content.decode(errors="replace")) - len(valid_text)
    return multibyte_count >= error_count or bool(re.search(_UTF_8_SIGNATURE, content))


def _normalize_newlines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content
