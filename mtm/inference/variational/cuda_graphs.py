"""CUDA graphs. A step is hundreds of small kernels, which take longer to launch than to run."""

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache

import torch

type Runner = Callable[[Callable[..., None], *tuple[Hashable, ...]], None]


def run_directly(function: Callable[..., None], *arguments: Hashable) -> None:
    """Call `function(*arguments)` without a graph."""
    function(*arguments)


@contextmanager
def capture_graphs() -> Iterator[Runner]:
    """Yield a runner that captures a call the second time it is made, and then replays it.

    A replay runs no Python, so all other inputs and all outputs of `function` must be tensors
    that are updated in place.
    """
    graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
    warmed_up: set[Hashable] = set()
    pool = torch.cuda.graph_pool_handle()  # it holds no outputs, so all graphs can share it

    def run_graph(function: Callable[..., None], *arguments: Hashable) -> None:
        key = (function, *arguments)
        if key not in warmed_up:  # gradients and libraries' workspaces must exist before a capture
            warmed_up.add(key)
            with _use_side_stream():
                return function(*arguments)
        if key not in graphs:
            graphs[key] = torch.cuda.CUDAGraph()
            with _use_side_stream():  # `torch.cuda.graph` would synchronize and empty the cache
                graphs[key].capture_begin(pool, capture_error_mode="thread_local")
                try:
                    function(*arguments)
                finally:
                    with warnings.catch_warnings():  # a prior may have no hyperparameters
                        warnings.filterwarnings("ignore", "The CUDA Graph is empty")
                        graphs[key].capture_end()
        return graphs[key].replay()

    try:
        yield run_graph
    finally:
        graphs.clear()  # the garbage collector could otherwise free them during a later capture


@contextmanager
def _use_side_stream() -> Iterator[None]:
    """Run on a side stream, because the default stream cannot be captured."""
    main = torch.cuda.current_stream()
    side = _get_side_stream(main.device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        yield
    main.wait_stream(side)


@cache  # cuBLAS keeps a workspace for every stream that it has used
def _get_side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
