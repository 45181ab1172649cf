"""The connection to MLflow. Only its client is used, so the caller's active run and experiment stay as they are."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.tracking._tracking_service.utils import _use_tracking_uri
from mlflow.utils.databricks_utils import get_databricks_host_creds

from ..environment import environment
from ..errors import BadInput, CouldNotFinish, describe, redact
from .links import Links
from .permissions import is_denied
from .probe import DATABASES, probe, scheme_of, sqlite_file

NOTE = "mlflow.note.content"
"""The tag that holds a description."""
QUIET = {"MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false", "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "7", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
"""Two minutes, for a rate limit or a restart of a server that has answered once."""


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    uri: str
    registry_uri: str
    scratch: Path
    is_callers: bool
    """Whether MLflow's own settings, and so the active run and experiment, refer to this store."""

    @property
    def is_databricks(self) -> bool:
        return self.uri.startswith("databricks")

    @property
    def is_unity_catalog(self) -> bool:
        return self.registry_uri.startswith(("databricks-uc", "uc:"))

    @property
    def has_accounts(self) -> bool:
        """Whether a write may be refused. A database that is opened directly refuses none."""
        return any(uri.startswith(("http", "databricks", "uc:")) for uri in (self.uri, self.registry_uri))

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def download(self, artifact_uri: str) -> Path:
        with _object_store():
            return Path(
                mlflow.artifacts.download_artifacts(artifact_uri, dst_path=str(self.folder()), tracking_uri=self.uri)
            )

    def upload(self, run_id: str, folder_name: str | None, files: dict[str, bytes]) -> None:
        folder = self.folder()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        with _object_store():
            self.client.log_artifacts(run_id, str(folder), folder_name)

    def artifact(self, run_id: str, path: str) -> bytes | None:
        try:
            with _object_store():
                return Path(self.client.download_artifacts(run_id, path, str(self.folder()))).read_bytes()
        except (MlflowException, OSError) as error:
            log.debug("No %s in run %s: %s", path, run_id, redact(str(error)))
            return None

    def experiment(self, name: str, description: str) -> str:
        """Made if it is missing, and restored if it was deleted."""
        if (found := self.client.get_experiment_by_name(name)) is None:
            try:
                return self.client.create_experiment(name, self._artifacts_of(name), {NOTE: description})
            except MlflowException:
                if (found := self.client.get_experiment_by_name(name)) is None:  # else another job made it first
                    raise
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id

    def _artifacts_of(self, experiment: str) -> str | None:
        """Without a server MLflow would use the working folder, which under `mlflow run` can be a temporary one."""
        folder = f"bv-mlflow-artifacts/{experiment.replace(' ', '-')}"
        if scheme_of(self.uri) == "sqlite":
            return str(sqlite_file(self.uri).resolve().parent / folder)
        if scheme_of(self.uri) in DATABASES:
            return f"{self.client.get_experiment('0').artifact_location.rpartition('/')[0]}/{folder}"
        return None

    @property
    def links(self) -> Links:
        return Links(get_databricks_host_creds(self.uri).host if self.is_databricks else self.uri, self.is_databricks)


@contextmanager
def _object_store() -> Iterator[None]:
    """Each cloud's library has errors of its own."""
    try:
        yield
    except (MlflowException, OSError):
        raise
    except Exception as error:
        raise OSError(
            f"{describe(error)}. The artifact store is reached directly, so this machine needs its library and keys"
        ) from error


def upsert(write: Callable[..., object], *arguments: object) -> None:
    """MLflow looks and then inserts, so of two jobs that write the same new thing at once, one must write again."""
    try:
        write(*arguments)
    except MlflowException as error:
        if is_denied(error):
            raise
        write(*arguments)


def is_missing(error: MlflowException) -> bool:
    """An alias that does not exist is reported as an invalid parameter."""
    return error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "NOT_FOUND")


@contextmanager
def connect(uri: str | None = None, create: bool = False) -> Iterator[Store]:
    """Without a URI, MLflow's own settings choose the store. `create` allows a new store."""
    tracking = uri or mlflow.get_tracking_uri()
    registry = uri or mlflow.get_registry_uri()
    settings = {name: value for name, value in (QUIET | PATIENCE).items() if name not in os.environ}
    # Parts of MLflow ignore the client's URI for the global one.
    globally = _use_tracking_uri(uri) if uri else nullcontext()
    with environment(settings), globally, tempfile.TemporaryDirectory(prefix="bv-mlflow-") as scratch:
        for address in dict.fromkeys((tracking, registry)):
            probe(address, create)
        try:
            yield Store(MlflowClient(tracking, registry), tracking, registry, Path(scratch), uri is None)
        except (MlflowException, sqlalchemy.exc.SQLAlchemyError, OSError) as error:
            if isinstance(error, MlflowException) and is_denied(error):
                raise BadInput(
                    f"MLflow refused this account: {error}. docs/teams.md lists what each command needs."
                ) from error
            raise CouldNotFinish(
                f"Working with the MLflow store at {tracking} failed: {error}\n"
                "Finished work is kept: run the same command again once that is mended."
            ) from error
