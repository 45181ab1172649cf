"""Comparing estimators on the training rows alone, so that no choice is tuned to the test set."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..errors import RefitFailed
from ..refit.fit import Refit
from ..stats.uncertain import Uncertain
from .decompose import NO_ROWS, Job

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
    results = job.pool.attempt(problem.data, refits)

    losses: dict[str, Uncertain | RefitFailed] = {}
    for name in estimators:
        fits = list(islice(results, n_folds))
        failure = next((fit for fit in fits if isinstance(fit, RefitFailed)), None)
        predictions = [fit.train for fit in fits if not isinstance(fit, RefitFailed) and len(fit.train)]
        losses[name] = failure or blocks.mean(loss.of(y, np.concatenate(predictions)))
    results.close()
    return losses
