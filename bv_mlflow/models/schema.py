"""What a model expects of a table, from its signature and from what it learnt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .adapters import adapter_of
from .messages import Column, Schema
from .parts import first_step, fitted_parts, takes_documents


def schema_of(fitted: Any, signature: Sequence[Column], classify: bool) -> Schema:
    first = first_step(fitted)
    names = adapter_of(first).feature_names(first, signature)
    n_columns = getattr(fitted, "n_features_in_", None)

    form: Any = "frame"
    if takes_documents(fitted):
        form, n_columns = "column", 1
    elif n_columns and not names:
        form = "array"

    declared = {column.name: column for column in signature}
    if not names and n_columns in (None, len(signature)):
        names = list(declared)
    columns = {name: declared.get(name, Column(name)) for name in names}
    for part in list(fitted_parts(fitted)) or [fitted]:
        for name, facts in adapter_of(part).column_facts(part, names):
            if name in columns:
                columns[name] = replace(columns[name], **facts)
    intervals = _intervals_known_to(fitted)
    for name, column in columns.items():
        if intervals.intersection(column.levels):
            columns[name] = replace(column, dtype="interval")

    classes = getattr(fitted, "classes_", None) if classify else None
    known = tuple(classes.tolist()) if isinstance(classes, np.ndarray) and classes.ndim == 1 else ()
    return Schema(list(columns.values()), len(columns) or n_columns, form, classify, known)


def _intervals_known_to(fitted: Any) -> set[str]:
    """Levels leave this process as text, but an encoder that learnt `pd.cut`'s intervals does not know their text."""
    learnt = (known for part in fitted_parts(fitted) for known in getattr(part, "__dict__", {}).get("categories_", ()))
    return {str(level) for known in learnt for level in np.ravel(known) if isinstance(level, pd.Interval)}
