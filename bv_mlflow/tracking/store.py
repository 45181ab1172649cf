"""The connection to MLflow. Only its client is used, so the caller's active run and experiment stay as they are."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.tracking._tracking_service.utils import _use_tracking_uri
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.databricks_utils import get_databricks_host_creds
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.rest_utils import http_request
from mlflow.utils.uri import get_uri_scheme

from ..environment import environment
from ..errors import BadInput, CouldNotFinish, describe, listing, redact
from .links import Links
from .permissions import is_denied

CONNECT_SECONDS = 7
PASSING_TROUBLE = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)
DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
QUIET = {"MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false", "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "7", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
"""Two minutes, for a rate limit or a restart of a server that has answered once."""

Answer = TypeVar("Answer")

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
                return self.client.create_experiment(
                    name, self._artifacts_of(name), {"mlflow.note.content": description}
                )
            except MlflowException:
                if (found := self.client.get_experiment_by_name(name)) is None:  # else another job made it first
                    raise
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id

    def _artifacts_of(self, experiment: str) -> str | None:
        """Without a server MLflow would use the working folder, which under `mlflow run` can be a temporary one."""
        folder = f"bv-mlflow-artifacts/{experiment.replace(' ', '-')}"
        if _scheme(self.uri) == "sqlite":
            return str(_sqlite_file(self.uri).resolve().parent / folder)
        if _scheme(self.uri) in DATABASES:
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
            _probe(address, create)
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


def _scheme(uri: str) -> str:
    return get_uri_scheme(uri) if "://" in uri else ""


def _sqlite_file(uri: str) -> Path:
    return Path(sqlalchemy.make_url(uri).database or "")


def _probe(uri: str, create: bool) -> None:
    """MLflow would retry a wrong address for minutes, make an empty store at a wrong path, and migrate an old one."""
    scheme = _scheme(uri)
    if not create and _is_absent(uri):
        raise _no_store(uri)
    if scheme in DATABASES:
        _check_schema(uri, create)
    elif scheme in ("http", "https"):
        status = _reach(uri, lambda: _status(uri))
        if status == HTTPStatus.UNAUTHORIZED:
            raise BadInput(
                f"MLflow at {uri} asks for a login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or "
                "MLFLOW_TRACKING_TOKEN."
            )
        if status not in (HTTPStatus.OK, HTTPStatus.FORBIDDEN, *PASSING_TROUBLE):
            raise CouldNotFinish(f"Cannot reach MLflow at {uri} (HTTP status {status}). Check MLFLOW_TRACKING_URI.")


def _status(uri: str) -> int:
    """Of one request, which is not repeated."""
    request = {"json": {"max_results": 1}, "max_retries": 1, "retry_codes": (), "respect_retry_after_header": False}
    return http_request(
        get_default_host_creds(uri), "/api/2.0/mlflow/experiments/search", "POST", **request
    ).status_code


def _is_absent(uri: str) -> bool:
    if _scheme(uri) == "file":  # ./mlruns, the default of older MLflows
        return not Path(local_file_uri_to_path(uri)).is_dir()
    return _scheme(uri) == "sqlite" and not _sqlite_file(uri).is_file()


def _no_store(uri: str) -> BadInput:
    return BadInput(f"There is no MLflow store at {uri}. Set MLFLOW_TRACKING_URI to the one that holds the model.")


def _check_schema(uri: str, create: bool) -> None:
    """A client upgrades a database as it opens it, after which the MLflow that owns it cannot."""
    # Slow to import, and of no use with a server.
    from mlflow.store.db.base_sql_model import Base
    from mlflow.store.db.utils import _get_latest_schema_revision, _get_schema_version

    def read() -> tuple[str | None, list[str]]:
        engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
        return _get_schema_version(engine), sqlalchemy.inspect(engine).get_table_names()

    revision, tables = _reach(uri, read)
    expected_tables = set(Base.metadata.tables)
    if revision is None and expected_tables.isdisjoint(tables):
        if create:
            return
        raise _no_store(uri)

    if revision != (expected := _get_latest_schema_revision()):
        difference = f"its schema is {revision or 'unversioned'}, not {expected}"
    elif missing := expected_tables.difference(tables):
        difference = f"it lacks the tables {listing(sorted(missing))}"
    else:
        return
    raise BadInput(
        f"The store at {uri} is not one of the installed MLflow {mlflow.__version__}: {difference}. It was left as it "
        "is. Run `mlflow server` with the MLflow that owns it, and point MLFLOW_TRACKING_URI at that; or install "
        "bv-mlflow beside that MLflow; or, if the store is the older one, back it up and run `mlflow db upgrade`."
    )


def _reach(uri: str, call: Callable[[], Answer]) -> Answer:
    outcome: Future[Answer] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return outcome.result(CONNECT_SECONDS)
    except Exception as error:
        cause = str(error).splitlines()[0][-200:] if str(error) else f"no answer in {CONNECT_SECONDS} s"
        raise CouldNotFinish(
            f"Cannot reach MLflow at {uri} ({cause}). Check MLFLOW_TRACKING_URI, and that it is up."
        ) from None
