"""The two terms along one hyperparameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..errors import RefitFailed
from ..models.messages import Change
from ..results.sweep import Point
from .decompose import decompose
from .job import Job
from .validation import folds_needed, validate

if TYPE_CHECKING:
    pass


def trace(job: Job, parameter: str, values: Sequence[Any]) -> list[Point]:
    """Every value gets the same resamples and seeds."""
    changes = [Change(f"{parameter}={value!r}", params={parameter: value}) for value in values]
    # Neighbouring values differ little, so they get more folds than remedies do.
    losses = validate(job, changes, folds_needed(len(job.data.train) // 10))
    points = []
    for value, change in zip(values, changes, strict=True):
        if isinstance(loss := losses[change.name], RefitFailed):
            raise loss
        points.append(Point(value=value, decomposition=decompose(job, change), validation_loss=loss.value))
    return points
