"""The two terms along one hyperparameter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import BadInput
from ..models.messages import UNCHANGED, Change
from ..results.decomposition import Decomposition
from ..results.record import Estimate
from ..results.sweep import Point
from ..stats.terms import negligible
from ..stats.uncertain import Uncertain
from ..values import literal
from .decompose import decompose
from .job import Job
from .paired import paired_terms
from .scorers import OwnMeasure, scores_of
from .validation import CrossValidation, thirds

ENOUGH_ROWS = 2000


def trace(job: Job, parameter: str, values: Sequence[Any], measures: Sequence[OwnMeasure]) -> tuple[list[Point], Point]:
    """A point for each value, and the present one. A team's first measure replaces the loss in choosing and in gains.

    Every value gets the same resamples and seeds.
    """
    changes = [Change(f"{parameter}={value!r}", params={parameter: value}) for value in values]
    now = literal(job.model.description.hyperparameters.get(parameter, "its present value"))
    tried = list(zip(values, changes, strict=True)) + [(now, UNCHANGED)] * (now not in values)
    folds = CrossValidation(job, thirds(job, ENOUGH_ROWS), measures[0].scorer if measures else None)
    folds.fit([change for _, change in tried], folds.n_folds)
    for failure in folds.failures.values():
        raise failure

    points, shortfalls = [], []
    for value, change in tried:
        if (loss := folds.loss(change, folds.n_folds)) is None:
            raise BadInput(
                f"With {parameter}={value!r}, the model does not give what the measure needs. Choose another."
            )
        whole = job.pool.run([replace(job.split(change, 0).whole, serve="test")] if measures else [])
        served = [fit.served for fit in whole if fit.served]
        result, scores = decompose(job, change), scores_of(measures, served)
        points.append(Point(value=value, decomposition=result, validation_loss=loss.value, scores=scores))
        shortfalls.append(measures[0].shortfall(served[0]) if measures else None)

    def gap(one: int, base: int) -> Estimate | None:
        new, old = shortfalls[one], shortfalls[base]
        if new is None or old is None:
            new, old = _paired_losses(job, points[one].decomposition, points[base].decomposition)
        return None if one == base else Estimate.of_change(new.log_ratio(old, negligible(max(new.value, old.value))))

    present = [value for value, _ in tried].index(now)
    best = min(range(len(values)), key=lambda at: points[at].validation_loss)
    points = [
        p.model_copy(update={"change": gap(at, present), "behind_best": gap(at, best)}) for at, p in enumerate(points)
    ]
    return points[: len(values)], points[present]


def _paired_losses(job: Job, one: Decomposition, other: Decomposition) -> list[Uncertain]:
    if one.evidence and other.evidence:
        return [terms.expected_loss for terms in paired_terms(one, other)]
    return [job.data.blocks.mean(result.per_case["expected_loss"].to_numpy()) for result in (one, other)]
