"""What a cell's results depend on besides its settings: the data, the code and the libraries."""

import functools
import hashlib
import platform
import sys
from collections.abc import Iterable
from typing import Any

from hydra.utils import get_object

from mtm.harness import fitting
from mtm.harness.cell import Cell
from mtm.harness.distributions import Versions, find_providers, find_versions, list_requirements
from mtm.harness.targets import call_target, find_targets
from mtm.source_digest import (
    ModuleSource,
    collect_sources,
    combine_digests,
    is_mtm_module,
    read_source,
)

DISTRIBUTION_NAME = "multi-environment-topic-models"

type Provenance = dict[str, Any]


def compute_data_provenance(cell: Cell, data_digest: str) -> Provenance:
    """Return the provenance of the data of `cell`: `data_digest`, and any model that it loads."""
    if cell.model_file:
        data_digest += hashlib.sha256(cell.model_file.read_bytes()).hexdigest()
    return {"data_digest": data_digest}


def compute_code_provenance(cell: Cell) -> Provenance:
    """Return the digest of the code that `cell` imports, and the versions of its libraries.

    Each source file is read once per process, which does not execute later edits either.
    """
    targets = set(find_targets([cell.data, cell.model, cell.evaluators, cell.candidates]))
    if cell.model_file:  # the file names the model's class, so no import statement leads to it
        model_class = type(call_target(cell.model))
        targets.add(f"{model_class.__module__}.{model_class.__qualname__}")
    return _compute_target_provenance(frozenset(targets))


@functools.cache
def _compute_target_provenance(targets: frozenset[str]) -> Provenance:
    modules = {module for target in targets for module in _find_target_modules(target)}
    sources = collect_sources([fitting.__name__, *filter(_is_tracked, modules)], _is_tracked)
    versions = _find_imported_versions(sources)
    for module in modules:
        if providers := _find_module_providers(module):  # an installed target, such as NMF
            versions |= providers
            if source := read_source(module):
                sources[module] = source
    for target in targets:
        for name in getattr(get_object(target), "libraries", []):
            versions |= find_versions(name)
    return {
        "code_digest": combine_digests(sources.values()),
        "versions": {"python": platform.python_version()} | dict(sorted(versions.items())),
    }


def _find_target_modules(target: str) -> set[str]:
    """Return the module that defines `target`, and the one that its path names, if they differ."""
    defining_module = getattr(get_object(target), "__module__", None)
    named_module = target.rpartition(".")[0]
    while named_module and named_module not in sys.modules:  # the path includes a class
        named_module = named_module.rpartition(".")[0]
    return {module for module in (defining_module, named_module) if module}


def _is_tracked(module: str) -> bool:
    """Return True for mtm's and the user's modules. A library is tracked by its version."""
    package = module.partition(".")[0]
    if package == "mtm":
        return is_mtm_module(module)
    return package not in sys.stdlib_module_names and not find_providers(package)


def _find_imported_versions(sources: dict[str, ModuleSource]) -> Versions:
    """Return the versions of the libraries that `sources` import.

    mtm imports an optional library, such as gensim, inside the functions that use it, and the
    targets that call those list it in `libraries`. Such an import counts for no other target.
    """
    required = list_requirements(DISTRIBUTION_NAME)
    versions: Versions = {}
    for module, source in sources.items():
        if is_mtm_module(module):
            deferred = _find_all_providers(source.imports)
            versions |= {name: version for name, version in deferred.items() if name in required}
            versions |= _find_all_providers(source.eager_imports)
        else:
            versions |= _find_all_providers(source.imports)
    return versions


def _find_all_providers(modules: Iterable[str]) -> Versions:
    return dict(item for module in modules for item in _find_module_providers(module).items())


def _find_module_providers(module: str) -> Versions:
    package = module.partition(".")[0]
    if package == "mtm" or package in sys.stdlib_module_names:
        return {}
    return find_providers(package)
