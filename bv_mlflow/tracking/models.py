"""A logged model's files and params. Nothing here unpickles or imports any of it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel

from ..errors import BadInput
from ..models.adapters import BY_FLAVOR
from ..models.messages import Column
from ..values import literal
from .permissions import is_denied
from .store import Store, is_missing
from .versions import ResolvedModel

KINDS = {"boolean": "boolean", "string": "text", "datetime": "date"}
NUMBERS = {"integer": "int32", "long": "int64", "float": "float32", "double": "float64"}


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    digest: str
    flavors: dict[str, dict[str, Any]]
    mlflow_version: str | None
    signature: list[Column]
    model_id: str | None
    run_id: str | None
    run_name: str | None
    created_ms: int | None
    params: dict[str, Any]
    """Those of its run and of its LoggedModel, as Python values."""

    @property
    def flavor(self) -> str:
        return next((name for name in BY_FLAVOR if name in self.flavors), "pyfunc")

    @property
    def logged_signature(self) -> dict[str, Any] | None:
        signature = MLmodel.load(str(self.folder)).signature
        return signature.to_dict() if signature else None

    @property
    def code(self) -> list[Path]:
        """What was logged as `code_paths`."""
        folder = self.flavors.get("python_function", {}).get("code")
        return sorted(p for p in (self.folder / folder).iterdir() if p.name != "__pycache__") if folder else []

    def predict_method(self, classify: bool) -> str:
        """What serving calls. A native booster answers with probabilities."""
        is_native = str(self.flavors.get(self.flavor, {}).get("model_class", "")).endswith(".Booster")
        usual = "predict_proba" if classify and is_native else "predict"
        return str(self.flavors.get("python_function", {}).get("predict_fn", usual))


def download(store: Store, model: ResolvedModel) -> ModelFiles:
    try:
        folder = store.download(model.location)
        mlmodel = MLmodel.load(str(folder))
    except (MlflowException, OSError) as error:
        raise BadInput(
            f"The model's files at {model.location} cannot be read: {error}. Check the URI, and that this "
            "account has READ on the experiment that holds them."
        ) from None
    model_id, run_id = model.model_id or mlmodel.model_id, model.run_id or mlmodel.run_id

    params: dict[str, str] = {}
    created_ms, run_name = model.created_ms, None
    with _unless_gone():
        if run_id:
            run = store.client.get_run(run_id)
            params, run_name = dict(run.data.params), run.info.run_name
    with _unless_gone():
        if model_id:
            logged = store.client.get_logged_model(model_id)
            params, created_ms = params | logged.params, logged.creation_timestamp

    values = {name: literal(value) for name, value in sorted(params.items())}
    return ModelFiles(
        folder,
        _digest(folder),
        mlmodel.flavors,
        mlmodel.mlflow_version,
        signature_of(mlmodel),
        model_id,
        run_id,
        run_name,
        created_ms,
        values,
    )


@contextmanager
def _unless_gone() -> Iterator[None]:
    """A record may have been deleted, or be in another store. A server in trouble must not pass for that."""
    try:
        yield
    except MlflowException as error:
        if not (is_missing(error) or is_denied(error)):
            raise


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def signature_of(mlmodel: MLmodel) -> list[Column]:
    inputs = mlmodel.get_input_schema()
    if inputs is None or inputs.is_tensor_spec() or not inputs.has_input_names():
        return []
    columns = []
    for spec in inputs.inputs:
        name = getattr(spec.type, "name", "")
        kind: Any = "number" if name in NUMBERS else KINDS.get(name)
        columns.append(Column(str(spec.name), kind, NUMBERS.get(name), has_gaps=not spec.required))
    return [] if all(column.name.isdigit() for column in columns) else columns
