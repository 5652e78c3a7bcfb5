"""A lock between processes that also works between the nodes of a compute cluster.

flock is missing on some Lustre mounts, fails on NFS without lockd, and is local to a node on GPFS.
filelock's `SoftFileLease` takes over an expired lease only with RENAME_EXCHANGE, which NFS lacks.

A held lock is a directory with one owner file. Renaming a directory onto it fails unless it is
empty. Owner files have unique names, so removing a stale one cannot release its successor's lock.
"""

import errno
import hashlib
import os
import re
import secrets
import shutil
import socket
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

LEASE_SECONDS = 60.0
HEARTBEAT_SECONDS = 10.0
MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.01, 1.0
MISSING_FILE_ERRORS = (errno.ENOENT, errno.ESTALE)  # ESTALE: another NFS client removed it
OWNER_NAME = re.compile(r"(?P<host>\w+)-(?P<pid>\d{1,10})-(?P<start_time>\d+)-\w+\.lock")


class LeaseLock:
    """The lock at `path`. It is not reentrant, and a killed owner cannot keep it.

    An owner on this host has the lock while its process exists. An owner on another host loses it
    `LEASE_SECONDS` after its last heartbeat, even if it is only suspended.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._owner_file: Path | None = None
        self._released = threading.Event()

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def is_acquired(self) -> bool:
        """True if this instance has acquired the lock, and has not released it."""
        return self._owner_file is not None

    def is_held(self) -> bool:
        """Return True if any live process holds the lock."""
        return not all(map(_is_stale, self._list_owner_files()))

    def acquire(self) -> None:
        """Wait until the lock is free, and take it."""
        delay = MIN_POLL_SECONDS
        while not self.try_acquire():
            time.sleep(delay)
            delay = min(2 * delay, MAX_POLL_SECONDS)

    def try_acquire(self) -> bool:
        """Take the lock if it is free, and return True if it was."""
        for owner_file in self._list_owner_files():
            if not _is_stale(owner_file):
                return False
            self._remove_owner(owner_file)
        token = secrets.token_hex(8)
        name = f"{_get_host_id()}-{os.getpid()}-{_get_start_time(os.getpid())}-{token}.lock"
        temporary_directory = self.path.with_name(f"{self.path.name}.{token}")
        self._owner_file, self._released = self.path / name, threading.Event()
        try:
            temporary_directory.mkdir(parents=True)
            (temporary_directory / name).touch()
            with suppress(OSError):  # Windows does not replace an empty directory
                self.path.rmdir()
            temporary_directory.rename(self.path)
            arguments = (self._owner_file, self._released)
            threading.Thread(target=_send_heartbeats, args=arguments, daemon=True).start()
        except BaseException as error:  # after Ctrl-C, this process may need the lock again
            shutil.rmtree(temporary_directory, ignore_errors=True)
            self.release()
            if isinstance(error, OSError) and error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            raise
        return True

    def release(self) -> None:
        """Release the lock, if this instance holds it."""
        self._released.set()
        if self._owner_file:
            self._remove_owner(self._owner_file)
            self._owner_file = None

    def _list_owner_files(self) -> list[Path]:
        if self.path.is_symlink():  # the files that it leads to must not be removed as stale
            raise NotADirectoryError(f"The lock {self.path} is a symbolic link. Remove it.")
        try:
            return list(self.path.iterdir())
        except OSError as error:
            if error.errno in MISSING_FILE_ERRORS:
                return []
            raise

    def _remove_owner(self, owner_file: Path) -> None:
        owner_file.unlink(missing_ok=True)
        with suppress(OSError):  # another process may already hold the lock
            self.path.rmdir()


def _send_heartbeats(owner_file: Path, released: threading.Event) -> None:
    while not released.wait(HEARTBEAT_SECONDS):
        with suppress(OSError):
            os.utime(owner_file)


def _is_stale(owner_file: Path) -> bool:
    owner = OWNER_NAME.fullmatch(owner_file.name)
    if owner and owner["host"] == _get_host_id():
        start_time = _get_start_time(int(owner["pid"]))
        if start_time is None:
            return True
        if start_time == int(owner["start_time"]):
            return False
        # The pid was reused, or the system clock was adjusted: the heartbeat tells which.
    try:
        with owner_file.open("rb") as file:  # unlike stat, open refreshes NFS's attribute cache
            heartbeat_time = os.fstat(file.fileno()).st_mtime
        # A new file gives the time by the file server's clock, which may differ from this host's.
        with tempfile.TemporaryFile(dir=owner_file.parent.parent) as file:
            return abs(os.fstat(file.fileno()).st_mtime - heartbeat_time) > LEASE_SECONDS
    except OSError as error:
        if error.errno in MISSING_FILE_ERRORS:
            return True
        raise


def _get_start_time(pid: int) -> int | None:
    """Return when the process `pid` started, 0 if that is hidden, or None if it has ended."""
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else int(process.create_time())
    except psutil.AccessDenied:
        return 0
    except psutil.NoSuchProcess:
        return 0 if psutil.pid_exists(pid) else None  # /proc may hide other users' processes


def _get_host_id() -> str:
    """Identify the processes whose pids are comparable. Containers may share a host name."""
    parts = [socket.gethostname()]
    with suppress(OSError):  # only Linux has these
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
