"""The code that a model runs: finding it, hashing it, and sending it along with the model."""

from __future__ import annotations

import ast
import hashlib
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

PACKAGE = __name__.partition(".")[0]


def is_installed(path: str) -> bool:
    return _is_in_site_packages(path) or is_standard(path)


def is_standard(path: str) -> bool:
    return Path(path).is_relative_to(Path(os.__file__).parent) and not _is_in_site_packages(path)


def _is_in_site_packages(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def loaded_files() -> dict[str, str]:
    """The file of each module that is imported, other than this package's."""
    modules = {name: vars(module) for name, module in list(sys.modules.items()) if hasattr(module, "__dict__")}
    return {
        name: attributes["__file__"]
        for name, attributes in modules.items()
        if isinstance(attributes.get("__file__"), str)
        and attributes.get("__name__") == name
        and name.partition(".")[0] not in (PACKAGE, "__main__")
    }


def with_their_imports(names: Iterable[str]) -> dict[str, str]:
    """The files of these modules and of all that they import, even inside a function, as far as none is installed."""
    files: dict[str, str] = {}
    waiting, seen = list(names), {PACKAGE, "__main__"}
    while waiting:
        name = waiting.pop()
        if not name or name in seen or name.startswith(f"{PACKAGE}."):
            continue
        seen.add(name)
        spec = _locate(name)
        if spec and spec.has_location and spec.origin and not is_installed(spec.origin):
            files[name] = spec.origin
            waiting += [name.rpartition(".")[0], *_imports_of(spec.origin, spec.parent)]
    return files


def _locate(name: str) -> ModuleSpec | None:
    """Without running any module."""
    parent, _, _ = name.rpartition(".")
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not parent:
        return find_spec(name)
    package = _locate(parent)
    if package is None or not package.submodule_search_locations:
        return None
    with suppress(KeyError):  # a folder without __init__.py, inside a package that is not imported yet
        return PathFinder.find_spec(name, list(package.submodule_search_locations))
    return None


def _imports_of(file: str, package: str | None) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, ImportError):  # compiled, or not meant for this Python
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def names_used_by(thing: Any) -> set[str]:
    """Code that was pickled by value has no file to read, but the modules that it imports are among its names."""
    names: set[str] = set()

    class Reader(cloudpickle.CloudPickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, CodeType):
                names.update(part.co_names)
            return super().reducer_override(part)

    with suppress(Exception):  # such a model still runs in one process
        Reader(io.BytesIO()).dump(thing)
    return names


def pickle_by_value(thing: Any) -> bytes:
    with local_modules_by_value():
        return cloudpickle.dumps(thing)


@contextmanager
def local_modules_by_value() -> Iterator[None]:
    """Pickles then hold the modules that another process may lack: those that are not installed, unless compiled."""
    local = {name: file for name, file in loaded_files().items() if not is_installed(file)}
    compiled = {name.partition(".")[0] for name, file in local.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    names = {name for name in local if name.partition(".")[0] not in compiled}
    with ExitStack() as undo:
        for name in names - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield
