"""Registering the demo's models, through the client, so that the caller's own store and run are not touched."""

import inspect
from typing import Any

import mlflow.sklearn
import pandas as pd
from mlflow.models import infer_signature

from .store import Store
from .versions import registered_model


def register(store: Store, name: str, model: Any, X: pd.DataFrame) -> str:
    client, folder = store.client, store.folder() / "model"
    knows_skops = "skops_trusted_types" in inspect.signature(mlflow.sklearn.save_model).parameters
    trust = {"skops_trusted_types": ["sklearn.tree._tree.Tree"]} if knows_skops else {}
    mlflow.sklearn.save_model(
        model, str(folder), signature=infer_signature(X), pip_requirements=["scikit-learn"], **trust
    )
    logged = client.create_logged_model(store.experiment("training", "The demo's models."), name)
    client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    if registered_model(store, name) is None:
        client.create_registered_model(name)
    return f"models:/{name}/{client.create_model_version(name, logged.model_uri, model_id=logged.model_id).version}"
