"""Brings this package into a process that does not have it: a model's environment, or a Ray worker on another node.

It is sent as text or by value, so it imports only the standard library.
"""

from __future__ import annotations

import pickle
import socket
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any


class SourceImporter:
    """Imports modules from their sources, which it holds by their relative paths."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if file in self.sources:
                return ModuleSpec(name, self, origin=file, is_package=file.endswith("__init__.py"))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        file = module.__spec__.origin
        exec(compile(self.sources[file], file, "exec", dont_inherit=True), vars(module))


class RayActor:
    """Makes the package importable, and leaves the rest to `worker.Worker`."""

    def start(self, sources: dict[str, str], *arguments: Any) -> Any:
        sys.meta_path.insert(0, SourceImporter(sources))
        self._worker = import_module("bv_mlflow.compute.worker").Worker()
        return self._worker.start(*arguments)

    def exchange(self, request: Any) -> Any:
        return self._worker.exchange(request)


if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)  # not the working folder
    sources, own_path, libraries = pickle.load(sys.stdin.buffer)
    sys.path[:] = own_path or sys.path
    sys.meta_path.insert(0, SourceImporter(sources))
    import_module("bv_mlflow.models.launcher").launch_on_request(socket.socket(fileno=int(sys.argv[1])), libraries)
