"""Writes that a server may refuse. What is optional is skipped, and what is needed is tried before any refit."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from mlflow.exceptions import MlflowException

from ..errors import BadInput

log = logging.getLogger(__name__)


def is_denied(error: MlflowException) -> bool:
    return error.error_code == "PERMISSION_DENIED" or error.get_http_status_code() == HTTPStatus.FORBIDDEN


@contextmanager
def optional(what: str = "", permission: str = "") -> Iterator[None]:
    """Without words, for bookkeeping that nobody misses."""
    try:
        yield
    except MlflowException as error:
        if not is_denied(error):
            raise
        if what:
            log.warning("Skipped %s, which needs %s.", what, permission)


@contextmanager
def needed(what: str, permission: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if not is_denied(error):
            raise
        raise BadInput(f"{what} needs {permission}, which this account lacks. Ask its owner for that.") from None
