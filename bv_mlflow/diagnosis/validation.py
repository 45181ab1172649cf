"""Comparing estimators on the training rows alone, so that no choice is tuned to the test set."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import RefitFailed
from ..models.fit import Fit, Refit
from ..stats.uncertain import Uncertain
from .job import NO_ROWS, Job

PARTS = 4
ENOUGH_ROWS = 200
MAX_ROWS = 20_000


def folds_needed(n_rows: int) -> int:
    return int(np.clip(np.ceil(ENOUGH_ROWS * PARTS / n_rows), 1, PARTS))


def validate(job: Job, estimators: Mapping[str, Any], n_folds: int) -> dict[str, Uncertain | RefitFailed]:
    """Each estimator's loss on the same left-out quarters."""
    problem, rng = job.problem, job.rng(5)
    units, folds = problem.units, []
    for left_out in units.deal(units.all, PARTS, rng)[:n_folds]:
        kept = units.with_every_class(np.delete(units.all, left_out), units.all, rng)
        scored = units.rows(np.setdiff1d(left_out, kept))
        folds.append((units.rows(kept), int(rng.integers(2**31)), scored[job.some(len(scored), MAX_ROWS)]))

    rows = np.concatenate([scored for _, _, scored in folds])
    loss, y = problem.scoring(job.options.loss).loss, problem.targets(problem.train.y[rows])
    blocks = problem.train.blocks().take(rows)
    recipes = [job.recipe(name, estimator) for name, estimator in estimators.items()]
    refits = (Refit(recipe, kept, seed, NO_ROWS, scored) for recipe in recipes for kept, seed, scored in folds)

    def score(fits: list[Fit]) -> Uncertain:
        return blocks.mean(loss.of(y, np.concatenate([fit.train for fit in fits if len(fit.train)])))

    outcomes = job.attempt_each(estimators, refits, n_folds)
    return {name: fits if isinstance(fits, RefitFailed) else score(fits) for name, fits in outcomes}
