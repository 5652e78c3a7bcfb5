"""What imports as a part of mtm, and what a wheel contains."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]


@pytest.mark.parametrize(
    "name", ["tests", "docs", "mtm", "scripts", "run", "outputs", "hydra_plugins"]
)
def test_checkout_directory_is_not_a_subpackage(name):
    assert find_spec(f"mtm.{name}") is None


def test_checkout_uses_its_own_mapped_packages(tmp_path):
    """The installed mtm, which is another checkout or a wheel, also has these packages."""
    for name in ("mtm", "baselines", "conf", "data_prep"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    code = (
        "import mtm.baselines, mtm.conf, mtm.data_prep;"
        "print(mtm.baselines.__file__, mtm.conf.__file__, mtm.data_prep.__file__, sep='\\n')"
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
    expected = [tmp_path / name / "__init__.py" for name in ("baselines", "conf", "data_prep")]
    assert [Path(line) for line in output.splitlines()] == expected


def test_pyproject_lists_every_package():
    expected = {
        ".".join([package, *file.parent.relative_to(ROOT / directory).parts])
        for package, directory in SETUPTOOLS["package-dir"].items()
        for file in (ROOT / directory).rglob("*.py")
    }
    assert sorted(SETUPTOOLS["packages"]) == sorted(expected)


def test_pyproject_lists_every_data_file():
    for package, directory in SETUPTOOLS["package-dir"].items():
        for file in (ROOT / directory).rglob("*.*"):
            if file.suffix == ".py" or "__pycache__" in file.parts:
                continue
            relative = Path(*package.split("."), file.relative_to(ROOT / directory))
            assert any(
                relative.full_match(Path(*owner.split("."), pattern))
                for owner, patterns in SETUPTOOLS["package-data"].items()
                for pattern in patterns
            ), file
