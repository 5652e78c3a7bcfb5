"""Decorators that compile a function with numba and cache the result on disk."""

import hashlib
import secrets
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from mtm.source_digest import collect_sources


class _UniquelyNamedCacheFile(IndexDataCacheFile):
    """Gives each data file a random name, so that concurrent processes need no lock.

    numba takes the first number that its index lacks. Two processes can take the same one, and
    the index then maps a signature or CPU to another's machine code. With unique names, a race
    can only drop an index entry, which is compiled again.
    """

    def _data_name(self, number: int) -> str:
        return super()._data_name(secrets.randbits(48))


class _KernelCache(FunctionCache):
    """The cache of `function`, which the jobs on all nodes of a compute cluster can share."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _UniquelyNamedCacheFile(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk must not stop a kernel that is already compiled
            super().save_overload(sig, data)


def compile_kernel(function: Any, fastmath: bool = False) -> Any:
    """Compile `function` to release the GIL. With `fastmath`, sums may be reordered to vectorise.

    numba's cache detects edits only in the file that defines the kernel. Cache files are named
    after the function, so its name includes a digest of every module that the file imports.
    """
    sources = collect_sources([function.__module__]).values()
    digest = hashlib.sha256(b"".join(sorted(source.content for source in sources)))
    function.__qualname__ += f"_{digest.hexdigest()[:8]}"
    kernel: Any = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy")(function)
    with suppress(RuntimeError):  # no cache directory is writable, so each process compiles
        kernel._cache = _KernelCache(function)  # `cache=True` assigns a `FunctionCache` here
    return kernel


compile_fastmath_kernel = partial(compile_kernel, fastmath=True)
