"""Finding the installed distributions that provide a module, and their versions.

`importlib.metadata.packages_distributions` and `Distribution.version` parse far more than is
needed here, and would add a noticeable delay to every command.
"""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from mtm.source_digest import find_module_spec

type Versions = dict[str, str]


@cache
def find_providers(package: str) -> Versions:
    """Return the versions of the distributions that install the top-level `package`.

    The result is empty for the standard library, a user's own code and an editable install.
    """
    spec = find_module_spec(package)
    if spec is None:
        return {}
    locations = spec.submodule_search_locations or [spec.origin or ""]
    parents = [Path(location).parent for location in locations]
    path = [str(each) for each in parents if each.name in ("site-packages", "dist-packages")]
    providers = list(metadata.distributions(name=package, path=path)) or [
        distribution
        for distribution in metadata.distributions(path=path)
        if _installs_package(distribution, package)
    ]
    return dict(map(_read_name_and_version, providers))


@cache
def find_versions(distribution_name: str) -> Versions:
    """Return the version of `distribution_name` under its name, or {} if it is not installed."""
    distribution = next(iter(metadata.distributions(name=distribution_name)), None)
    return dict([_read_name_and_version(distribution)]) if distribution else {}


@cache
def list_requirements(distribution_name: str) -> frozenset[str]:
    """Return the names of the distributions that `distribution_name` requires without extras."""
    return frozenset(
        _normalize_name(name)
        for distribution in metadata.distributions(name=distribution_name)
        for requirement in distribution.requires or []
        if "extra ==" not in requirement
        for name in re.findall(r"^[\w.-]+", requirement)
    )


def _installs_package(distribution: metadata.Distribution, package: str) -> bool:
    if top_level := distribution.read_text("top_level.txt"):
        return package in top_level.split()
    record = "\n" + (distribution.read_text("RECORD") or "")
    return f"\n{package}/" in record or f"\n{package}.py," in record


def _read_name_and_version(distribution: metadata.Distribution) -> tuple[str, str]:
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    headers = dict(re.findall(r"^(Name|Version): (.*)", text.partition("\n\n")[0], re.MULTILINE))
    return _normalize_name(headers.get("Name", "")), headers.get("Version", "")


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
