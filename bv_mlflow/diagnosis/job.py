"""A problem with its options and its pool: what every measurement starts from."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ..compute.pool import Pool
from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models import estimators
from ..models.fit import Fit, Recipe, Refit
from ..options import EstimateOptions
from ..stats import disjoint
from ..stats.arrays import Array, Rows
from ..stats.disjoint import Split
from .row_sets import row_sets

FITS_PER_SPLIT = len(Split._fields)
FITS_PER_LOOK = 3
NO_ROWS = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Job:
    """One problem, with how to measure it and where."""

    problem: TrainTest
    options: EstimateOptions
    pool: Pool

    def rng(self, *stream: int) -> np.random.Generator:
        """One stream for each resample, so that no number depends on how many others were drawn."""
        return np.random.default_rng([self.options.seed, *stream])

    def recipe(self, name: str, estimator: Any, hard_labels: bool = False) -> Recipe:
        train = self.problem.train
        return estimators.recipe(name, estimator, len(train), train.weights is not None, hard_labels)

    def check(self, estimator: Any) -> None:
        """Refuse now what would be refused once the work has begun."""
        self.problem.scoring(self.options.loss)
        self.recipe("", estimator)
        if not self.is_disjoint:
            row_sets(self.problem, self.options, self.rng(2))

    def split(self, recipe: Recipe, number: int, thinning: int = disjoint.THINNINGS[0]) -> Split[Refit]:
        """The same number gives every recipe the same halves and seeds, which is what pairs two models."""
        rng = self.rng(1, number)
        seeds = rng.integers(2**31, size=FITS_PER_SPLIT).tolist()
        plan = disjoint.plan(self.problem.units, thinning, rng)
        return Split(*(Refit(recipe, rows, seed) for rows, seed in zip(plan, seeds, strict=True)))

    def whole_and_halves(
        self, estimators: Mapping[str, Any], test_rows: Rows | None = None
    ) -> dict[str, list[Array] | RefitFailed]:
        """A cheap look at other estimators: their predictions from three fits of the first split."""
        plan = self.split(Recipe("", None), 0)
        recipes = [self.recipe(name, estimator) for name, estimator in estimators.items()]
        refits = (
            replace(refit, recipe=recipe, test_rows=test_rows)
            for recipe in recipes
            for refit in (plan.whole, plan.half_a, plan.half_b)
        )
        outcomes = self.attempt_each(estimators, refits, FITS_PER_LOOK)
        return {name: fits if isinstance(fits, RefitFailed) else [fit.test for fit in fits] for name, fits in outcomes}

    def attempt_each(
        self, names: Iterable[str], refits: Iterable[Refit], each: int
    ) -> Iterator[tuple[str, list[Fit] | RefitFailed]]:
        """For each name, its share of the fits, or the first of them that failed."""
        with closing(self.pool.attempt(self.problem.data, refits)) as results:
            for name in names:
                outcomes = list(islice(results, each))
                fits = [outcome for outcome in outcomes if isinstance(outcome, Fit)]
                yield name, next((outcome for outcome in outcomes if isinstance(outcome, RefitFailed)), fits)

    def some(self, count: int, most: int) -> Rows:
        """All of `count` rows, or a fixed sample where they are many."""
        return np.arange(count) if count <= most else np.sort(self.rng(4).choice(count, most, replace=False))

    def run(self, refits: Iterable[Refit]) -> closing[Any]:
        return closing(self.pool.run(self.problem.data, refits))

    @property
    def is_disjoint(self) -> bool:
        named = isinstance(self.options.resampler, str) and self.options.resampler == "disjoint"
        return named and self.options.loss != "zero_one"

    def on_disjoint_splits(self) -> "Job":
        """The job that verdicts and gates rest on."""
        if self.is_disjoint:
            return self
        loss = "squared" if self.options.loss == "zero_one" else self.options.loss
        return replace(self, options=replace(self.options, resampler="disjoint", n_resamples=None, loss=loss))
