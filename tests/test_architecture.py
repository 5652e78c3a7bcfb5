"""The import rules of docs/architecture.md, checked against the source."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each may import those before it.
LAYERS = [
    *("io", "corpus", "serialization", "inference", "analysis", "models", "evaluation"),
    *("report", "replication", "intrusion", "study", "harness", "cli"),
]
PLUGINS = ["baselines", "data_prep"]
HARNESS_LIBRARIES = {"hydra", "omegaconf", "wandb", "submitit"}


def list_source_files(package):
    path = ROOT / package if package in PLUGINS else ROOT / "mtm" / package
    return [*path.rglob("*.py")] or [path.with_suffix(".py")]


def iterate_imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_package_has_a_layer():
    assert {file.parent.name for file in ROOT.glob("mtm/*/__init__.py")} == set(LAYERS) - {"cli"}


@pytest.mark.parametrize("package", LAYERS + PLUGINS)
def test_imports_follow_layer_order(package):
    later = LAYERS[LAYERS.index("evaluation" if package in PLUGINS else package) + 1 :]
    names = [name for file in list_source_files(package) for name in iterate_imports(file)]
    assert names
    assert {name[1] for name in names if name[0] == "mtm" and name[1:]}.isdisjoint(later + PLUGINS)
    if package not in ("harness", "cli"):
        assert HARNESS_LIBRARIES.isdisjoint(name[0] for name in names)


def test_only_cpu_backend_uses_padded_rows():
    padded_names = {"padding", "load_full_row", "store_full_row", "prefetch_full_row"}
    directories = {
        file.parent
        for package in LAYERS + PLUGINS
        for file in list_source_files(package)
        if any(padded_names.intersection(name) for name in iterate_imports(file))
    }
    assert directories == {ROOT / "mtm/inference/gibbs/backends/cpu"}


@pytest.mark.parametrize(
    ("code", "library"),
    [
        ("import mtm", "numpy"),
        ("import mtm.cli", "pandas"),
        ("from mtm import FastMTM, GeoSAGE, SAGEClassifier, SAGETopicModel, load", "torch"),
    ],
)
def test_import_does_not_load_unused_library(code, library):
    script = f"{code}; import sys; assert {library!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
