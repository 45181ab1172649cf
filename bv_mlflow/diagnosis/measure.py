"""Measuring one model: all of its own refits, and what its registered weights predict."""

from dataclasses import replace

from ..models.messages import UNCHANGED, Failure, Served
from ..results.measurement import Measurement, Predictions
from .decompose import decompose, on_disjoint_splits
from .exposure import find_exposure, is_the_same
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
        return _not_served(with_two_seeds(job, measurement), answer.cause)
    if job.model.checked(answer).values.shape != job.data.observed.shape:
        return _not_served(with_two_seeds(job, measurement), f"It gives {answer.values[0].size} values for each row.")
    predictions = replace(with_two_seeds(job, measurement, answer).predictions, registered=answer)
    return measurement.model_copy(update={"predictions": predictions, "exposure": find_exposure(job, predictions)})


def with_two_seeds(job: Job, measurement: Measurement, registered: Served | None = None) -> Measurement:
    """A gate must know what a seed does. Registered weights that equal the first refit show that it does nothing."""
    refits = measurement.predictions.refits
    if len(refits) > 1:
        return measurement
    second = refits[0]
    if registered is None or not is_the_same(registered, second, job.data):
        [fit] = job.pool.run([replace(job.split(UNCHANGED, 1).whole, serve="test")])
        second = fit.served or second
    return measurement.model_copy(update={"predictions": replace(measurement.predictions, refits=[*refits, second])})


def _not_served(measurement: Measurement, cause: str) -> Measurement:
    why = f"The registered model itself cannot predict the test rows. {cause[:300]}"
    return measurement.model_copy(update={"why_not_served": why})
