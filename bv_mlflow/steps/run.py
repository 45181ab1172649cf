from typing import Any

from ..options import GROUPS, Options, takes
from ..results.analysis import Analysis
from ..tracking.runs import logging_run
from ..tracking.versions import resolve
from .workspace import Workspace, workspace


@takes(*GROUPS)
def run(model_uri: str, data: Any = None, *, test_data: Any = None, **options: Any) -> Analysis:
    """Analyse a model on its pinned test set, and log the result to MLflow.

    data and test_data are paths, artifact URIs, DataFrames or MLflow datasets. Without data, the dataset that the
    model's run logged is used. The first run on a model pins test_data, or else cuts the test set from data.
    """
    with workspace(Options.parse(options, *GROUPS)) as space:
        return run_in(space, model_uri, data, test_data)


def run_in(space: Workspace, model_uri: str, data: Any, test_data: Any = None) -> Analysis:
    [case] = space.prepare([resolve(space.store, model_uri)], data, test_data)
    with logging_run(space.store, case.model.info.label) as logged:
        return space.publish(case, space.analyse(case, logged), logged)
