"""Measuring one model: all of its own refits, and what its registered weights predict."""

from dataclasses import replace

from ..models.messages import UNCHANGED, Failure
from ..results.measurement import Measurement, Predictions
from .decompose import decompose, on_disjoint_splits
from .exposure import find_exposure
from .job import Job

MAX_TRAIN_ROWS_SCORED = 5000
FLOOR_ROWS_AHEAD = 4
"""The least work that follows a measurement, in training sets."""


def measure(asked: Job) -> Measurement:
    job, n_rows = asked.on_disjoint_splits(), len(asked.data.train)
    classic = None if asked.is_disjoint else decompose(asked)
    train_rows = job.subset(n_rows, MAX_TRAIN_ROWS_SCORED)
    disjoint, whole = on_disjoint_splits(job, UNCHANGED, train_rows=train_rows, rows_after=FLOOR_ROWS_AHEAD * n_rows)
    return Measurement(
        decomposition=classic or disjoint,
        disjoint=disjoint if classic else None,
        predictions=Predictions([fit.served for fit in whole if fit.served], whole[0].train, train_rows),
    )


def with_registered_weights(job: Job, measurement: Measurement) -> Measurement:
    answer = job.model.answer("serve")
    if isinstance(answer, Failure) and answer.kind == "raised":
        return _not_served(measurement, answer.cause)
    if job.model.checked(answer).values.shape != job.data.observed.shape:
        return _not_served(measurement, f"It gives {answer.values[0].size} values for each row.")
    predictions = replace(measurement.predictions, registered=answer)
    return measurement.model_copy(update={"predictions": predictions, "exposure": find_exposure(job, predictions)})


def _not_served(measurement: Measurement, cause: str) -> Measurement:
    why = f"The registered model itself cannot predict the test rows. {cause[:300]}"
    return measurement.model_copy(update={"why_not_served": why})
