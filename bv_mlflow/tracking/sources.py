"""Where a table comes from: a file, an artifact URI, a DataFrame, an MLflow dataset, or a run's logged input."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException

from ..data import files
from ..data.files import Table
from ..errors import BadInput
from .store import Store


def read_table(store: Store, source: Any, expected: Collection[str], encoding: str | None) -> Table:
    frame = source if isinstance(source, pd.DataFrame) else getattr(source, "df", None)
    if isinstance(frame, pd.DataFrame):
        index_is_data = any(frame.index.names) and not set(frame.index.names) & set(frame)
        return Table.of(frame.reset_index() if index_is_data else frame, "the DataFrame")
    if not isinstance(source, str | os.PathLike):
        raise BadInput(
            f"A {type(source).__name__} is not a table. Give a path, an artifact URI, a DataFrame or a pandas dataset."
        )
    if not (name := os.fspath(source)):  # it would be the working folder
        raise BadInput("A file name is empty, perhaps from a variable that is not set. Give a path.")
    try:
        path = store.download(name) if re.match(r"[a-zA-Z][\w+.-]+:/", name) else Path(name).expanduser()
    except (MlflowException, OSError) as error:
        raise BadInput(f"{name} cannot be downloaded: {error}. Check the URI.") from None
    return files.read(path, name, expected, encoding)


def logged_training_data(store: Store, run_id: str | None) -> str:
    inputs = store.client.get_run(run_id).inputs.dataset_inputs if run_id else []
    contexts = [{tag.key: tag.value for tag in given.tags}.get("mlflow.data.context") or "" for given in inputs]
    training = [
        given.dataset
        for given, context in zip(inputs, contexts, strict=True)
        if context.lower() in ("", "train", "training")
    ]
    located = [dataset for dataset in training if dataset.source_type != "code"]
    if len(located) != 1:
        raise BadInput(
            "Give --data: the model's run did not log one training dataset with a source that can be loaded."
        )
    source = mlflow.data.get_source(located[0])
    try:
        return getattr(source, "uri", None) or source.load(str(store.folder()))
    except Exception as error:
        raise BadInput(
            f"The training dataset that the model's run logged cannot be loaded ({error}). Give --data."
        ) from error
