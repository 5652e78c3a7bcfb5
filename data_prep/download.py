"""Downloading files from GitHub or a mirror, and caching the corpora that are read from them.

`MTM_MIRROR` is a directory or URL with the same layout as https://github.com/.
"""

import hashlib
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pooch

from mtm.errors import InputError
from mtm.files import get_cache_directory, write_atomically

from .retries import describe_error, retry_download

pooch.get_logger().setLevel("WARNING")


def fetch_file(
    path: str, sha256: str | None, directory: Path | None = None, show_progress: bool = True
) -> Path:
    """Return a local copy of a file. It is downloaded unless a valid copy exists.

    Args:
        path: The file's path, relative to https://github.com/ or to `MTM_MIRROR`.
        sha256: Its expected checksum, or None to skip the check.
        directory: Where the copy is stored. By default, in the cache directory.
        show_progress: Whether an HTTP download shows a progress bar.
    """
    origin = os.environ.get("MTM_MIRROR") or "https://github.com"
    source = f"{origin.rstrip('/')}/{path}"
    if origin.startswith(("http://", "https://")):
        downloader = pooch.HTTPDownloader(show_progress, chunk_size=2**16)
    else:
        downloader = _copy_local_file
    directory = directory or get_cache_directory() / "files"
    download = partial(
        pooch.retrieve, source, sha256, fname=Path(path).name, path=directory, downloader=downloader
    )
    try:
        return Path(retry_download(download, source))
    except OSError as error:  # includes the exceptions of `requests`
        reason = describe_error(error)
        raise InputError(
            f"Could not download {source} ({reason}). Check the connection, set MTM_MIRROR to a "
            "directory or URL that has the file, or use source=bundled."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{source} is not the expected file: its checksum differs from the SHA-256 {sha256}."
        ) from error


def _copy_local_file(source: str, target: str, _pooch: object) -> None:
    shutil.copyfile(Path(source.removeprefix("file://")).expanduser(), target)


def read_archive_members(
    path: str, pattern: str, predicate: Callable[[bytes], object] = bool
) -> dict[str, bytes]:
    """Download a repository's archive, and return the contents of the selected files by key.

    GitHub's archives are not byte-stable, so the archive is neither verified nor cached.
    `load_cached_corpus` verifies and caches the documents that are read from it.

    Args:
        path: The archive's path, as for `fetch_file`.
        pattern: A regular expression for paths in the repository. Its first group is the key.
        predicate: Selects files by their content. By default, empty files are excluded.
    """
    members = {}
    with tempfile.TemporaryDirectory() as directory:
        archive = fetch_file(path, None, Path(directory))
        try:
            with tarfile.open(archive, "r|gz") as tar:
                for member in tar:
                    match = re.fullmatch(f"[^/]+/{pattern}", member.name)
                    file = tar.extractfile(member) if match else None
                    if match and file and predicate(content := file.read()):
                        members[match[1]] = content
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise InputError(f"The downloaded archive {path} is corrupt ({error}).") from error
    if not members:
        raise InputError(f"The downloaded archive {path} has no file that matches {pattern}.")
    return members


def read_archive_texts(path: str, pattern: str) -> pd.DataFrame:
    """Return id and text, decoded as Latin-1, from `read_archive_members(path, pattern)`."""
    files = read_archive_members(path, pattern)
    texts = [content.decode("latin-1") for content in files.values()]
    return pd.DataFrame({"id": list(files), "text": texts})


def load_cached_corpus(
    name: str, download: Callable[[], pd.DataFrame], expected_digest: str
) -> pd.DataFrame:
    """Return a corpus from the cache, or else download it, sort it by id, verify it and cache it.

    Args:
        name: A plural noun for the documents, used in the cache file's name and in errors.
        download: Returns the table of documents.
        expected_digest: The sorted table's `compute_content_digest`.
    """
    path = get_cache_directory() / f"{name}-{expected_digest}.parquet"
    try:
        return pd.read_parquet(path)
    except OSError, ValueError:  # the cache file is missing or corrupt
        documents = download().sort_values("id", ignore_index=True)
    if (digest := compute_content_digest(documents)) != expected_digest:
        raise InputError(
            f"The {len(documents):,} downloaded {name} are not the expected ones "
            f"(digest {digest}, expected {expected_digest})."
        )
    with write_atomically(path) as temporary_path:
        documents.to_parquet(temporary_path)
    return documents


def compute_content_digest(documents: pd.DataFrame) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of all values in `documents`."""
    digest = hashlib.sha256()
    for column in documents:
        digest.update("\0".join(map(str, documents[column].tolist())).encode())
    return digest.hexdigest()[:16]
