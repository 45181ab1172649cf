"""One refit: a fresh copy of the estimator, with a seed of its own, fitted on some rows."""

from __future__ import annotations

import random
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ..errors import BadInput
from . import folds, held_weights
from .adapters import adapter_of
from .messages import UNCHANGED, Fit, FitData, Refit, Threads
from .parts import final_step, is_a, parts
from .predictions import predict, serve, stacked, take
from .routing import has_weight_requests, library_arguments, routing_of, weight_names
from .targets import TargetForm, target_forms

FOREST_THREADS_FROM_ROWS = 1000
ROWS_COMPARED = 200


class Recipe:
    """An unfitted estimator, with the names of the parameters that each refit sets."""

    def __init__(self, estimator: Any, data: FitData, was_trained: bool = False) -> None:
        """`was_trained` says that the estimator's arguments are those of a fitted model."""
        owners = [(prefix, part, adapter_of(part)) for prefix, part in parts(estimator)]
        at_full_size = {
            prefix + name: value
            for prefix, part, adapter in owners
            for name, value in adapter.settled_at(part, len(data.y)).items()
        }
        self._estimator = clone(estimator).set_params(**at_full_size) if at_full_size else estimator
        self._data = data

        within_reach = {name.rpartition("__")[0] for name in estimator.get_params()}  # a frozen part hides its own

        def settable(names: Iterable[str]) -> list[str]:
            order = {name: at for at, name in enumerate(estimator.get_params())}
            found = (name for name in names if name.rpartition("__")[0] in within_reach)
            return sorted(found, key=lambda name: order.get(name, len(order)))

        self._seeds = settable(prefix + name for prefix, part, adapter in owners for name in adapter.seed_names(part))
        self._jobs = settable(prefix + name for prefix, part, adapter in owners for name in adapter.thread_names(part))
        self._forest_jobs = settable(prefix + "n_jobs" for prefix, part, _ in owners if is_a(part, "BaseForest"))
        self._weight_names = weight_names(estimator)
        self._held_weights = held_weights.digests(estimator) if was_trained else {}
        self._fails_on_all_rows: bool | None = None
        self._target_forms = target_forms(estimator, data.X)

    def refit(self, refit: Refit, threads: Threads) -> Fit:
        started, cpu_before, data = time.perf_counter(), time.process_time(), self._data
        with _seeded(refit.seed), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model, rounds = self._fit(refit, self._settings(refit, threads))
            fit_seconds = time.perf_counter() - started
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

    def fails_on_all_rows(self, failed: Refit, threads: Threads) -> bool:
        """If so, it was not for want of rows that a smaller refit failed."""
        n_rows = len(self._data.y)
        if len(failed.rows) >= n_rows:
            return False
        if self._fails_on_all_rows is None:
            try:
                self.refit(replace(failed, rows=np.arange(n_rows)), threads)
                self._fails_on_all_rows = False
            except Exception:
                self._fails_on_all_rows = True
        return self._fails_on_all_rows

    def fitted(self, seed: int) -> Any:
        """On all the training rows, with the model's own threads and, where it fixes them, its own seeds."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self._fit(Refit(UNCHANGED, np.arange(len(self._data.y)), seed), {})[0]

    def _fit(self, refit: Refit, settings: dict[str, int]) -> tuple[Any, int | None]:
        """No model records in which form it was given the target, so one that fails on the likelier gets the other."""
        errors = []
        for form in self._target_forms:
            try:
                with _seeded(refit.seed):
                    model, rounds = self._fit_copy(self._estimator, form, refit, settings)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                errors.append(error)
                continue
            self._target_forms = [form]
            self._refuse_head_start(model, refit, settings)
            return model, rounds
        raise errors[0]

    def _refuse_head_start(self, model: Any, refit: Refit, settings: dict[str, int]) -> None:
        """An argument that `fit` trains in place does no harm if a second fit, from other weights, ends alike."""
        if changed := held_weights.changed_by_fit(self._held_weights, model):
            with _seeded(refit.seed):
                again, _ = self._fit_copy(model, self._target_forms[0], refit, settings)
            rows, data = refit.rows[:ROWS_COMPARED], self._data
            if not np.allclose(predict(model, data.X, rows, data.classes), predict(again, data.X, rows, data.classes)):
                raise BadInput(
                    f"Its fit goes on training the argument {changed[0]!r}, so every refit would start from what the "
                    "registered model has learnt. Give --factory, with a function that builds an untrained one."
                )
        self._held_weights = {}

    def _fit_copy(
        self, estimator: Any, form: TargetForm, refit: Refit, settings: dict[str, int]
    ) -> tuple[Any, int | None]:
        data = self._data

        def rows(train: Any, test: Any) -> Any:
            if train is None:
                return None
            return stacked(take(train, refit.rows), test) if refit.with_test_rows else take(train, refit.rows)

        X, y, weights = rows(data.X, data.X_test), rows(data.y, data.y_test), rows(data.weights, data.weights_test)
        model = clone(estimator)
        if settings := {**settings, **folds.drawn(model, y, rows(data.groups, _test_groups(data)))}:
            model.set_params(**settings)
        y, rounds = form(y, X, data.target_names), None
        arguments = {} if weights is None else dict.fromkeys(self._weight_names, weights)
        with routing_of(model):
            if refit.change.stops_early:
                left_out = take(data.X, refit.train_rows), data.y[refit.train_rows]
                rounds = _fit_until_no_gain(model, X, y, weights, *left_out)
            else:
                model.fit(X, y, **arguments, **library_arguments(model))
        return model, rounds

    def _settings(self, refit: Refit, threads: Threads) -> dict[str, int]:
        settings = {name: (refit.seed + offset) % 2**31 for offset, name in enumerate(self._seeds)}
        if threads.every_pool:
            settings.update(dict.fromkeys(self._jobs, threads.every_pool))
        if threads.forests and len(refit.rows) >= FOREST_THREADS_FROM_ROWS:
            settings.update(dict.fromkeys(self._forest_jobs, threads.forests))
        return settings


def _test_groups(data: FitData) -> Any:
    """Under codes that no training group has."""
    own = np.arange(data.X_test.shape[0]) if data.groups_test is None else data.groups_test
    return own + len(data.y)


def _fit_until_no_gain(model: Any, X: Any, y: Any, weights: Any, X_left_out: Any, y_left_out: Any) -> int:
    """A booster must see its left-out rows as the steps before it transform them."""
    if is_a(model, "Pipeline") and len(model) > 1:
        steps = model[:-1]
        routed = weight_names(steps) if weights is not None and has_weight_requests(steps) else []
        X, X_left_out = steps.fit_transform(X, y, **dict.fromkeys(routed, weights)), steps.transform(X_left_out)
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
