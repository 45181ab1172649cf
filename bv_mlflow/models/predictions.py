"""A fitted model's predictions, in the one shape that the mathematics takes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .adapters import adapter_of
from .messages import Served
from .parts import fitted_parts

PREDICT_AT_ONCE = 100_000


def take(X: Any, rows: NDArray[np.intp]) -> Any:
    """Always a copy, as some models write into their input."""
    if isinstance(X, (pd.DataFrame, pd.Series)):
        part = X.take(rows)
        return part.copy() if len(rows) == len(X) else part  # pandas shares memory when every row is taken
    return X[rows]


def predict(model: Any, X: Any, rows: NDArray[np.intp] | None, classes: Any, hard: bool = False) -> NDArray[np.float64]:
    """Shape (rows, outputs, width). A class that the model never saw gets probability 0."""
    rows = np.arange(X.shape[0]) if rows is None else rows
    chunks = (take(X, rows[at : at + PREDICT_AT_ONCE]) for at in range(0, len(rows), PREDICT_AT_ONCE))
    parts = [_predict(model, chunk, classes, hard) for chunk in chunks]
    prediction = np.concatenate(parts) if parts else np.zeros((0, 1, 1))
    if not np.isfinite(prediction).all():
        raise ValueError("it predicted NaN or infinity")
    return prediction


def _predict(model: Any, X: Any, classes: Any, hard: bool) -> NDArray[np.float64]:
    n_rows = X.shape[0]
    if classes is None:
        return np.asarray(model.predict(X), float).reshape(n_rows, -1, 1)
    if hard or not hasattr(model, "predict_proba"):
        return one_hot(np.asarray(model.predict(X)).reshape(n_rows, -1), classes)
    probabilities, seen = model.predict_proba(X), getattr(model, "classes_", classes[0])
    if len(classes) == 1:
        probabilities, seen = [probabilities], [seen]
    elif not isinstance(probabilities, list):  # several yes/no labels, one column each
        probabilities, seen = [np.column_stack([1 - yes, yes]) for yes in probabilities.T], classes
    prediction = np.zeros((n_rows, len(classes), max(map(len, classes))))
    for output, labels in enumerate(classes):
        prediction[:, output, _codes(seen[output], labels)] = probabilities[output]
    return prediction


def one_hot(labels: NDArray[Any], classes: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
    encoded = np.zeros((len(labels), len(classes), max(map(len, classes))))
    for output, known in enumerate(classes):
        encoded[np.arange(len(labels)), output, _codes(labels[:, output], known)] = 1
    return encoded


def _codes(labels: Any, known: NDArray[Any]) -> NDArray[np.intp]:
    codes = np.minimum(np.searchsorted(known, labels), len(known) - 1)
    if (unknown := known[codes] != labels).any():
        raise ValueError(f"it predicts the label {np.asarray(labels)[unknown].tolist()[0]!r}, which the data lacks")
    return codes


def serve(model: Any, X: Any, rows: NDArray[np.intp] | None, classes: Any, values: Any = None) -> Served:
    """`values` are those of `predict`, where they are known already."""
    values = predict(model, X, rows, classes) if values is None else values
    if classes is None:
        return Served(values, size=recorded_size(model))
    if hasattr(model, "predict_proba"):
        labels = predict(model, X, rows, classes, hard=True).argmax(axis=2)
        return Served(values, labels, has_probabilities=True, size=recorded_size(model))

    margins = None
    if hasattr(model, "decision_function") and len(classes) == 1:
        given = model.decision_function(take(X, np.arange(X.shape[0]) if rows is None else rows))
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        if given.shape[1] == len(model.classes_):  # one-against-one margins belong to no single class
            margins = np.full(values.shape, given.min(), float)
            margins[:, 0, _codes(model.classes_, classes[0])] = given
    return Served(values, values.argmax(axis=2), margins, size=recorded_size(model))


def recorded_size(model: Any) -> float | None:
    sizes = (adapter_of(part).recorded_size(part) for part in chain([model], fitted_parts(model)))
    return next((float(size) for size in sizes if size), None)


def stacked(first: Any, second: Any) -> Any:
    """The rows of two tables of one form."""
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    if not isinstance(first, (pd.DataFrame, pd.Series)):
        return np.concatenate([first, second])
    both = pd.concat([first, second], ignore_index=True)
    if isinstance(first, pd.DataFrame):  # pandas gives up on categories that differ
        return both.astype({name: "category" for name, dtype in first.dtypes.items() if dtype == "category"})
    return both
