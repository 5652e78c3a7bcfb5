"""Importing the subpackages that a checkout keeps beside mtm/ and a wheel installs inside it."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

CHECKOUT_ROOT = Path(__file__).parents[1]
# pyproject.toml has the same mapping, under `package-dir`.
MAPPED_PACKAGES = ("mtm.baselines", "mtm.conf", "mtm.data_prep")


class CheckoutFinder:
    """Finds the mapped packages, and nothing else, in the root of this checkout."""

    @staticmethod
    def find_spec(fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Return the spec of the module `fullname`. `path` and `target` are not used."""
        if fullname not in MAPPED_PACKAGES:
            return None
        return PathFinder.find_spec(fullname, [str(CHECKOUT_ROOT)])


def install_checkout_finder() -> None:
    """Install `CheckoutFinder` if mtm runs from a checkout.

    It comes first, because an editable install of another checkout also maps these packages.
    """
    is_installed_copy = Path(__file__).with_name("conf").joinpath("config.yaml").exists()
    if not is_installed_copy:
        sys.meta_path.insert(0, CheckoutFinder)
