"""One refit. Ray's workers get this module by value, so it imports nothing else of the package."""

import faulthandler
import random
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

PREDICT_AT_ONCE = 100_000


@dataclass(frozen=True)
class Data:
    X: Any
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    X_test: Any
    classes: Sequence[NDArray[Any]] | None
    """The labels of each output; None for regression."""


@dataclass(frozen=True)
class Recipe:
    """An unfitted estimator, with the names of the parameters that each refit sets."""

    name: str
    estimator: Any
    seeds: Sequence[str] = ()
    jobs: Sequence[str] = ()
    forest_jobs: Sequence[str] = ()
    weight_names: Sequence[str] = ()
    hard_labels: bool = False


@dataclass(frozen=True)
class Refit:
    recipe: Recipe
    rows: NDArray[np.intp]
    seed: int
    test_rows: NDArray[np.intp] | None = None
    """The test rows to predict; None for all."""
    train_rows: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    """Training rows to predict as well."""


class Fit(NamedTuple):
    test: NDArray[np.float64]
    train: NDArray[np.float64]
    converged: bool
    seconds: float


def take(X: Any, rows: NDArray[np.intp]) -> Any:
    """Always a copy, as some models write into their input."""
    if isinstance(X, pd.DataFrame | pd.Series):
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


def run(refit: Refit, data: Data, settings: Mapping[str, Any]) -> Fit:
    started, recipe = time.perf_counter(), refit.recipe
    seeds = {name: (refit.seed + offset) % 2**31 for offset, name in enumerate(recipe.seeds)}
    weights = {} if data.weights is None else dict.fromkeys(recipe.weight_names, data.weights[refit.rows])
    with _seeded(refit.seed), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = clone(recipe.estimator)
        if seeds or settings:
            model.set_params(**seeds, **settings)
        model.fit(take(data.X, refit.rows), data.y[refit.rows], **weights)
        test = predict(model, data.X_test, refit.test_rows, data.classes, recipe.hard_labels)
        train = predict(model, data.X, refit.train_rows, data.classes, recipe.hard_labels)
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return Fit(test, train, converged, time.perf_counter() - started)


def run_on_worker(
    batch: Sequence[dict[str, Any]],
    data: Data,
    config: Mapping[str, Any],
    threads: int,
    timeout: float | None,
    *recipes: Recipe,
) -> list[tuple[Any, ...] | str]:
    """Refits come as plain fields, and go as plain tuples or an error's text: classes are slow or unsafe to send."""
    results: list[tuple[Any, ...] | str] = []
    with config_context(**config), threadpool_limits(threads):
        for fields, recipe in zip(batch, recipes, strict=True):
            if timeout:  # ends the worker even inside native code
                faulthandler.dump_traceback_later(timeout, exit=True, file=sys.__stderr__ or 2)
            try:
                results.append(tuple(run(Refit(recipe, **fields), data, dict.fromkeys(recipe.jobs, threads))))
            except Exception as error:
                results.append(describe(error))
            finally:
                faulthandler.cancel_dump_traceback_later()
    return results


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip()


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For models that draw from the global generators."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
