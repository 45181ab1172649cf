"""Trying a change on the test rows: one fit on all the training rows, and two on disjoint halves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import RefitFailed
from ..models.messages import UNCHANGED, Change, Fit, Served
from ..stats.arrays import Array, divide
from .job import Job
from .scorers import Scorer
from .validation import CrossValidation, halves, within_its_rows

MAX_TEST_ROWS = 20_000


@dataclass(frozen=True)
class Trial:
    whole: Served
    half_a: Array
    half_b: Array
    fit_seconds: float
    serve_seconds: float


class Trials:
    """All changes get the same rows and seeds, and none is fitted twice."""

    def __init__(self, job: Job, scorer: Scorer | None = None) -> None:
        self._job = job
        self.rows = job.subset(len(job.data.test), MAX_TEST_ROWS)
        self.observed, self.blocks = job.data.observed[self.rows], job.data.blocks.take(self.rows)
        asked = self.rows if len(self.rows) < len(job.data.test) else None
        self.halves = CrossValidation(job, halves(job, asked), scorer)
        self._whole = replace(job.split(UNCHANGED, 0).whole, test_rows=asked, serve="test" if scorer else None)
        self._wholes: dict[str, Fit | RefitFailed] = {}
        self._spent_on_wholes = 0

    @property
    def spent(self) -> int:
        return self.halves.spent + self._spent_on_wholes

    def cost(self, changes: Iterable[Change]) -> int:
        return sum(
            change.cost * ((change.name not in self._wholes) + len(self.halves.lacking(change, 2)))
            for change in changes
        )

    def of(self, changes: Sequence[Change]) -> dict[str, Trial | RefitFailed]:
        self.halves.fit(changes, 2)
        new = [c for c in changes if c.name not in self._wholes and c.name not in self.halves.failures]
        refits = [within_its_rows(self._job, replace(self._whole, change=change)) for change in new]
        self._wholes |= zip((change.name for change in new), self._job.pool.attempt(refits), strict=True)
        self._spent_on_wholes += sum(change.cost for change in new)
        return {change.name: self._trial(change.name) for change in changes}

    def _trial(self, name: str) -> Trial | RefitFailed:
        whole = self.halves.failures.get(name) or self._wholes[name]
        if isinstance(whole, RefitFailed):
            return whole
        a, b = self.halves.fits[name]
        serve_seconds = whole.seconds - whole.fit_seconds
        return Trial(whole.served or Served(whole.test), a.test, b.test, whole.fit_seconds, serve_seconds)

    def half_terms(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Bias² + noise, and variance, at each row, from the predictions of two halves. They are exact at half size."""
        loss = self._job.scoring.loss
        variance = loss.spread(a, b, self.observed)
        return (loss.of(self.observed, a) + loss.of(self.observed, b)) / 2 - variance, variance

    def half_bounds(self, changes: Sequence[Change]) -> dict[str, Array]:
        """On the noise, at each row, for the changes that can be fitted."""
        self.halves.fit(changes, 2)
        fitted = [change.name for change in changes if change.name not in self.halves.failures]
        return {name: self.half_terms(*(fit.test for fit in self.halves.fits[name]))[0] for name in fitted}

    def bound(self, trial: Trial) -> Array:
        """On the noise, at each row. At full size, the variance's share of the loss has at most halved."""
        bias, variance = self.half_terms(trial.half_a, trial.half_b)
        share = np.clip(divide(self.blocks.average(variance), self.blocks.average(bias + variance)), 0, 1)
        at_full_size = self._job.scoring.loss.of(self.observed, trial.whole.values) * (1 - share / 2)
        return min(bias, at_full_size, key=self.blocks.average)


def blended(members: Sequence[Served], weights: Sequence[float]) -> Served:
    values = np.average([member.values for member in members], axis=0, weights=weights)
    if members[0].labels is None:
        return Served(values)
    return Served(values, values.argmax(axis=2), has_probabilities=True)


def blend_of(trials: Sequence[Trial], weights: Sequence[float]) -> Trial:
    """A blend predicts the weighted mean of its members, so it needs no fits of its own."""
    return Trial(
        blended([trial.whole for trial in trials], weights),
        np.average([trial.half_a for trial in trials], axis=0, weights=weights),
        np.average([trial.half_b for trial in trials], axis=0, weights=weights),
        sum(trial.fit_seconds for trial in trials),
        sum(trial.serve_seconds for trial in trials),
    )
