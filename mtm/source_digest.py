"""Digests of the code that a module uses, found by following its import statements."""

import ast
import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from typing import Any

from mtm import LAZY_IMPORTS

# What a cached summary depends on, besides the module that it describes.
_PARSER_VERSION = Path(__file__).read_bytes() + repr([sys.version, LAZY_IMPORTS]).encode()


@dataclass(frozen=True)
class ModuleSource:
    """A module's source code, and what parsing it shows.

    Attributes:
        digest: A hash of the syntax tree, which comments, docstrings and formatting do not affect.
        imports: Absolute dotted names. Some name an attribute and not a module.
        eager_imports: Those of `imports` that are outside any function.
    """

    content: bytes
    digest: str
    imports: list[str]
    eager_imports: list[str]


def is_mtm_module(module: str) -> bool:
    """Return True if `module` is inside mtm. The root package only lists the public names."""
    return module.startswith("mtm.")


def combine_digests(sources: Iterable[ModuleSource]) -> str:
    """Return one digest of `sources`, whatever their order."""
    return hashlib.sha256("".join(sorted(source.digest for source in sources)).encode()).hexdigest()


def collect_sources(
    modules: Iterable[str], should_follow: Callable[[str], bool] = is_mtm_module
) -> dict[str, ModuleSource]:
    """Return, by name, the source of `modules` and of the modules that they import, transitively.

    Only the imported names for which `should_follow` returns True are followed.
    """
    sources: dict[str, ModuleSource] = {}
    queue = list(modules)
    while queue:
        name = queue.pop()
        if name not in sources and (source := read_source(name)):
            sources[name] = source
            queue += filter(should_follow, source.imports)
    return sources


@cache  # a running process does not execute later edits either
def read_source(module: str) -> ModuleSource | None:
    """Parse `module` without importing it. Return None if it has no Python source file."""
    spec = find_module_spec(module)
    if not (spec and spec.origin and spec.origin.endswith(".py")):
        return None
    content = Path(spec.origin).read_bytes()
    # Parsing the 60 modules of one cell takes 0.4 s, so summaries are cached beside the bytecode.
    cache_file = Path(cache_from_source(spec.origin)).with_suffix(".json")
    cache_key = hashlib.sha256(_PARSER_VERSION + module.encode() + content).hexdigest()
    try:
        summary = json.loads(cache_file.read_bytes())[cache_key]
    except OSError, ValueError, KeyError:  # missing, stale, or half-written by another process
        summary = _summarize_source(content, spec.parent or "")
        with suppress(OSError):  # the directory may be read-only
            cache_file.parent.mkdir(exist_ok=True)
            cache_file.write_text(json.dumps({cache_key: summary}))
    return ModuleSource(content, **summary)


def find_module_spec(module: str) -> ModuleSpec | None:
    """Like `importlib.util.find_spec`, but without importing the parent packages of `module`."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    search_path = None
    if parent := module.rpartition(".")[0]:
        search_path = getattr(find_module_spec(parent), "submodule_search_locations", None)
        if not search_path:
            return None
    specs = (finder.find_spec(module, search_path) for finder in sys.meta_path)
    return next(filter(None, specs), None)


def _summarize_source(content: bytes, package: str) -> dict[str, Any]:
    tree = ast.parse(content, optimize=2)  # 2 removes docstrings
    imports = list(_find_imports(tree, tree, package, is_eager=True))
    return {
        "digest": hashlib.sha256(ast.dump(tree).encode()).hexdigest(),
        "imports": sorted({name for name, _ in imports}),
        "eager_imports": sorted({name for name, is_eager in imports if is_eager}),
    }


def _find_imports(
    node: ast.AST, tree: ast.Module, package: str, is_eager: bool
) -> Iterator[tuple[str, bool]]:
    """Yield each name that is imported under `node`, and whether it is outside any function."""
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    match node:
        case ast.Import() | ast.ImportFrom():
            for name in _list_imported_names(node, tree, package):
                yield _resolve_lazy_name(name), is_eager
        case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            children = node.orelse
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_eager = False
    for child in children:
        if not isinstance(child, ast.expr):  # an expression contains no statement
            yield from _find_imports(child, tree, package, is_eager)


def _list_imported_names(
    statement: ast.Import | ast.ImportFrom, tree: ast.Module, package: str
) -> list[str]:
    if isinstance(statement, ast.ImportFrom):
        if statement.level > len(package.split(".") if package else []):
            return []  # it raises ImportError, as in a script's try: from . import ...
        base = resolve_name("." * statement.level + (statement.module or ""), package)
        members = [alias.name for alias in statement.names]
        if base == "mtm" and members == ["*"]:
            members = list(LAZY_IMPORTS)
        return [base, *(f"{base}.{member}" for member in members)]
    names = [alias.name for alias in statement.names]
    for alias in statement.names:
        bound_module = alias.name if alias.asname else alias.name.partition(".")[0]
        if bound_module == "mtm":  # `mtm.FastMTM` then imports a module
            names += [f"mtm.{name}" for name in _list_attributes(tree, alias.asname or "mtm")]
    return names


def _list_attributes(tree: ast.Module, variable: str) -> list[str]:
    return [
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == variable
    ]


def _resolve_lazy_name(name: str) -> str:
    return LAZY_IMPORTS.get(name.removeprefix("mtm."), name) if is_mtm_module(name) else name
