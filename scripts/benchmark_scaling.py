"""Time and peak memory as a fit grows, the speedup from more cores, and the cost of compilation.

Each fit runs in its own process. Memory is read from /proc, so this needs Linux.
"""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from measurement import call_in_new_process, create_parser, read_memory_megabytes, time_call
from scipy import sparse
from sklearn.base import clone

import mtm
from mtm.data_prep.planted import plant_corpus

BASE_SIZES = {"n_documents": 25_000, "n_words": 2000, "n_environments": 2}
TINY_SIZES = {"n_documents": 200, "n_words": 200, "n_environments": 2}


def measure_time(model: Any, counts: sparse.csr_array, environment: np.ndarray) -> str:
    """Fit `model` on `counts` and `environment`, and describe the duration."""
    seconds = time_call(model.fit, counts, environment=environment)
    return f"{seconds:.1f} s, {model.epochs_} epochs"


def measure_time_and_memory(model: Any, counts: sparse.csr_array, environment: np.ndarray) -> str:
    """Like `measure_time` for `model`, `counts` and `environment`, after a warm-up fit.

    Also describes the peak memory, above what the process held before the fit.
    """
    clone(model).set_params(epochs=3).fit(counts[:50, :500])
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    initial_megabytes = read_memory_megabytes("VmRSS")
    duration = measure_time(model, counts, environment)
    return f"{duration}, {read_memory_megabytes('VmHWM') - initial_megabytes:.0f} MB more"


@dataclass(frozen=True)
class Case:
    """One fit of `model` on a corpus of `sizes`, in a process with the environment `variables`."""

    title: str
    model: Any
    sizes: dict[str, Any]
    variables: dict[str, str] = field(default_factory=dict)
    measure: Callable[..., str] = measure_time_and_memory


def list_cases(base_sizes: dict[str, int], cache_directory: str) -> list[Case]:
    """List the fits at `base_sizes` and at ten times each size, and the first fits of a process.

    The first fits use the empty `cache_directory` for their compiled kernels.
    """
    scaled_sizes = {key: base_sizes | {key: 10 * size} for key, size in base_sizes.items()}
    fast_mtm = mtm.FastMTM(20, random_state=0)
    cases = [
        Case(f"{type(model).__name__}, {sizes}", model, sizes)
        for model in (fast_mtm, mtm.MTM(20, epochs=3, random_state=0, device="cpu"))
        for sizes in (base_sizes, *scaled_sizes.values())
    ]
    cases.append(Case("FastMTM, 200 topics", mtm.FastMTM(200, random_state=0), base_sizes))
    sizes = scaled_sizes["n_documents"]
    cases.append(Case(f"FastMTM on one core, {sizes}", fast_mtm, sizes, {"NUMBA_NUM_THREADS": "1"}))
    for cache_state in ("compiling", "cached"):
        title = f"A first fit of 500 documents, {cache_state}"
        variables = {"NUMBA_CACHE_DIR": cache_directory}
        cases.append(Case(title, fast_mtm, {"n_documents": 500}, variables, measure_time))
    return cases


def run_case(case: Case, in_new_process: bool) -> str:
    """Return the measurements of `case`, which are only valid if `in_new_process`."""
    corpus = plant_corpus(length=30, n_topics=20, **case.sizes)
    arguments = (case.model, corpus.counts, corpus.environment)
    if not in_new_process:
        return case.measure(*arguments)
    with patch.dict(os.environ, case.variables):
        return call_in_new_process(case.measure, *arguments)


def main() -> None:
    tiny = create_parser(__doc__).parse_args().tiny
    with tempfile.TemporaryDirectory() as cache_directory:
        cases = list_cases(TINY_SIZES if tiny else BASE_SIZES, cache_directory)
        if tiny:  # one case per model, in this process: starting another takes seconds
            cases = [case for case in cases if case.title.endswith(str(TINY_SIZES))]
        for case in cases:
            print(f"{case.title}: {run_case(case, in_new_process=not tiny)}", flush=True)


if __name__ == "__main__":
    main()
