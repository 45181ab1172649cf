"""Where a table comes from: a file, an artifact URI, a DataFrame or an MLflow dataset."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path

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
        path = local_path(name) or store.download(name)
    except (MlflowException, OSError) as error:
        raise BadInput(f"{name} cannot be downloaded: {error}. Check the URI.") from None
    return files.read(path, name, expected, encoding)


def local_path(name: str) -> Path | None:
    """None for what must be downloaded."""
    if name.startswith("file:"):
        return Path(local_file_uri_to_path(name))
    return None if re.match(r"[a-zA-Z][\w+.-]+:/", name) else Path(name).expanduser()
