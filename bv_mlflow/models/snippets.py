"""A changed model as Python source, to paste into a training script that calls its own estimator `model`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterable, Mapping, Sequence
from operator import methodcaller
from typing import Any, cast

import numpy as np
import pandas as pd

from .changes import changed
from .hyperparameters import hyperparameters_of
from .messages import Change
from .parts import final_step, is_a, parts

LINE_WIDTH = 100
ALIASES = {"numpy": "np", "pandas": "pd"}


def snippet(estimator: Any, change: Change) -> str:
    writer = _Writer()
    own = "clone(model)"
    if change.params:
        own += writer.call(".set_params", [], change.params, "")
    new = changed(estimator, change)

    if change.kind == "hyperparameter":
        source = own
    elif change.kind == "bagging":
        prefix = next(prefix for prefix, part in parts(estimator) if part is final_step(estimator))
        name = prefix.removesuffix("__")
        inner = getattr(final_step(new), "estimator", None) or final_step(new).base_estimator
        writer.known[id(inner)] = f"clone(model.get_params()[{name!r}])" if name else "clone(model)"
        source = writer.source(final_step(new))
        source = f"clone(model).set_params({name}={source})" if name else source
    else:
        same = changed(estimator, Change(params=change.params))
        alike = (part for _, part in parts(new) if type(part) is type(same))
        writer.known = {id(part): own for part in alike if hyperparameters_of(part, ()) == hyperparameters_of(same, ())}
        source = writer.source(new)
    if "clone(" in source:
        writer.imports.add("from sklearn.base import clone")
    return "\n".join(
        [*sorted(writer.imports, key=lambda line: (line.startswith("from"), line)), "", f"remedy = {source}"]
    )


class _Writer:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.known: dict[int, str] = {}

    def source(self, thing: Any, indent: str = "") -> str:
        if id(thing) in self.known:
            return self.known[id(thing)].replace("\n", f"\n{indent}")
        if is_a(thing, "BaseEstimator", "BaseCrossValidator"):
            return self._instance(thing, indent)
        if isinstance(thing, np.ndarray):
            return self.source(thing.tolist(), indent)
        if (
            isinstance(thing, list)
            and len(thing) > 2
            and all(type(item) is int for item in thing)
            and thing == list(range(thing[0], thing[-1] + 1))
        ):
            return f"list(range({thing[0]}, {thing[-1] + 1}))"
        if isinstance(thing, (list, tuple)):
            items = [self.source(item, f"{indent}    ") for item in thing]
            return (
                _wrapped("[", items, "]", indent)
                if isinstance(thing, list)
                else _wrapped("(", items, ",)" if len(items) == 1 else ")", indent)
            )
        if isinstance(thing, dict):
            return _wrapped(
                "{", [f"{key!r}: {self.source(value, f'{indent}    ')}" for key, value in thing.items()], "}", indent
            )
        if isinstance(thing, methodcaller):
            maker, arguments = cast("tuple[Any, ...]", thing.__reduce__())
            given = (*getattr(maker, "args", ()), *arguments)
            return self.call(self._name(methodcaller), given, getattr(maker, "keywords", {}), indent)
        if isinstance(thing, (pd.Timestamp, pd.Timedelta)):
            self.imports.add("import pandas as pd")
            return f"pd.{thing!r}"
        if isinstance(thing, (float, np.generic)):
            value = np.asarray(thing).item()
            return f"float('{value}')" if isinstance(value, float) and not np.isfinite(value) else repr(value)
        return self._name(thing) if callable(thing) else repr(thing)

    def call(self, name: str, arguments: Iterable[Any], keywords: Mapping[str, Any], indent: str) -> str:
        inner = f"{indent}    "
        written = [self.source(argument, inner) for argument in arguments]
        for key, value in keywords.items():
            text = self.source(value, inner)
            written.append(f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}")
        return _wrapped(f"{name}(", written, ")", indent)

    def _instance(self, thing: Any, indent: str) -> str:
        if is_a(thing, "Pipeline"):
            from sklearn.pipeline import make_pipeline

            return self.call(self._name(make_pipeline), [step for _, step in thing.steps], {}, indent)
        defaults = {name: parameter.default for name, parameter in inspect.signature(type(thing)).parameters.items()}
        values = {name: vars(thing).get(name, default) for name, default in defaults.items()}
        given = {name: value for name, value in values.items() if not _is_same(value, defaults[name])}
        return self.call(self._name(type(thing)), [], given, indent)

    def _name(self, thing: Any) -> str:
        """Under the shortest public module that has it."""
        path = thing.__module__.split(".")
        modules = (".".join(path[:depth]) for depth in range(1, len(path) + 1))
        module = next(name for name in modules if getattr(sys.modules[name], thing.__name__, None) is thing)
        if module in ALIASES:
            self.imports.add(f"import {module} as {ALIASES[module]}")
            return f"{ALIASES[module]}.{thing.__name__}"
        if module != "builtins":
            self.imports.add(f"from {module} import {thing.__name__}")
        return thing.__name__


def _is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and repr(value) == repr(default)


def _wrapped(opening: str, items: Sequence[str], closing: str, indent: str) -> str:
    line = f"{opening}{', '.join(items)}{closing}"
    if "\n" not in line and len(indent) + len(line) <= LINE_WIDTH:
        return line
    return opening + "".join(f"\n{indent}    {item}," for item in items) + f"\n{indent}{closing.lstrip(',')}"
