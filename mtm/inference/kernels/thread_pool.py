"""Threads for numba kernels that release the GIL.

Unlike `prange`, they leave torch's thread pool unchanged, survive a fork, and compile quickly.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numba
from numba.extending import intrinsic
from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)


class ThreadPool(ThreadPoolExecutor):
    """One thread per available core, up to `NUMBA_NUM_THREADS` and `max_threads`."""

    def __init__(self, max_threads: int = 1024) -> None:
        self.thread_count = max(1, min(max_threads, numba.config.NUMBA_NUM_THREADS))
        super().__init__(self.thread_count)

    def map_buffered(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Yield `function(item)` in order, buffering at most one result per thread."""
        return self.map(function, items, buffersize=self.thread_count)

    def run_each(self, function: Callable[[Any], object], items: Iterable[Any]) -> None:
        """Call `function` on every item. The calling thread is a worker, which saves a wake-up."""
        queue = iter(list(items))

        def process_queue() -> None:
            for item in queue:
                function(item)

        futures = [self.submit(process_queue) for _ in range(self.thread_count - 1)]
        try:
            process_queue()
        finally:
            list(queue)  # drain the queue, so that no worker starts an item after Ctrl-C
        for future in futures:
            future.result()


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread: its sums depend on the thread count, and idle threads spin."""
    return _get_controller().limit(limits=1, user_api="blas")


@intrinsic
def atomic_fetch_add(_: Any, counter: Any) -> Any:
    """In a kernel, atomically increment `counter[0]` and return its previous value."""

    def emit_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        one = context.get_constant(counter.dtype, 1)
        return builder.atomic_rmw("add", address, one, "monotonic")

    return counter.dtype(counter), emit_code
