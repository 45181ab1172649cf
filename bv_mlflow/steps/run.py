from typing import Any

from ..options import Options
from ..results.analysis import Analysis
from ..tracking.runs import logging_run
from ..tracking.versions import resolve
from .workspace import Workspace, workspace


def run(model_uri: str, data: Any, test_data: Any, options: Options) -> Analysis:
    with workspace(options) as space:
        return run_in(space, model_uri, data, test_data)


def run_in(space: Workspace, model_uri: str, data: Any, test_data: Any = None) -> Analysis:
    [case] = space.prepare([resolve(space.store, model_uri)], data, test_data)
    with logging_run(space.store, case.model.info.label) as logged:
        return space.publish(case, space.analyse(case, logged), logged)
