"""One refit: a fresh copy of the estimator, with a seed of its own, fitted on some rows."""

from __future__ import annotations

import random
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from .adapters import adapter_of
from .estimators import weight_name
from .messages import Fit, FitData, Refit, Threads
from .parts import final_step, is_a, parts
from .predictions import predict, serve, stacked, take

FOREST_THREADS_FROM_ROWS = 1000


class Recipe:
    """An unfitted estimator, with the names of the parameters that each refit sets."""

    def __init__(self, estimator: Any, data: FitData) -> None:
        owners = [(prefix, part, adapter_of(part)) for prefix, part in parts(estimator)]
        at_full_size = {
            prefix + name: value
            for prefix, part, adapter in owners
            for name, value in adapter.settled_at(part, len(data.y)).items()
        }
        self._estimator = clone(estimator).set_params(**at_full_size) if at_full_size else estimator
        self._data = data

        def settable(names: Iterable[str]) -> list[str]:
            wanted = set(names)
            return [name for name in estimator.get_params() if name in wanted]  # a frozen part hides its own

        self._seeds = settable(prefix + name for prefix, part, adapter in owners for name in adapter.seed_names(part))
        self._jobs = settable(prefix + name for prefix, part, adapter in owners for name in adapter.thread_names(part))
        self._forest_jobs = settable(prefix + "n_jobs" for prefix, part, _ in owners if is_a(part, "BaseForest"))
        self._weight_name = weight_name(estimator)

    def refit(self, refit: Refit, threads: Threads) -> Fit:
        started, cpu_before, data = time.perf_counter(), time.process_time(), self._data
        X, y = take(data.X, refit.rows), data.y[refit.rows]
        weights = None if data.weights is None else data.weights[refit.rows]
        if refit.with_test_rows:
            X, y = stacked(X, data.X_test), stacked(y, data.y_test)
            weights = None if weights is None else stacked(weights, data.weights_test)

        with _seeded(refit.seed), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = clone(self._estimator)
            if settings := self._settings(refit, threads):
                model.set_params(**settings)
            rounds = None
            if refit.change.stops_early:
                rounds = _fit_until_no_gain(
                    model, X, y, weights, take(data.X, refit.train_rows), data.y[refit.train_rows]
                )
            else:
                model.fit(X, y, **({} if weights is None else {self._weight_name: weights}))
            fit_seconds = time.perf_counter() - started
            del X, y
            test = predict(model, data.X_test, refit.test_rows, data.classes, refit.hard_labels)
            train = predict(model, data.X, refit.train_rows, data.classes, refit.hard_labels)
            served = None
            if refit.serve == "test":
                served = serve(model, data.X_test, refit.test_rows, data.classes, test)
            elif refit.serve == "train":
                served = serve(model, data.X, refit.train_rows, data.classes, train)

        converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return Fit(
            test,
            train,
            converged,
            time.perf_counter() - started,
            time.process_time() - cpu_before,
            served,
            fit_seconds,
            rounds,
        )

    def fitted(self, seed: int) -> Any:
        """On all the training rows, with the model's own threads and, where it fixes them, its own seeds."""
        model, data = clone(self._estimator), self._data
        with _seeded(seed), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.fit(
                take(data.X, np.arange(len(data.y))),
                data.y.copy(),
                **({} if data.weights is None else {self._weight_name: data.weights}),
            )
        return model

    def _settings(self, refit: Refit, threads: Threads) -> dict[str, int]:
        settings = {name: (refit.seed + offset) % 2**31 for offset, name in enumerate(self._seeds)}
        if threads.every_pool:
            settings.update(dict.fromkeys(self._jobs, threads.every_pool))
        if threads.forests and len(refit.rows) >= FOREST_THREADS_FROM_ROWS:
            settings.update(dict.fromkeys(self._forest_jobs, threads.forests))
        return settings


def _fit_until_no_gain(model: Any, X: Any, y: Any, weights: Any, X_left_out: Any, y_left_out: Any) -> int:
    """A booster must see its left-out rows as the steps before it transform them."""
    if is_a(model, "Pipeline") and len(model) > 1:
        steps = model[:-1]
        X, X_left_out = steps.fit_transform(X, y), steps.transform(X_left_out)
        model.steps[:-1] = steps.steps
    booster = final_step(model)
    return adapter_of(booster).fit_until_no_gain(booster, X, y, weights, X_left_out, y_left_out)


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
