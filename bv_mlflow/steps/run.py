"""Analysing one model."""

from typing import Any

from ..results.analysis import Analysis
from ..tracking.runs import logging_run
from ..tracking.versions import resolve
from .analyse import analyse
from .loading import load
from .prepare import prepare_and_free
from .record import record
from .session import Session


def run(session: Session, model_uri: str, data: Any, test_data: Any = None) -> Analysis:
    loaded = load(session, resolve(session.store, model_uri), session.options.model)
    [prepared] = prepare_and_free(session, [loaded], data, test_data)
    with logging_run(session.store, prepared.run_name()) as logged:
        return record(analyse(session, prepared, logged), logged)
