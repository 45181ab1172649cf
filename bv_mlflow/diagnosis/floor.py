"""The noise floor: the lowest bias² + noise that any learner shows. What stands above it is removable bias."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..data.train_test import TrainTest
from ..models.learner_plans import MOST_ROWS, learner_plans
from ..models.messages import Change
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis
from ..results.verdict import Verdict
from ..stats.arrays import Array
from ..stats.losses import name_and_parameter
from ..stats.uncertain import Uncertain
from .job import Job
from .trials import Trial, Trials

ROWS_AHEAD = 12
"""The work of the references and the first remedies, in training sets."""
LEADERS = 2
THE_MODEL = "the model"
ITSELF = f"{THE_MODEL} itself"


@dataclass(frozen=True)
class References:
    """Bounds on the noise. They hold for every model on the same rows."""

    bounds: dict[str, float]
    best_per_row: Array
    """NaN at test rows that were not scored."""

    def with_more(self, per_row: Mapping[str, Array], trials: Trials) -> "References":
        added = {name: max(trials.blocks.average(bound), 0) for name, bound in per_row.items()}
        best, lowest = self.best_per_row.copy(), min(added, key=added.__getitem__, default=None)
        if lowest and added[lowest] < min(self.bounds.values(), default=math.inf):
            best[trials.rows] = per_row[lowest]
        return References(
            self.bounds | {name: b for name, b in added.items() if b < self.bounds.get(name, math.inf)}, best
        )


@dataclass(frozen=True)
class Floor:
    value: float
    source: str
    bias_above: Uncertain


def references_of(diagnosis: Diagnosis, label: str | None) -> References:
    """What an earlier diagnosis on these rows knew. With a `label`, it is of another model: one more reference."""
    result = diagnosis.basis
    bounds, best = diagnosis.references, result.per_case["reference_bound"].to_numpy()
    if label is None:
        return References(bounds, best)
    bounds = {name.replace(THE_MODEL, label): bound for name, bound in bounds.items()}
    if diagnosis.verdict == Verdict.MISMATCH:
        return References(bounds, best)
    # The split of its loss at full size is an estimate, so only half of the variance is taken off.
    bound = result.bias_squared + result.variance / 2
    if bound < min(bounds.values()):
        best = (result.per_case["bias_squared"] + result.per_case["variance"] / 2).to_numpy()
    return References(bounds | {label: bound}, best)


def learners(data: TrainTest) -> list[Change]:
    n_outputs = len(data.widths) * max(max(data.widths) - 1, 1)
    plans = learner_plans(data.train.X, data.classify, n_outputs, data.train.y, data.train.weights)
    return [Change(name, "reference", plan=plan) for name, plan in plans.items()]


def _for_the_loss(references: list[Change], loss: str) -> list[Change]:
    """A learner of the mean is far from the best under the pinball loss."""
    name, quantile = name_and_parameter(loss)
    boosting = [c for c in references if c.name == "gradient boosting" and name == "pinball"]
    return references + [replace(c, name="quantile boosting", plan=c.plan | {"quantile": quantile}) for c in boosting]


def references_to_try(data: TrainTest) -> list[Change]:
    """Extra trees bound the noise poorly, and are unlike enough to help a blend."""
    found = {change.name: change for change in learners(data)}
    plan = found["linear model"].plan | {"kind": "extra trees", "most_rows": MOST_ROWS["extra trees"]}
    return list((found | {"extra trees": Change("extra trees", "reference", plan=plan)}).values())


def measure_references(job: Job, trials: Trials) -> tuple[References, list[str]]:
    """Also gives a note for each learner that failed."""
    job.pool.progress.expect("Finding the noise floor", ROWS_AHEAD * len(job.data.train))
    references = _for_the_loss(learners(job.data), job.loss)
    bounds = trials.half_bounds(references)
    notes = [f"The noise floor does without one reference learner. {why}" for why in trials.halves.failures.values()]

    # All the rows lower a bound a little, which matters only for the leaders.
    leaders = sorted(bounds, key=lambda name: trials.blocks.average(bounds[name]))[:LEADERS]
    outcomes = trials.of([change for change in references if change.name in leaders])
    bounds |= {name: trials.bound(trial) for name, trial in outcomes.items() if isinstance(trial, Trial)}
    return References({}, np.full(len(job.data.test), np.nan)).with_more(bounds, trials), notes


def noise_floor(job: Job, result: Decomposition, references: References | None, known: float | None) -> Floor:
    assert result.evidence is not None
    bias = result.evidence.terms().bias_squared
    if result.noise is not None:
        return Floor(result.noise, "true values", bias)
    if known is not None:
        return Floor(known, "the given noise variance", replace(bias, value=max(bias.value - known, 0)))
    if not references or not references.bounds:
        return Floor(bias.value, ITSELF, Uncertain(0, own=bias.value))

    rows = np.flatnonzero(~np.isnan(references.best_per_row))
    gaps = result.per_case["bias_squared"].to_numpy() - references.best_per_row
    gap = job.data.blocks.take(rows).mean(gaps[rows])
    above = replace(gap, value=float(np.clip(gap.value, 0, bias.value)), own=bias.own)
    source = min(references.bounds, key=references.bounds.__getitem__) if above.value else ITSELF
    return Floor(bias.value - above.value, source, above)
