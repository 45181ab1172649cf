"""Weights inside a constructor's argument, such as a network. `clone` copies them as they are, learnt or not."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import joblib
import numpy as np

from .adapters import is_foreign
from .parts import is_estimator, parts

DEEPEST, MOST_ITEMS = 12, 1000


def notes_on(prefix: str, part: Any) -> list[str]:
    return [
        f"The argument {prefix + name!r} holds weights, and every refit starts from them as they are now. If they "
        "were learnt, their variance is not counted: build it inside fit."
        for name, value in _holders(part).items()
        if not isinstance(value, np.ndarray)  # as a rule a grid or a prior
    ]


def digests(estimator: Any) -> dict[str, str]:
    return {
        prefix + name: joblib.hash(list(_arrays(value)))
        for prefix, part in parts(estimator)
        for name, value in _holders(part).items()
    }


def changed_by_fit(before: Mapping[str, str], refitted: Any) -> list[str]:
    """What `fit` changes now, it also changed when the model was trained."""
    after = digests(refitted) if before else {}
    return [name for name, digest in before.items() if after.get(name) != digest]


def _holders(part: Any) -> dict[str, Any]:
    params = part.get_params(deep=False) if is_foreign(part) else {}
    return {name: value for name, value in params.items() if any(map(np.any, _arrays(value)))}


def _arrays(thing: Any, seen: set[int] | None = None, depth: int = 0, is_cloned: bool = True) -> Iterator[Any]:
    """Those of fractions, of any library. `is_cloned` holds as deep as `clone` empties the estimators it meets."""
    seen = set() if seen is None else seen
    is_code = inspect.isclass(thing) or inspect.ismodule(thing) or inspect.isroutine(thing)
    if is_code or id(thing) in seen or depth > DEEPEST or (is_cloned and is_estimator(thing)):
        return
    seen.add(id(thing))
    if "float" in str(getattr(thing, "dtype", "")) and len(getattr(thing, "shape", ())):
        yield _plain(thing)
        return
    if not isinstance(thing, (Mapping, list, tuple)):
        thing, is_cloned = getattr(thing, "__dict__", {}), False
    for item in list(thing.values() if isinstance(thing, Mapping) else thing)[:MOST_ITEMS]:
        yield from _arrays(item, seen, depth + 1, is_cloned)


def _plain(array: Any) -> Any:
    if hasattr(array, "detach"):  # PyTorch
        return array.detach().cpu().float().numpy()
    return array.tocoo().data if hasattr(array, "tocoo") else np.asarray(array)
