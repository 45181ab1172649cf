"""Comparing changes on left-out training rows alone, so that no choice is tuned to the test set."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.train_test import Outcomes
from ..errors import RefitFailed
from ..models.messages import NO_ROWS, UNCHANGED, Change, Fit, Refit, Served
from ..stats.arrays import Rows
from ..stats.uncertain import Uncertain
from .job import MAX_SEED, Job, Stream
from .measures import constant_of
from .scorers import OwnMeasure, Scorer

MAX_ROWS = 20_000


def thirds(job: Job, enough: int) -> list[Refit]:
    """As many of three folds as leave out `enough` rows between them."""
    units, rng, folds = job.data.units, job.rng(Stream.FOLDS), []
    for left_out in units.deal(units.all, 3, rng)[: math.ceil(3 * enough / len(job.data.train))]:
        kept = units.with_every_class(np.delete(units.all, left_out), units.all, rng)
        folds.append(as_fold(job, Refit(UNCHANGED, units.rows(kept), int(rng.integers(MAX_SEED)), NO_ROWS)))
    return folds


def halves(job: Job, test_rows: Rows | None) -> list[Refit]:
    """Those of the first split. They predict the test rows too, so a change that wins has its terms at no more cost."""
    plan = job.split(UNCHANGED, 0)
    return [as_fold(job, replace(half, test_rows=test_rows)) for half in (plan.half_a, plan.half_b)]


def as_fold(job: Job, refit: Refit) -> Refit:
    """The refit, predicting the training rows that it leaves out."""
    left_out = np.delete(np.arange(len(job.data.train)), refit.rows)
    return replace(refit, train_rows=left_out[job.subset(len(left_out), MAX_ROWS)])


class CrossValidation:
    """Every change gets the same folds and seeds. With a scorer, a loss is the shortfall from a perfect score."""

    def __init__(self, job: Job, folds: Sequence[Refit], scorer: Scorer | None = None) -> None:
        self._job, self._scorer = job, scorer
        self._folds = [replace(fold, serve="train" if scorer else None) for fold in folds]
        self.n_folds = len(folds)
        self.fits: dict[str, list[Fit]] = {}
        self.failures: dict[str, RefitFailed] = {}
        self.spent = 0
        self._losses: dict[tuple[str, int], Uncertain | None] = {}
        self._outcomes: dict[int, tuple[Outcomes, OwnMeasure | None]] = {}

    def folds_for(self, enough: int) -> int:
        """As many as leave out enough rows between them."""
        return min(math.ceil(enough / max(len(self._folds[0].train_rows), 1)), self.n_folds)

    def lacking(self, change: Change, n_folds: int) -> list[Refit]:
        if change.name in self.failures:
            return []
        folds = self._folds[len(self.fits.get(change.name, ())) : n_folds]
        return [within_its_rows(self._job, replace(fold, change=change)) for fold in folds]

    def fit(self, changes: Sequence[Change], n_folds: int) -> None:
        """Makes the fits that the first folds still lack."""
        refits = [refit for change in changes for refit in self.lacking(change, n_folds)]
        self.spent += sum(refit.change.cost for refit in refits)
        for refit, outcome in zip(refits, self._job.pool.attempt(refits), strict=True):
            if isinstance(outcome, Fit):
                self.fits.setdefault(refit.change.name, []).append(outcome)
            else:
                self.failures[refit.change.name] = outcome

    def served(self, change: Change, n_folds: int) -> Served:
        return Served.joined([fit.served or Served(fit.train) for fit in self.fits[change.name][:n_folds]])

    def outcomes(self, n_folds: int) -> Outcomes:
        return self._scored(n_folds)[0]

    def loss(self, change: Change, n_folds: int) -> Uncertain | None:
        """None for a change that does not give what the scorer needs."""
        if (key := (change.name, n_folds)) not in self._losses:
            self._losses[key] = self.loss_of(self.served(change, n_folds), n_folds)
        return self._losses[key]

    def loss_of(self, served: Served, n_folds: int) -> Uncertain | None:
        rows, own = self._scored(n_folds)
        return (
            own.shortfall(served) if own else rows.blocks.mean(self._job.scoring.loss.of(rows.observed, served.values))
        )

    def _scored(self, n_folds: int) -> tuple[Outcomes, OwnMeasure | None]:
        if n_folds not in self._outcomes:
            data = self._job.data
            rows = data.train_outcomes(np.concatenate([fold.train_rows for fold in self._folds[:n_folds]]))
            self._outcomes[n_folds] = (
                rows,
                self._scorer.on(rows, constant_of(data, len(rows.sample))) if self._scorer else None,
            )
        return self._outcomes[n_folds]


def within_its_rows(job: Job, refit: Refit) -> Refit:
    """A reference learner is kept cheap by a limit on its rows."""
    most = refit.change.plan.get("most_rows", len(refit.rows))
    return replace(refit, rows=refit.rows[job.subset(len(refit.rows), most)])
