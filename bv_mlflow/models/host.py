"""One model, and the requests that it answers. The same class runs in a model's process, on Ray and in the caller's."""

from __future__ import annotations

import pickle
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import sklearn
from threadpoolctl import threadpool_limits

from ..errors import BadInput, describe
from . import changes, code, folds, predictions, proposals, saving, snippets
from .adapters import adapter_of
from .estimators import is_classifier, objective_of, unfitted
from .fit import Recipe
from .hyperparameters import hyperparameters_of, masked, secrets_in
from .loading import Loaded
from .messages import (
    UNCHANGED,
    Change,
    Description,
    Failure,
    Fit,
    FitData,
    Logged,
    Refit,
    Saving,
    Schema,
    Served,
    Threads,
)
from .parts import final_step, is_a, parts
from .pyfunc import PyfuncClassifier
from .routing import weight_names


class Host:
    def __init__(self) -> None:
        self._estimator: Any = None
        self._fitted: Any = None
        self._was_trained = False
        self._secrets: set[str] = set()
        self._recipes: dict[str, Recipe] = {}
        self._threads, self._limits = Threads(), ExitStack()

    def answer(self, request: str, *arguments: Any) -> Any:
        """Calls the method of that name. Whatever it raises becomes a `Failure`, with no secret in it."""
        try:
            return getattr(self, request)(*arguments)
        except BadInput as error:
            return self._failure(str(error), "bad input")
        except SystemExit as error:
            return self._failure(describe(error), "exited")
        except Exception as error:
            return self._failure(describe(error), "raised")

    def load(self, logged: Logged) -> Description:
        loaded = Loaded(logged, self._secrets)
        self._estimator, self._fitted = loaded.estimator, loaded.fitted
        self._was_trained = logged.factory is None
        return loaded.complete(self._describe(loaded.notes), self._secrets)

    def adopt(self, estimator: Any) -> Description:
        """For an estimator that the caller holds."""
        self._fitted = estimator
        self._estimator, notes = unfitted(estimator)
        self._secrets = secrets_in(self._estimator.get_params())
        return self._describe(notes)

    def pack(self) -> bytes:
        """All that another process needs in order to refit the model. The driver forwards it unopened."""
        try:
            state = self._estimator, self._was_trained, sklearn.get_config()
            return pickle.dumps((sys.path, code.pickle_by_value(state)))
        except (TypeError, pickle.PicklingError) as error:
            raise BadInput(f"The model cannot be sent to Ray ({error}). Use workers=1.") from error

    def unpack(self, packed: bytes) -> None:
        path, pickled = pickle.loads(packed)
        # On the same machine, these hold the modules that a model imports only as it fits.
        sys.path[:0] = [folder for folder in path if folder not in sys.path and not code.is_installed(folder)]
        self._estimator, self._was_trained, config = pickle.loads(pickled)
        self._secrets = secrets_in(self._estimator.get_params())
        sklearn.set_config(**{name: value for name, value in config.items() if name in sklearn.get_config()})

    def use(self, data: FitData, threads: Threads) -> None:
        """Sets the rows that later requests refer to."""
        self.release()
        self._data = data
        self.limit(threads)

    def limit(self, threads: Threads) -> None:
        if threads == self._threads:
            return
        self._limits.close()
        self._threads = threads
        if threads.every_pool:
            self._limits.enter_context(threadpool_limits(threads.every_pool))
        elif threads.blas:
            self._limits.enter_context(threadpool_limits(threads.blas, "blas"))

    def release(self) -> None:
        self.limit(Threads())
        self._recipes.clear()

    def serve(self, train_rows: Any = None) -> Served:
        """What the registered weights say of the test rows, or else of these training rows."""
        data = self._data
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fitted = self._fitted.for_classes(data) if isinstance(self._fitted, PyfuncClassifier) else self._fitted
            return predictions.serve(fitted, data.X_test if train_rows is None else data.X, train_rows, data.classes)

    def propose(self, best: Change, is_first: bool) -> list[Change]:
        return proposals.propose(self._estimator, best, len(self._data.y), is_first)

    def finishing(self) -> dict[str, Any]:
        return proposals.finishing(self._estimator)

    def snippet(self, change: Change) -> str:
        return masked(snippets.snippet(self._estimator, change), self._secrets)

    def save(self, change: Change, where: Saving) -> dict[str, str]:
        """Gives the hyperparameters of what was saved."""
        estimator = self.build(change)
        libraries = {adapter_of(part).distribution for _, part in parts(estimator)} - {""}
        saving.save(Recipe(estimator, self._data).fitted(where.seed), self._data.X, where, sorted(libraries))
        return hyperparameters_of(estimator, self._secrets)

    def refit(self, refit: Refit) -> Fit:
        if refit.change.name not in self._recipes:
            self._recipes[refit.change.name] = Recipe(self.build(refit.change), self._data, self._was_trained)
        recipe = self._recipes[refit.change.name]
        try:
            return recipe.refit(refit, self._threads)
        except BadInput:
            raise
        except Exception as error:
            if refit.change == UNCHANGED and recipe.fails_on_all_rows(refit, self._threads):
                raise BadInput(f"{describe(error)}\nIt fails on all the training rows too.") from error
            raise

    def refit_each(self, refits: Sequence[Refit]) -> list[Fit | Failure]:
        return [self.answer("refit", refit) for refit in refits]

    def build(self, change: Change) -> Any:
        return changes.changed(self._estimator, change)

    def build_pickled(self, change: Change) -> bytes:
        return code.pickle_by_value(self.build(change))

    def _failure(self, cause: str, kind: Any) -> Failure:
        return Failure(masked(cause, self._secrets), masked(traceback.format_exc(), self._secrets), kind)

    def _describe(self, notes: Sequence[str]) -> Description:
        estimator = self._estimator
        return Description(
            estimator=type(final_step(estimator)).__name__,
            schema=Schema(classify=is_classifier(estimator)),
            gives_probabilities=hasattr(estimator, "predict_proba"),
            takes_weights=bool(weight_names(estimator)),
            needs_groups=folds.needs_groups(estimator),
            hyperparameters=hyperparameters_of(estimator, self._secrets),
            parameter_names=list(estimator.get_params()),
            aliases=dict(adapter_of(final_step(estimator)).aliases),
            objective=objective_of(estimator),
            has_frozen_parts=any(is_a(part, "FrozenEstimator") for _, part in parts(estimator)),
            has_class_weights=any(
                adapter_of(part).has_class_weights(part) or hasattr(part, "fit_resample")
                for _, part in parts(estimator)
            ),
            is_constrained=any(
                adapter_of(part).is_constrained(part) or adapter_of(part).has_custom_objective(part)
                for _, part in parts(estimator)
            ),
            is_worth_bagging=adapter_of(final_step(estimator)).is_worth_bagging(final_step(estimator)),
            notes=[masked(note, self._secrets) for note in notes],
        )
