"""The two terms along one hyperparameter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import BadInput
from ..models.messages import Change
from ..results.sweep import Point
from .decompose import decompose
from .job import Job
from .scorers import OwnMeasure, scores_of
from .validation import CrossValidation, thirds

ENOUGH_ROWS = 2000


def trace(job: Job, parameter: str, values: Sequence[Any], measures: Sequence[OwnMeasure]) -> list[Point]:
    """Every value gets the same resamples and seeds. A team's first measure replaces the validation loss."""
    changes = [Change(f"{parameter}={value!r}", params={parameter: value}) for value in values]
    folds = CrossValidation(job, thirds(job, ENOUGH_ROWS), measures[0].scorer if measures else None)
    folds.fit(changes, folds.n_folds)
    for failure in folds.failures.values():
        raise failure

    points = []
    for value, change in zip(values, changes, strict=True):
        if (loss := folds.loss(change, folds.n_folds)) is None:
            raise BadInput(f"With {change.name}, the model does not give what the measure needs. Choose another.")
        whole = job.pool.run([replace(job.split(change, 0).whole, serve="test")] if measures else [])
        scores = scores_of(measures, [fit.served for fit in whole if fit.served])
        points.append(
            Point(value=value, decomposition=decompose(job, change), validation_loss=loss.value, scores=scores)
        )
    return points
