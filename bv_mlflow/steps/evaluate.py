from dataclasses import replace
from typing import Any

import pandas as pd

from ..errors import BadInput
from ..options import DECLARED, Options, refuse_unknown
from ..results.analysis import Analysis
from ..tracking.runs import logging_run
from ..tracking.versions import resolve
from .workspace import workspace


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
    with workspace(replace(settings, table=replace(settings.table, target=target))) as space:
        reference = resolve(space.store, metadata.model_id or f"runs:/{metadata.run_id}/{metadata.artifact_path}")
        [case] = space.prepare([reference], training_data, test, pinned=False)
        with logging_run(space.store, case.model.info.label) as logged:
            return space.publish(case, space.analyse(case, logged), logged)
