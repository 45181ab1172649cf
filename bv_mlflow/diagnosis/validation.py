"""Comparing estimators on the training rows alone, so that no choice is tuned to the test set."""

from collections.abc import Sequence

import numpy as np

from ..errors import RefitFailed
from ..models.messages import NO_ROWS, Change, Fit, Refit, Served
from ..stats.uncertain import Uncertain
from .job import MAX_SEED, Job, Stream
from .measures import constant_of
from .scorers import Scorer

PARTS = 4
ENOUGH_ROWS = 200
MAX_ROWS = 20_000


def folds_needed(n_rows: int) -> int:
    return int(np.clip(np.ceil(ENOUGH_ROWS * PARTS / n_rows), 1, PARTS))


def validate(
    job: Job, changes: Sequence[Change], n_folds: int, scorer: Scorer | None = None
) -> dict[str, Uncertain | RefitFailed]:
    """Each change's loss on the same left-out quarters. With a scorer, that is its shortfall from a perfect score."""
    data, rng = job.data, job.rng(Stream.FOLDS)
    units, folds = data.units, []
    for left_out in units.deal(units.all, PARTS, rng)[:n_folds]:
        kept = units.with_every_class(np.delete(units.all, left_out), units.all, rng)
        scored = units.rows(np.setdiff1d(left_out, kept))
        folds.append((units.rows(kept), int(rng.integers(MAX_SEED)), scored[job.subset(len(scored), MAX_ROWS)]))
    folds = [fold for fold in folds if len(fold[2])]

    rows = data.train_outcomes(np.concatenate([scored for _, _, scored in folds]))
    own = scorer.on(rows, constant_of(data, len(rows.sample))) if scorer else None
    refits = (
        Refit(change, kept, seed, NO_ROWS, scored, serve="train" if own else None)
        for change in changes
        for kept, seed, scored in folds
    )

    def loss(fits: list[Fit]) -> Uncertain | RefitFailed:
        if own is None:
            return rows.blocks.mean(job.scoring.loss.of(rows.observed, np.concatenate([fit.train for fit in fits])))
        shortfall = own.shortfall(Served.joined([fit.served for fit in fits if fit.served]))
        return shortfall or RefitFailed(f"It does not give what the measure {own.scorer.name!r} needs.")

    outcomes = job.attempt_each(changes, refits, len(folds))
    return {name: fits if isinstance(fits, RefitFailed) else loss(fits) for name, fits in outcomes}
