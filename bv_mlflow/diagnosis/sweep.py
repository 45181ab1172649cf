"""The two terms along one hyperparameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from ..errors import RefitFailed
from ..results.sweep import Point
from .decompose import decompose
from .job import Job
from .validation import folds_needed, validate

if TYPE_CHECKING:
    pass


def trace(job: Job, estimator: Any, parameter: str, values: Sequence[Any]) -> list[Point]:
    """Every value gets the same resamples and seeds."""
    variants = {f"{parameter}={value!r}": clone(estimator).set_params(**{parameter: value}) for value in values}
    # Neighbouring values differ little, so they get more folds than remedies do.
    losses = validate(job, variants, folds_needed(len(job.problem.train) // 10))
    points = []
    for value, (name, variant) in zip(values, variants.items(), strict=True):
        if isinstance(loss := losses[name], RefitFailed):
            raise loss
        points.append(Point(value=value, decomposition=decompose(job, variant, name), validation_loss=loss.value))
    return points
