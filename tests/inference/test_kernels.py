"""SIMD rows against NumPy, and the invalidation of cached kernels."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import mtm
from mtm.inference.kernels import simd


@pytest.mark.parametrize("n_columns", [3, 16, 100])
def test_row_operations_match_numpy(n_columns):
    @numba.njit
    def compute_rows(rows, width):
        a, b = simd.load_row(rows, (0, 0), width), simd.load_row(rows[0], 1, width)
        simd.store_row(rows, (1, 1), simd.approximate_log(a + 1))
        simd.store_row(rows, (1, 0), max(a * b - 1, b / (a + 2)))  # must not overwrite (1, 1)
        return simd.sum_row(a), simd.find_max_lane(b)

    rows = np.random.default_rng(0).uniform(0, 9, (2, 2, n_columns)).astype(np.float32)
    total, argmax = compute_rows(rows, simd.get_row_width(n_columns))
    a, b = rows[0]
    assert (total, argmax) == (pytest.approx(a.sum(), 1e-5), b.argmax())
    assert rows[1, 0] == pytest.approx(np.maximum(a * b - 1, b / (a + 2)), abs=1e-4)
    assert rows[1, 1] == pytest.approx(np.log(a + 1) - 0.03, abs=0.031)


def test_row_of_strided_array_is_rejected():
    @numba.njit
    def sum_first_row(rows, width):
        return simd.sum_row(simd.load_row(rows, 0, width))

    with pytest.raises(TypeError, match="C-contiguous float32"):
        sum_first_row(np.ones((2, 8), np.float32)[:, :3], simd.get_row_width(3))


def test_cached_kernel_is_recompiled_after_edit_in_another_package(tmp_path):
    package = tmp_path / "mtm"
    shutil.copytree(Path(mtm.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "analysis/caller.py").write_text(
        "from mtm.inference.kernels.jit import compile_kernel\n"
        "from mtm.report.constants import VALUE\n"
        "@compile_kernel\n"
        "def get_value(): return VALUE"
    )
    script = "from mtm.analysis.caller import get_value; print(get_value())"
    for value in (1, 22):
        (package / "report/constants.py").write_text(f"VALUE = {value}")
        assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) == value


@pytest.fixture
def import_kernel(tmp_path, monkeypatch):
    """Return a function that gives a kernel with nothing compiled, as in a new process."""
    source = "from mtm.inference.kernels.jit import compile_kernel\n"
    (tmp_path / "doubling.py").write_text(f"{source}@compile_kernel\ndef double(x): return 2 * x")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    yield lambda: importlib.reload(importlib.import_module("doubling")).double
    del sys.modules["doubling"]


def test_racing_cache_writes_keep_signatures_apart(import_kernel, tmp_path):
    cache, other_cache = tmp_path / "cache", tmp_path / "other"
    import_kernel()(1)
    cache.rename(other_cache)  # both writers read an empty index
    import_kernel()(1.5)
    # One writer is the last to save the index, and the other the last to save its data.
    shutil.copytree(other_cache, cache, ignore=shutil.ignore_patterns("*.nbi"), dirs_exist_ok=True)
    kernel = import_kernel()
    assert kernel(1.25) == 2.5
    assert kernel.stats.cache_hits.total() == 1
    assert repr(kernel(2)) == "4"


def test_kernel_runs_if_cache_cannot_be_written(import_kernel, tmp_path, monkeypatch):
    kernel = import_kernel()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").symlink_to(tmp_path / "missing")
    assert kernel(1) == 2
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    assert import_kernel()(1) == 2
