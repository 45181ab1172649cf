"""Loading a model: its fitted weights, an unfitted copy, and what it expects of a table."""

import contextlib
import hashlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel

from ..errors import BadInput, listing, nearest, redact
from ..models import lightgbm_flavor, xgboost_flavor
from ..models.estimators import final_step, is_classifier, unfitted
from ..models.fit import describe
from ..models.schema import Column, Schema, schema_of
from ..options import ModelOptions
from ..results.analysis import ModelInfo
from ..values import literal
from .store import Store
from .versions import ResolvedModel

FLAVORS = ("sklearn", "xgboost", "lightgbm")
KINDS = {"boolean": "boolean", "string": "text", "datetime": "date"}
NUMBERS = {"integer": "int32", "long": "int64", "float": "float32", "double": "float64"}


@dataclass(frozen=True)
class Model:
    reference: ResolvedModel
    info: ModelInfo
    identity: str
    """Changes with the weights, the hyperparameters or a factory's code."""
    estimator: Any
    fitted: Any
    schema: Schema
    notes: list[str]


def load(store: Store, reference: ResolvedModel, options: ModelOptions) -> Model:
    try:
        folder = store.download(reference.location)
        mlmodel = MLmodel.load(str(folder))
    except (MlflowException, OSError) as error:
        raise BadInput(
            f"The model's files at {reference.location} cannot be read: {error}. Check the URI, or log it again."
        ) from None
    flavor = next((name for name in FLAVORS if name in mlmodel.flavors), None)
    if flavor is None and not options.factory:
        raise BadInput(
            f"A model of the flavors {listing(mlmodel.flavors)} cannot be refitted by itself. "
            "Give --factory module:function, which builds an estimator from the logged params."
        )
    model_id, run_id = reference.model_id or mlmodel.model_id, reference.run_id or mlmodel.run_id
    fitted, overrides = _load_flavor(flavor or "pyfunc", folder), dict(options.params or {})
    source, estimator, notes = "", None, list[str]()
    if flavor == "xgboost":
        fitted = xgboost_flavor.as_estimator(fitted)
    if options.factory:
        estimator, source = _from_factory(options.factory, _logged_params(store, model_id, run_id))
    elif flavor == "xgboost":
        estimator, notes = xgboost_flavor.recover(fitted, _logged_params(store, model_id, run_id), overrides)
    elif flavor == "lightgbm":
        estimator, fitted = lightgbm_flavor.recover(fitted)

    estimator, more_notes = unfitted(fitted if estimator is None else estimator)
    _override(estimator, overrides)
    classify = is_classifier(estimator)
    if flavor is None and classify:
        fitted = _Pyfunc(fitted)
    hyperparameters = hyperparameters_of(estimator)
    info = ModelInfo(
        name=reference.name,
        version=reference.version,
        model_id=model_id,
        source_run_id=run_id,
        created_ms=_created(store, model_id) or reference.created_ms,
        estimator=type(final_step(estimator)).__name__,
        hyperparameters=hyperparameters,
        what_if={name: show(value) for name, value in overrides.items()},
    )
    identity = hashlib.sha256(repr((_digest(folder), hyperparameters, source, overrides)).encode()).hexdigest()
    return Model(
        reference,
        info,
        identity,
        estimator,
        fitted,
        schema_of(fitted, _signature(mlmodel), classify),
        notes + more_notes,
    )


def _load_flavor(flavor: str, folder: Path) -> Any:
    """Through MLflow's own loaders alone, so that its switches against running a model's code hold."""
    try:
        return getattr(mlflow, flavor).load_model(str(folder))
    except ModuleNotFoundError as error:
        raise BadInput(
            f"The model needs the module {error.name!r}. Install it, or log the model with code_paths."
        ) from None
    except Exception as error:
        raise BadInput(f"The model cannot be loaded. {describe(error)}") from error


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _created(store: Store, model_id: str | None) -> int | None:
    with contextlib.suppress(MlflowException):
        return store.client.get_logged_model(model_id).creation_timestamp if model_id else None
    return None


def _logged_params(store: Store, model_id: str | None, run_id: str | None) -> dict[str, Any]:
    """Either record may be gone, or in another store."""
    params: dict[str, str] = {}
    with contextlib.suppress(MlflowException):
        params |= store.client.get_run(run_id).data.params if run_id else {}
    with contextlib.suppress(MlflowException):
        params |= store.client.get_logged_model(model_id).params if model_id else {}
    return {name: literal(value) for name, value in params.items()}


def _from_factory(factory: str | Callable[..., Any], params: dict[str, Any]) -> tuple[Any, str]:
    try:
        if isinstance(factory, str):
            module, _, name = factory.partition(":")
            sys.path.insert(0, str(Path.cwd()))
            factory = getattr(importlib.import_module(module), name)
        estimator = factory(params)  # type: ignore[operator]
    except Exception as error:
        raise BadInput(
            f"The factory failed. {describe(error)}. Give module:function, where the function takes the logged "
            f"params as a dict ({listing(params) or 'there are none'}) and returns an estimator."
        ) from error
    try:
        return estimator, inspect.getsource(inspect.getmodule(factory))  # type: ignore[arg-type]
    except (OSError, TypeError):
        return estimator, repr(factory)


def parameter_name(estimator: Any, name: str) -> str:
    """Inside a Pipeline, the last part of a name is enough where it is unique."""
    known = estimator.get_params()
    matches = [name] if name in known else [full for full in known if full.endswith(f"__{name}")]
    if len(matches) != 1:
        hint = f"Choose from: {listing(matches)}." if matches else nearest(name, known)
        raise BadInput(f"{name!r} names no single hyperparameter of this model. {hint}")
    return matches[0]


def _override(estimator: Any, overrides: Mapping[str, Any]) -> None:
    for name, value in overrides.items():
        estimator.set_params(**{parameter_name(estimator, name): value})


def hyperparameters_of(estimator: Any) -> dict[str, str]:
    params = estimator.get_params(deep=True).items()
    holds_models = re.compile(r"(^|__)(steps|transformers|transformer_list|estimators)$")
    return {"class": type(estimator).__name__} | {
        name: show(value) for name, value in params if not holds_models.search(name)
    }


def show(value: Any) -> str:
    text = type(value).__name__ if hasattr(value, "get_params") and hasattr(value, "fit") else str(value)
    return redact(re.sub(r" at 0x[0-9a-fA-F]+", "", text))[:1000]


def _signature(mlmodel: MLmodel) -> list[Column]:
    inputs = mlmodel.get_input_schema()
    if inputs is None or inputs.is_tensor_spec() or not inputs.has_input_names():
        return []
    columns = []
    for spec in inputs.inputs:
        name = getattr(spec.type, "name", "")
        kind: Any = "number" if name in NUMBERS else KINDS.get(name)
        columns.append(Column(str(spec.name), kind, NUMBERS.get(name), has_gaps=not spec.required))
    return [] if all(column.name.isdigit() for column in columns) else columns


class _Pyfunc:
    """A pyfunc classifier, which can be compared with its refits only if it gives probabilities."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def predict_proba(self, X: Any) -> Any:
        output = np.asarray(self._model.predict(X)).reshape(len(X), -1)
        if output.dtype.kind != "f" or output.min() < 0 or output.max() > 1:
            raise ValueError("it gives labels or scores, and its refits are judged on probabilities")
        return np.hstack([1 - output, output]) if output.shape[1] == 1 else output
