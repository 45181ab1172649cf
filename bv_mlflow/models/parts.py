"""Looking inside an estimator, without importing its library."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def is_a(thing: Any, *class_names: str, package: str = "sklearn") -> bool:
    return any(base.__name__ in class_names and package_of(base) == package for base in type(thing).__mro__)


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_estimator(thing: Any) -> bool:
    return hasattr(thing, "get_params") and hasattr(thing, "fit") and not isinstance(thing, type)


def parts(estimator: Any) -> Iterator[tuple[str, Any]]:
    """The estimator and those among its parameters, each with the prefix of its own parameters."""
    yield "", estimator
    for name, value in estimator.get_params(deep=True).items():
        if is_estimator(value):
            yield f"{name}__", value


def as_trained(estimator: Any, prefix: str) -> Any:
    """The part with this prefix or, where its owner has fitted a copy in its place, that copy."""
    part = estimator
    for name in prefix.split("__")[:-1]:
        given, learnt = part.get_params().get(name), getattr(part, "__dict__", {})
        copy = learnt.get(f"{name}_", learnt.get("named_estimators_", {}).get(name))
        part = copy if type(copy) is type(given) else given
        if not is_estimator(part):  # a name that is no path, or a copy that was given other steps
            return estimator.get_params()[prefix.removesuffix("__")]
    return part


def fitted_parts(thing: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """The estimators among a fitted model's attributes, at any depth. Of a large ensemble, only the first members."""
    seen = set() if seen is None else seen
    if id(thing) in seen:
        return
    seen.add(id(thing))
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        yield thing
        thing = list(vars(thing).values())
    if isinstance(thing, (list, tuple)):
        for item in thing[:100]:
            if isinstance(item, (list, tuple)) or hasattr(item, "get_params"):
                yield from fitted_parts(item, seen)


def first_step(model: Any) -> Any:
    if is_a(model, "Pipeline"):
        return first_step(model.steps[0][1])
    return first_step(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if is_a(estimator, "Pipeline") else estimator


def takes_documents(model: Any) -> bool:
    """Whether its input is one column of text, and not a table."""
    first = first_step(model)
    if is_a(first, "BaseEstimator") and hasattr(first, "__sklearn_tags__"):
        tags = first.__sklearn_tags__().input_tags
        return tags.string and not tags.two_d_array
    return is_a(first, "_VectorizerMixin")  # scikit-learn before 1.6
