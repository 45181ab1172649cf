"""Registering new versions, through the client, so that the caller's own store and run are not touched."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import Model as MLmodel
from mlflow.models import infer_signature

from .registry import as_stored, registered_model
from .runs import Run
from .store import Store


def register(store: Store, name: str, model: Any, X: pd.DataFrame) -> str:
    """A fitted scikit-learn model. Gives its URI."""
    import mlflow.sklearn

    folder = store.folder() / "model"
    knows_skops = "skops_trusted_types" in inspect.signature(mlflow.sklearn.save_model).parameters
    trust = {"skops_trusted_types": ["sklearn.tree._tree.Tree"]} if knows_skops else {}
    mlflow.sklearn.save_model(
        model, str(folder), signature=infer_signature(X), pip_requirements=["scikit-learn"], **trust
    )
    experiment = store.experiment("training", "The demo's models.")
    run = Run(store, store.client.create_run(experiment, run_name=f"train {name}").info.run_id, experiment)
    run.log(params={key: str(value) for key, value in model.get_params().items()})
    store.client.set_terminated(run.id)
    return f"models:/{name}/{register_folder(store, name, folder, run)}"


def register_folder(
    store: Store,
    name: str,
    folder: Path,
    run: Run,
    description: str | None = None,
    tags: Mapping[str, str] = {},
) -> str:
    """A saved model. Gives its version, which exists only once all its files are stored."""
    client, run_id = store.client, run.id
    logged = client.create_logged_model(run.experiment_id, "model", source_run_id=run_id)

    mlmodel = MLmodel.load(str(folder))
    mlmodel.model_id, mlmodel.run_id = logged.model_id, run_id
    mlmodel.save(str(folder / "MLmodel"))
    client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")

    if registered_model(store, name) is None:
        client.create_registered_model(name)
    version = client.create_model_version(
        name, logged.model_uri, run_id, as_stored(store, tags), description=description, model_id=logged.model_id
    )
    return str(version.version)
