"""The step behind `mlflow.models.evaluate`."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ..errors import BadInput
from ..options import DECLARED, Options, refuse_unknown
from ..results.analysis import Analysis
from ..tracking.runs import logging_run
from ..tracking.versions import resolve
from .analyse import analyse
from .loading import load
from .prepare import prepare_and_free
from .record import record
from .session import Session


def evaluate(model: Any, dataset: Any, training_data: Any, **options: Any) -> Analysis:
    """For the evaluator plugin. MLflow's evaluation data is the test set, so no pin is read or made."""
    refuse_unknown(options, DECLARED)
    settings, metadata = Options.parse(options), getattr(model, "metadata", None)
    if metadata is None or not (metadata.model_id or metadata.run_id):
        raise BadInput("The bias_variance evaluator refits a logged model. Give evaluate() a model URI.")
    target = settings.table.target or dataset.targets_name
    if (
        not isinstance(target, str)
        or not isinstance(dataset.features_data, pd.DataFrame)
        or dataset.labels_data is None
    ):
        raise BadInput("Give evaluate() a DataFrame as data, and the name of its outcome column as targets.")
    test = dataset.features_data.assign(**{target: dataset.labels_data})
    with Session(replace(settings, table=replace(settings.table, target=target))) as session:
        resolved = resolve(session.store, metadata.model_id or f"runs:/{metadata.run_id}/{metadata.artifact_path}")
        [prepared] = prepare_and_free(
            session, [load(session, resolved, settings.model)], training_data, test, use_pin=False
        )
        with logging_run(session.store, prepared.run_name()) as logged:
            return record(analyse(session, prepared, logged), logged)
