"""A fitted model's predictions, in the one shape that the mathematics takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
