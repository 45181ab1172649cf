"""The two terms along one hyperparameter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import RefitFailed
from ..models.messages import Change
from ..results.sweep import Point
from .decompose import decompose
from .job import Job
from .scorers import OwnMeasure, scores_of
from .validation import folds_needed, validate

if TYPE_CHECKING:
    pass


def trace(job: Job, parameter: str, values: Sequence[Any], measures: Sequence[OwnMeasure]) -> list[Point]:
    """Every value gets the same resamples and seeds. A team's first measure replaces the validation loss."""
    changes = [Change(f"{parameter}={value!r}", params={parameter: value}) for value in values]
    # Neighbouring values differ little, so they get more folds than remedies do.
    losses = validate(job, changes, folds_needed(len(job.data.train) // 10), measures[0].scorer if measures else None)
    points = []
    for value, change in zip(values, changes, strict=True):
        if isinstance(loss := losses[change.name], RefitFailed):
            raise loss
        whole = job.pool.run([replace(job.split(change, 0).whole, serve="test")] if measures else [])
        scores = scores_of(measures, [fit.served for fit in whole if fit.served])
        points.append(
            Point(value=value, decomposition=decompose(job, change), validation_loss=loss.value, scores=scores)
        )
    return points
