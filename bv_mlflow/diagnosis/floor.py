"""The noise floor: the lowest bias² + noise that any learner shows. What stands above it is removable bias."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models.learner_plans import learner_plans
from ..models.learners import build_learner
from ..results.decomposition import Decomposition
from ..stats.arrays import Array
from ..stats.uncertain import Uncertain
from .job import Job

MAX_TEST_ROWS = 20_000


@dataclass(frozen=True)
class References:
    """Depends on the training set, the test set, the loss and the seed, and not on the model."""

    bounds: dict[str, float]
    best_per_row: Array
    """NaN at test rows that were not scored."""


@dataclass(frozen=True)
class Floor:
    value: float
    source: str
    bias_above: Uncertain


def learners(problem: TrainTest) -> dict[str, Any]:
    n_outputs = len(problem.widths) * max(max(problem.widths) - 1, 1)
    train = problem.train
    plans = learner_plans(train.X, problem.classify, n_outputs, train.y, train.weights)
    return {name: build_learner(plan) for name, plan in plans.items()}


def measure_references(job: Job) -> tuple[References, list[str]]:
    """Also gives a note for each learner that failed."""
    problem = job.problem
    rows = job.some(len(problem.test), MAX_TEST_ROWS)
    loss, y, blocks = problem.scoring(job.options.loss).loss, problem.observed[rows], problem.blocks.take(rows)

    per_row, notes = {}, []
    for name, predictions in job.whole_and_halves(learners(problem), rows).items():
        if isinstance(predictions, RefitFailed):
            notes.append(f"The noise floor does without one reference learner. {predictions}")
            continue
        whole, a, b = predictions
        half_loss, variance = (loss.of(y, a) + loss.of(y, b)) / 2, loss.spread(a, b)
        # Exact at half size. At full size, the variance share has at most halved.
        share = min(blocks.average(variance) / max(blocks.average(half_loss), 1e-300), 1)
        per_row[name] = min(half_loss - variance, loss.of(y, whole) * (1 - share / 2), key=blocks.average)

    best = np.full(len(problem.test), np.nan)
    if per_row:
        best[rows] = min(per_row.values(), key=blocks.average)
    return References({name: max(blocks.average(bound), 0) for name, bound in per_row.items()}, best), notes


def noise_floor(job: Job, result: Decomposition, references: References | None, known: float | None) -> Floor:
    assert result.evidence is not None
    bias = result.evidence.terms().bias_squared
    if result.noise is not None:
        return Floor(result.noise, "true values", bias)
    if known is not None:
        return Floor(known, "the given noise variance", replace(bias, value=max(bias.value - known, 0)))
    if not references or not references.bounds:
        return Floor(bias.value, "the model itself", Uncertain(0, own=bias.value))

    rows = np.flatnonzero(~np.isnan(references.best_per_row))
    gaps = result.per_case["bias_squared"].to_numpy() - references.best_per_row
    gap = job.problem.blocks.take(rows).mean(gaps[rows])
    above = replace(gap, value=float(np.clip(gap.value, 0, bias.value)), own=bias.own)
    source = min(references.bounds, key=references.bounds.__getitem__) if above.value else "the model itself"
    return Floor(bias.value - above.value, source, above)
