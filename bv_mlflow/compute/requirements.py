"""The libraries that a model was logged with, and whether the present ones are the same."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..models.adapters import ADAPTERS
from .environments import REQUIREMENTS, Environment

TOOLS = ("mlflow", "mlflow-skinny", "mlflow-tracing", "cloudpickle", "skops", "psutil", "pip", "setuptools", "wheel")
"""These load a model and have no say in what it predicts, so other versions will do."""
NEEDED_TO_REFIT = ("pandas", "pyarrow", "scikit-learn", "threadpoolctl", "cloudpickle", "setuptools<80")
"""Older MLflows need the pkg_resources of an older setuptools."""
SAME_LIBRARY = {"xgboost-cpu": "xgboost"}
OLDEST_PYTHON = (3, 9)
CONSTRAINTS = "constraints.txt"


class LoggedLibraries:
    def __init__(self, folder: Path, flavors: Mapping[str, Mapping[str, Any]], mlflow_version: str | None) -> None:
        self._folder, self._mlflow_version = folder, mlflow_version
        self.lines = _lines(folder / REQUIREMENTS) or _conda_lines(folder / "conda.yaml")
        self._in_mlmodel = [
            Requirement(f"{adapter.distribution}=={version}")
            for adapter in ADAPTERS
            if (version := flavors.get(adapter.package, {}).get(adapter.version_key))
        ]
        logged_python = re.findall(r"\d+", str(flavors.get("python_function", {}).get("python_version", "")))
        self._python = tuple(map(int, logged_python[:2])) or sys.version_info[:2]

    def differences(self) -> list[str]:
        """Between what was logged and what is here."""
        installed = installed_versions()
        constraints = [r for r in _parsed(_lines(self._folder / CONSTRAINTS)) if _name(r) in installed]
        found = {}
        for requirement in (*_parsed(self.lines), *constraints, *self._in_mlmodel):
            name = _name(requirement)
            if name in TOOLS or (requirement.marker and not requirement.marker.evaluate()):
                continue
            if name not in installed or not requirement.specifier.contains(installed[name], prereleases=True):
                found[name] = f"{name}{requirement.specifier} (here: {installed.get(name, 'none')})"
        if self._python != sys.version_info[:2]:
            found["python"] = "Python {}.{} (here: {}.{})".format(*self._python, *sys.version_info[:2])
        return list(found.values())

    def environment(self) -> Environment:
        # A library's version in MLmodel is the one that saved the model, whatever the requirements say.
        saved_with = {_name(requirement): str(requirement.specifier) for requirement in self._in_mlmodel}
        lines, named = [], set()
        for line in self.lines:
            for requirement in _parsed([line]):
                named.add(name := _name(requirement))
                if name in saved_with and not requirement.url:
                    line = f"{requirement.name}{saved_with[name]}"
            lines.append(line)
        if named.isdisjoint(("mlflow", "mlflow-skinny")):
            lines.append(f"mlflow=={self._mlflow_version}" if self._mlflow_version else "mlflow")
        lines += [str(r) for r in (*self._in_mlmodel, *_parsed(NEEDED_TO_REFIT)) if _name(r) not in named]

        beside = [*self._folder.glob(CONSTRAINTS), *sorted(self._folder.rglob("*.whl"))]
        files = {path.relative_to(self._folder).as_posix(): path.read_bytes() for path in beside}
        python = "{}.{}".format(*max(self._python, OLDEST_PYTHON))
        return Environment(python, files | {REQUIREMENTS: "\n".join(lines).encode()})


def _lines(file: Path) -> list[str]:
    lines = file.read_text("utf-8").splitlines() if file.is_file() else []
    return list(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)))


def _conda_lines(file: Path) -> list[str]:
    """The oldest models have no requirements.txt."""
    dependencies = yaml.safe_load(file.read_bytes()).get("dependencies", ()) if file.is_file() else ()
    return [line for entry in dependencies if isinstance(entry, dict) for line in entry.get("pip") or ()]


def _parsed(lines: Iterable[str]) -> Iterator[Requirement]:
    """Options and paths are left to uv."""
    for line in lines:
        with suppress(InvalidRequirement):
            yield Requirement(line.partition(" --hash")[0])


def _name(requirement: Requirement) -> str:
    name = canonicalize_name(requirement.name)
    return SAME_LIBRARY.get(name, name)


def installed_versions() -> dict[str, str]:
    """From the names of their folders, which is many times quicker than reading their metadata."""
    versions: dict[str, str] = {}
    for entry in sys.path:
        for path in (*Path(entry).glob("*.dist-info"), *Path(entry).glob("*.egg-info")):
            name, _, rest = path.stem.partition("-")
            with suppress(InvalidRequirement):
                versions.setdefault(_name(Requirement(name)), rest.partition("-")[0] or metadata.version(name))
    return versions
