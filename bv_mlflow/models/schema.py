"""What a model expects of a table, from its signature and from what it learnt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.utils import get_tags

from .estimators import is_a

Kind = Literal["number", "boolean", "text", "date"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind | None = None
    dtype: str | None = None
    levels: tuple[Any, ...] = ()
    """The categories that the model was trained on."""
    has_gaps: bool | None = None
    categorical: bool = False
    """Whether the model tells categories by pandas' dtype."""


@dataclass(frozen=True)
class Schema:
    columns: Sequence[Column] = ()
    """Empty where the model knows no names."""
    n_columns: int | None = None
    form: Literal["frame", "array", "column"] = "frame"
    classify: bool | None = None
    classes: tuple[Any, ...] = ()


def schema_of(fitted: Any, signature: Sequence[Column], classify: bool) -> Schema:
    names = [str(name) for name in getattr(fitted, "feature_names_in_", ())]
    n_columns = getattr(fitted, "n_features_in_", None)
    if names == [f"Column_{position}" for position in range(len(names))]:  # LightGBM's stand-ins
        names = []
    if any(
        hasattr(part, "booster_") for part in (fitted, *_first_steps(fitted))
    ):  # LightGBM writes spaces as underscores
        spelt = {column.name.replace(" ", "_"): column.name for column in signature}
        names = [spelt.get(name, name) for name in names]
    form: Any = "column" if _takes_documents(fitted) else "array" if n_columns and not names else "frame"

    declared = {column.name: column for column in signature}
    fits_model = n_columns is None or len(signature) == n_columns
    columns = {name: declared.get(name, Column(name)) for name in names or (declared if fits_model else ())}
    for name, learnt in _learnt(fitted, list(columns)):
        if name in columns:
            columns[name] = replace(columns[name], **learnt)
    if form == "column":
        n_columns = 1
    classes = getattr(fitted, "classes_", None) if classify else None
    known = tuple(classes.tolist()) if isinstance(classes, np.ndarray) and classes.ndim == 1 else ()
    return Schema(list(columns.values()), len(columns) or n_columns, form, classify, known)


def _first_steps(model: Any) -> Iterator[Any]:
    while inner := (model.steps[0][1] if is_a(model, "Pipeline") else getattr(model, "best_estimator_", None)):
        yield (model := inner)


def _takes_documents(model: Any) -> bool:
    *_, first = model, *_first_steps(model)
    if not is_a(first, "BaseEstimator"):
        return False
    tags = get_tags(first).input_tags
    return tags.string and not tags.two_d_array


def _inside(thing: Any, seen: set[int]) -> Iterator[Any]:
    if id(thing) in seen:
        return
    seen.add(id(thing))
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        yield thing
        thing = list(vars(thing).values())
    if isinstance(thing, list | tuple):
        for item in thing[:100]:
            if isinstance(item, list | tuple) or hasattr(item, "get_params"):
                yield from _inside(item, seen)


def _learnt(fitted: Any, names: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for part in list(_inside(fitted, set())) or [fitted]:
        own = vars(part)
        if "transformers_" in own:
            yield from _from_column_transformer(part, names)
        elif "categories_" in own and "feature_names_in_" in own:
            yield from _levels(part.feature_names_in_, part.categories_)
        elif own.get("is_categorical_") is not None and is_a(part, "BaseHistGradientBoosting"):
            by_dtype = isinstance(part.categorical_features, str) and "feature_names_in_" in own
            yield from (
                (name, {"categorical": True})
                for name in (part.feature_names_in_[part.is_categorical_] if by_dtype else ())
            )
        elif hasattr(part, "booster_"):
            booster = part.booster_
            positions = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
            spelt = {name.replace(" ", "_"): name for name in names}
            categorical = [spelt.get(booster.feature_name()[at], "") for at in positions if isinstance(at, int)]
            yield from ((name, {"categorical": True}) for name in categorical)
            if len(booster.pandas_categorical or ()) == len(categorical):
                yield from _levels(categorical, booster.pandas_categorical or ())
        elif is_a(part, "XGBModel") and "_Booster" in own:
            booster = part.get_booster()
            typed = zip(booster.feature_names or (), booster.feature_types or (), strict=False)
            yield from ((name, {"categorical": True}) for name, kind in typed if kind == "c")
            if "c" in (booster.feature_types or ()):
                stored = booster.get_categories(export_to_arrow=True).to_arrow() or ()
                yield from ((name, {"levels": tuple(known.to_pylist())}) for name, known in stored if known is not None)


def _from_column_transformer(part: Any, names: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    names = list(getattr(part, "feature_names_in_", names))
    selectors = {name: selector for name, _, selector in part.transformers}
    for step, transformer, taken in part.transformers_:
        if isinstance(taken, str):
            if _takes_documents(transformer):
                yield taken, {"kind": "text", "has_gaps": False}
            continue
        if isinstance(taken, slice | int) or not names or not len(taken):
            continue
        columns = list(taken) if isinstance(np.asarray(taken).tolist()[0], str) else list(np.array(names)[list(taken)])
        if "categor" in str(getattr(selectors.get(step), "dtype_include", "")).lower():
            yield from ((name, {"categorical": True}) for name in columns)
        for encoder in _inside(transformer, set()):
            if len(vars(encoder).get("categories_", ())) == len(columns):
                yield from _levels(columns, encoder.categories_)


def _levels(names: Any, categories: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    return (
        (str(name), {"levels": tuple(np.asarray(known, object).tolist())})
        for name, known in zip(names, categories, strict=True)
    )
