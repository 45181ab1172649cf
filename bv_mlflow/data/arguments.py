"""From the arguments of a Python call to a problem."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..errors import BadInput, nearest
from ..options import HoldOutOptions
from .frames import as_pandas
from .sample import Sample, apart_from, held_out_rows
from .train_test import TrainTest

PER_ROW = {
    "weights": ("sample_weight", "sample_weight_test"),
    "groups": ("groups", "groups_test"),
    "time": ("time", "time_test"),
}


def train_test_from(X: Any, y: Any, given: Mapping[str, Any], classify: bool, options: HoldOutOptions) -> TrainTest:
    """`given` holds X_test, y_test, true_values, and the arguments in PER_ROW."""
    X, y = _rectangular("X", X), _rectangular("y", y)
    others = ("X_test", "y_test", "true_values", *chain(*PER_ROW.values()))
    given = {name: _rectangular(name, given[name]) for name in others}
    X_test, y_test, held = given["X_test"], given["y_test"], None
    per_row = {name: given[train] for name, (train, _) in PER_ROW.items()}
    train = _sample("training", X, {"y": y, **per_row})
    if X_test is None:
        for name in ("y_test", "true_values", *(test for _, test in PER_ROW.values())):
            if given[name] is not None:
                raise BadInput(f"{name} belongs to the test rows, so it needs X_test. Give X_test, or leave it out.")
        held = held_out_rows(train, classify, options.test_size, options.seed)
        test, keep = train.take(held), np.ones(len(train), bool)
        keep[held] = False
    else:
        if y_test is None and y is not None and not _is_name(y, X):
            raise BadInput("X_test needs its outcomes. Give y_test.")
        for name, (_, test_name) in PER_ROW.items():
            if given[test_name] is not None or not _is_name(per_row[name], X):
                per_row[name] = given[test_name]
        per_row["y"], per_row["true_values"] = y if y_test is None else y_test, given["true_values"]
        if isinstance(X, pd.DataFrame) and isinstance(X_test, pd.DataFrame) and y is None and y_test is None:
            per_row["y"] = X.columns[-1]
        test, keep = _sample("test", X_test, per_row, like=train.X), np.ones(len(train), bool)

    apart = keep & apart_from(test, train)
    problem = TrainTest(train if apart.all() else train.take(np.flatnonzero(apart)), test, classify, held)
    if dropped := int(keep.sum() - apart.sum()):
        problem.notes.append(
            f"{dropped:,} training rows were left out: they are in a test group, or not before the test rows."
        )
    return problem


def _rectangular(name: str, given: Any) -> Any:
    # Documents are left out, as NumPy would pad each to the longest.
    if isinstance(given, list | tuple) and not all(isinstance(row, str) for row in given):
        try:
            np.shape(given)
        except ValueError:
            raise BadInput(f"The rows of {name} differ in length. Give each the same number of values.") from None
    return as_pandas(given)


def _is_name(value: Any, X: Any) -> bool:
    return isinstance(value, str) or (isinstance(X, pd.DataFrame) and isinstance(value, int))


def _sample(side: str, X: Any, per_row: dict[str, Any], like: Any = None) -> Sample:
    """A value that names a column is taken out of the features."""
    if per_row["y"] is None:
        if isinstance(X, pd.DataFrame):
            per_row["y"] = X.columns[-1]
        elif np.ndim(X) == 2:
            X, per_row["y"] = np.asarray(X)[:, :-1], np.asarray(X)[:, -1]
        else:
            raise BadInput("There is no outcome. Give y, or a table whose last column is the outcome.")
    names = {role: value for role, value in per_row.items() if _is_name(value, X)}
    for role, name in names.items():
        if not isinstance(X, pd.DataFrame):
            raise BadInput(f"{name!r} names a column, but the {side} features are no DataFrame. Give the values.")
        per_row[role] = _columns(X, [name], side)
    if isinstance(like, pd.DataFrame) and isinstance(X, pd.DataFrame):
        X = _columns(X, list(like.columns), side)
    elif names:
        X = X.drop(columns=list(names.values()))
    return Sample.of(side, X, **per_row)


def _columns(table: pd.DataFrame, names: list[Any], side: str) -> pd.DataFrame:
    for name in names:
        if name not in table.columns:
            raise BadInput(f"The {side} rows have no column {name!r}. {nearest(name, table.columns)}")
    return table if names == list(table.columns) else table[names]
