"""The training dataset that a model's run logged. MLflow stores where it was and a digest, and not its rows."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.data.digest_utils import MAX_ROWS, compute_pandas_digest
from mlflow.entities import RunInfo

from ..data.files import format_of
from ..errors import BadInput, redact
from .sources import local_path
from .store import Store

log = logging.getLogger(__name__)


def logged_training_data(store: Store, run_id: str | None) -> str:
    run = store.client.get_run(run_id) if run_id else None
    inputs = run.inputs.dataset_inputs if run else []
    contexts = [{tag.key: tag.value for tag in given.tags}.get("mlflow.data.context") or "" for given in inputs]
    training = [
        given.dataset
        for given, context in zip(inputs, contexts, strict=True)
        if context.lower() in ("", "train", "training")
    ]
    located = [dataset for dataset in training if dataset.source_type != "code"]
    if run is None or len(located) != 1:
        raise BadInput(
            "Give --data: the model's run did not log one training dataset with a source that can be loaded."
        )
    source = mlflow.data.get_source(located[0])
    try:
        uri = getattr(source, "uri", None)
        original = local_path(uri) if uri else None
        path = original or (store.download(uri) if uri else Path(source.load(str(store.folder()))))
        changed_ms = _last_changed_ms(original) if original else None
    except Exception as error:
        raise BadInput(
            f"The training dataset that the model's run logged cannot be loaded ({error}). Give --data."
        ) from error
    name = uri or str(path)
    if not _is_as_logged(path, changed_ms, located[0].digest, run.info):
        raise BadInput(
            f"{redact(name)} may have changed since the model's run logged it: neither its digest nor its date shows "
            "that it is the same. Give --data, with the rows that the model was trained on, or with this file to "
            "use it as it is now."
        )
    return name


def _is_as_logged(path: Path, changed_ms: float | None, digest: str, run: RunInfo) -> bool:
    """The digest is of the frame that was logged, which may have been filtered, and only of its first rows."""
    if changed_ms is not None and changed_ms < run.start_time:
        return True
    n_rows = next((len(frame) for frame in _readings(path) if compute_pandas_digest(frame) == digest), None)
    if n_rows is None or n_rows <= MAX_ROWS:
        return n_rows is not None
    if changed_ms is None:
        log.warning("The logged dataset's digest covers its length and its first %s rows only.", f"{MAX_ROWS:,}")
    return changed_ms is None or run.end_time is None or changed_ms < run.end_time


def _last_changed_ms(path: Path) -> float:
    """A file that was moved into place keeps its own mtime, but not its ctime."""
    stats = [each.stat() for each in (path, *path.rglob("*"))]
    return 1000 * max(max(stat.st_mtime, stat.st_ctime) for stat in stats)


def _readings(path: Path) -> Iterator[pd.DataFrame]:
    """The frames that a training script is likely to have read from this file, or written to it."""
    with suppress(Exception):  # each parser has errors of its own, and they all mean that nothing is shown
        if format_of(path) == "parquet":
            yield pd.read_parquet(path)
        elif format_of(path) == "lines":
            yield pd.read_json(path, lines=True)
        else:
            separator = "\t" if ".tsv" in path.suffixes else ","
            yield pd.read_csv(path, sep=separator)
            yield pd.read_csv(path, sep=separator, engine="pyarrow")  # which reads every digit as it was written
