"""Checking that a job fits in memory before it starts."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from mtm.errors import InputError

CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller name, which is empty in cgroup v2 and "memory" in v1.
CGROUP_LIMIT_FILES = {"": "{}/memory.max", "memory": "memory/{}/memory.limit_in_bytes"}


class _MemoryLimit(NamedTuple):
    available_bytes: int
    description: str


def check_memory(n_bytes: float, job: str, advice: str) -> None:
    """Raise `InputError` if this process cannot allocate `n_bytes` more.

    Memory that other processes use counts as available, as they may release it in time.

    Args:
        n_bytes: The job's estimated peak allocation.
        job: A description of the job, which starts the error message.
        advice: How to reduce the job's memory use, which ends the error message.
    """
    limit = min(_get_memory_limits())
    if n_bytes > limit.available_bytes:
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {limit.description} leaves "
            f"{max(limit.available_bytes, 0) / 1e9:,.1f} GB. {advice}"
        )


def _get_memory_limits() -> Iterator[_MemoryLimit]:
    process = psutil.Process()
    usage = process.memory_info()
    total_bytes = psutil.virtual_memory().total + psutil.swap_memory().total
    yield _MemoryLimit(total_bytes - usage.rss, "this machine")
    if sys.platform == "linux":
        for resource, used in [(psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)]:
            soft_limit, _ = process.rlimit(resource)
            if soft_limit != psutil.RLIM_INFINITY:
                yield _MemoryLimit(soft_limit - used, "this process's limit (ulimit)")
        with suppress(OSError):
            for limit in _read_cgroup_limits(Path("/proc/self/cgroup").read_text()):
                yield _MemoryLimit(limit - usage.rss, "this job's or container's limit")


def _read_cgroup_limits(membership: str) -> Iterator[int]:
    """Yield the limits in bytes for `membership`, the content of /proc/self/cgroup.

    Slurm and Docker may set a limit on the process's own cgroup or on any of its ancestors.
    """
    for line in membership.splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in CGROUP_LIMIT_FILES:
            continue
        own_cgroup = Path(path.lstrip("/"))
        for cgroup in [own_cgroup, *own_cgroup.parents]:
            file = CGROUP_ROOT / CGROUP_LIMIT_FILES[controller].format(cgroup)
            with suppress(OSError, ValueError):  # the file is missing, or contains "max"
                yield int(file.read_text())
