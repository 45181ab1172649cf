"""Looking at a store before it is opened, so that a wrong address fails at once and changes nothing."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

import mlflow
import sqlalchemy
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.rest_utils import http_request
from mlflow.utils.uri import get_uri_scheme

from ..errors import BadInput, CouldNotFinish, listing

CONNECT_SECONDS = 7
PASSING_TROUBLE = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)
DATABASES = ("sqlite", "postgresql", "mysql", "mssql")

Answer = TypeVar("Answer")


def scheme_of(uri: str) -> str:
    return get_uri_scheme(uri) if "://" in uri else ""


def sqlite_file(uri: str) -> Path:
    return Path(sqlalchemy.make_url(uri).database or "")


def probe(uri: str, create: bool) -> None:
    """MLflow would retry a wrong address for minutes, make an empty store at a wrong path, and migrate an old one."""
    scheme = scheme_of(uri)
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
    if scheme_of(uri) == "file":  # ./mlruns, the default of older MLflows
        return not Path(local_file_uri_to_path(uri)).is_dir()
    return scheme_of(uri) == "sqlite" and not sqlite_file(uri).is_file()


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
