"""Comparing estimators on the training rows alone, so that no choice is tuned to the test set."""

from collections.abc import Sequence

import numpy as np

from ..errors import RefitFailed
from ..models.messages import NO_ROWS, Change, Fit, Refit
from ..stats.uncertain import Uncertain
from .job import MAX_SEED, Job, Stream

PARTS = 4
ENOUGH_ROWS = 200
MAX_ROWS = 20_000


def folds_needed(n_rows: int) -> int:
    return int(np.clip(np.ceil(ENOUGH_ROWS * PARTS / n_rows), 1, PARTS))


def validate(job: Job, changes: Sequence[Change], n_folds: int) -> dict[str, Uncertain | RefitFailed]:
    """Each change's loss on the same left-out quarters."""
    data, rng = job.data, job.rng(Stream.FOLDS)
    units, folds = data.units, []
    for left_out in units.deal(units.all, PARTS, rng)[:n_folds]:
        kept = units.with_every_class(np.delete(units.all, left_out), units.all, rng)
        scored = units.rows(np.setdiff1d(left_out, kept))
        folds.append((units.rows(kept), int(rng.integers(MAX_SEED)), scored[job.subset(len(scored), MAX_ROWS)]))

    rows = np.concatenate([scored for _, _, scored in folds])
    loss, y = data.scoring(job.options.loss).loss, data.targets(data.train.y[rows])
    blocks = data.train.blocks().take(rows)
    refits = (Refit(change, kept, seed, NO_ROWS, scored) for change in changes for kept, seed, scored in folds)

    def score(fits: list[Fit]) -> Uncertain:
        return blocks.mean(loss.of(y, np.concatenate([fit.train for fit in fits if len(fit.train)])))

    outcomes = job.attempt_each(changes, refits, n_folds)
    return {name: fits if isinstance(fits, RefitFailed) else score(fits) for name, fits in outcomes}
