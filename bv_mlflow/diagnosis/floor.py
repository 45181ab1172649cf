"""The noise floor: the lowest bias² + noise that any learner shows. What stands above it is removable bias."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models.learner_plans import learner_plans
from ..models.messages import Change
from ..results.decomposition import Decomposition
from ..stats.arrays import Array, divide
from ..stats.uncertain import Uncertain
from .job import Job

MAX_TEST_ROWS = 20_000
ROWS_AHEAD = 12
"""The work of the references and the first remedies, in training sets."""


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


def learners(data: TrainTest) -> list[Change]:
    n_outputs = len(data.widths) * max(max(data.widths) - 1, 1)
    plans = learner_plans(data.train.X, data.classify, n_outputs, data.train.y, data.train.weights)
    return [Change(name, "reference", plan=plan) for name, plan in plans.items()]


def measure_references(job: Job) -> tuple[References, list[str]]:
    """Also gives a note for each learner that failed."""
    data = job.data
    rows = job.subset(len(data.test), MAX_TEST_ROWS)
    loss, y, blocks = job.scoring.loss, data.observed[rows], data.blocks.take(rows)

    job.pool.progress.expect("Finding the noise floor", ROWS_AHEAD * len(data.train))
    per_row, notes = {}, []
    for name, predictions in job.whole_and_halves(learners(data), rows).items():
        if isinstance(predictions, RefitFailed):
            notes.append(f"The noise floor does without one reference learner. {predictions}")
            continue
        whole, a, b = predictions
        half_loss, variance = (loss.of(y, a) + loss.of(y, b)) / 2, loss.spread(a, b)
        # Exact at half size. At full size, the variance share has at most halved.
        share = min(float(divide(blocks.average(variance), blocks.average(half_loss))), 1)
        per_row[name] = min(half_loss - variance, loss.of(y, whole) * (1 - share / 2), key=blocks.average)

    best = np.full(len(data.test), np.nan)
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
    gap = job.data.blocks.take(rows).mean(gaps[rows])
    above = replace(gap, value=float(np.clip(gap.value, 0, bias.value)), own=bias.own)
    source = min(references.bounds, key=references.bounds.__getitem__) if above.value else "the model itself"
    return Floor(bias.value - above.value, source, above)
