"""A fit that would exceed the available memory is rejected before it starts."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import mtm
from mtm import memory

FIT_UNDER_ULIMIT_SCRIPT = """
import resource, mtm, numpy as np, psutil
from scipy import sparse
counts, labels = sparse.eye_array(200, 20_000, format="csr", dtype=int) * 9, np.arange(200) % 50
mtm.FastMTM(2, epochs=3).fit(counts[:, :300])
limit = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
mtm.FastMTM(2, epochs=3).fit(counts, environment=labels)
print("fitted")
mtm.FastMTM(100).fit(counts, environment=labels)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="requires Linux resource limits")
@pytest.mark.slow
def test_ulimit_allows_small_fit_and_rejects_large_fit():
    process = subprocess.run(
        [sys.executable, "-c", FIT_UNDER_ULIMIT_SCRIPT], capture_output=True, text=True
    )
    assert process.stdout == "fitted\n"
    assert "InputError: FastMTM with 100 topics, 20,000 words, 50 environments" in process.stderr
    assert "(ulimit) leaves" in process.stderr


@pytest.mark.parametrize("name", ["FastMTM", "MTM", "SAGETopicModel"])
def test_fit_larger_than_physical_memory_is_rejected(name):
    counts = sparse.eye_array(1000, 10**6, format="csr", dtype=int)
    with pytest.raises(mtm.InputError, match=r"needs about [\d,.]+ GB of memory"):
        getattr(mtm, name)(1000).fit(counts, environment=np.arange(1000))


def test_limits_of_cgroup_and_its_ancestors_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    files = {"job/step/memory.max": "max\n", "job/memory.max": "8\n"}
    for name, text in (files | {"memory/memory.limit_in_bytes": "5\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory._read_cgroup_limits("0::/job/step\n")) == [8]
    assert list(memory._read_cgroup_limits("4:memory:/docker/abc\n3:cpu:/job\n")) == [5]
