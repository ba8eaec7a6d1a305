"""A digest of the code that a function runs: its module, and every module of ours that it imports, however far away.

Comments, docstrings, layout and imports that serve only type checkers are no part of it.
"""

import ast
import hashlib
import importlib.util
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from circuit_core import IMPORTED_AT

_THIS_PROCESS = uuid.uuid4().hex
_digests_at_import: dict[Path, str] = {}


@dataclass(frozen=True)
class _Source:
    digest: str
    imports: tuple[str, ...]


def code_digest(module: str) -> str:
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imports = _running_source(name)
            waiting += imports
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


def _running_source(module: str) -> tuple[str, tuple[str, ...]]:
    path = _path_of(module)
    if path is None:
        raise ValueError(f"{module} has no source file, so what it computes cannot be cached.")
    modified = path.stat().st_mtime
    source = _read(module, path, modified)
    if not IMPORTED_AT < modified <= time.time():
        _digests_at_import[path] = source.digest
    if _digests_at_import.get(path) == source.digest:
        return source.digest, source.imports
    # It was edited while this process ran, which may hold either version. No other process may trust the result.
    return source.digest + _THIS_PROCESS, source.imports


@cache
def _path_of(module: str) -> Path | None:
    """Found by its name alone: asking Python for `a.b.c` would import `a.b`."""
    top, *inner = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None or spec.origin is None:
        return None
    if not inner:
        return Path(spec.origin)
    stem = Path(spec.origin).parent.joinpath(*inner)
    # Listing the folder tells `Circuit` from `circuit` even where file names ignore case.
    files = *stem.glob("__init__.py"), *(file for file in stem.parent.glob("*.py") if file.stem == stem.name)
    return files[0] if files else None


@cache
def _read(module: str, path: Path, modified: float) -> _Source:
    tree = _WithoutProse().visit(ast.parse(path.read_bytes()))
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    ours = "circuit_core", module.partition(".")[0]
    imports = (name for name in _imported(tree, package) if name.partition(".")[0] in ours and _path_of(name))
    return _Source(hashlib.sha256(ast.dump(tree).encode()).hexdigest(), tuple(imports))


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that is imported, at any depth. Some are modules, and the others are what modules define."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in node.names)


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        if isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING":
            return node.orelse
        return self.generic_visit(node)
