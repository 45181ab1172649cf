"""One model on its training and test rows: what every measurement starts from."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from ..compute.model import Model
from ..compute.pool import Pool
from ..data.train_test import TrainTest
from ..errors import BadInput
from ..models.messages import Change, Objective, Refit
from ..options import EstimateOptions
from ..stats import disjoint
from ..stats.arrays import Rows
from ..stats.disjoint import Split
from ..stats.losses import name_and_parameter
from ..stats.terms import Scoring
from .row_sets import row_sets

FITS_PER_SPLIT = len(Split._fields)
MAX_SEED = 2**31
DEFAULT_POWER = 1.5


class Stream(IntEnum):
    """Each use of chance has a random stream of its own, so that no number depends on how many others were drawn."""

    SIMULATION = 0
    SPLITS = 1
    RESAMPLES = 2
    RESAMPLE_SEEDS = 3
    SUBSETS = 4
    FOLDS = 5
    EXPOSURE = 6
    LEAKS = 7


def generator(seed: int, stream: Stream, *position: int) -> np.random.Generator:
    return np.random.default_rng([seed, int(stream), *position])


def choose_loss(model: Model, data: TrainTest, asked: str | None) -> str:
    """The loss to decompose, with its parameter: the one asked for, or else the model's own if the outcomes suit it."""
    objective = model.description.objective
    if asked is None:
        return "squared" if data.why_unsuited(spelt(objective)) else spelt(objective)

    name, parameter = name_and_parameter(asked)
    if name == "tweedie":
        own = {"poisson": 1, "gamma": 2, "tweedie": objective.parameter}.get(objective.loss)
        return spelt(Objective.tweedie((own or DEFAULT_POWER) if parameter is None else parameter))
    if name == "pinball":
        own = {"absolute": 0.5, "pinball": objective.parameter}.get(objective.loss)
        quantile = own if parameter is None else parameter
        if quantile is None:
            raise BadInput("The model was not trained for a quantile. Name one for the loss, as in pinball:0.9.")
        if not 0 < quantile < 1:
            raise BadInput(f"A quantile lies between 0 and 1, and {quantile:g} does not. Give one like pinball:0.9.")
        return spelt(Objective.quantile(quantile))
    return name


def spelt(objective: Objective) -> str:
    return objective.loss if objective.parameter is None else f"{objective.loss}:{objective.parameter:g}"


def check(model: Model, data: TrainTest, options: EstimateOptions) -> None:
    """Refuse now what would be refused once the work has begun."""
    data.scoring(choose_loss(model, data, options.loss))
    if data.train.weights is not None and not model.description.takes_weights:
        raise BadInput(
            f"{model.description.estimator}.fit takes no sample weights. Leave the weights out, or use another model."
        )
    if model.description.needs_groups and data.train.groups is None:
        raise BadInput(
            f"A cross-validation inside {model.label} splits by group, and no groups were given. "
            "Give those that it was trained with: --group-column, or groups= in Python."
        )
    if not _is_disjoint(options):
        row_sets(data, options, generator(options.seed, Stream.RESAMPLES))


def _is_disjoint(options: EstimateOptions) -> bool:
    return isinstance(options.resampler, str) and options.resampler == "disjoint" and options.loss != "zero_one"


@dataclass(frozen=True)
class Job:
    model: Model
    data: TrainTest
    options: EstimateOptions
    pool: Pool

    def __post_init__(self) -> None:
        loss = choose_loss(self.model, self.data, self.options.loss)
        object.__setattr__(self, "options", replace(self.options, loss=loss))

    @property
    def loss(self) -> str:
        assert self.options.loss is not None
        return self.options.loss

    @cached_property
    def scoring(self) -> Scoring:
        return self.data.scoring(self.loss)

    @property
    def fewest_splits(self) -> int:
        """Every model on these rows has at least these."""
        return self.options.n_resamples or disjoint.fewest_splits(self.data.units.count, self.loss)

    def rng(self, stream: Stream, *position: int) -> np.random.Generator:
        return generator(self.options.seed, stream, *position)

    def split(self, change: Change, number: int, thinning: int = disjoint.THINNINGS[0]) -> Split[Refit]:
        """The same number gives every model the same halves and seeds, which is what pairs two of them."""
        rng = self.rng(Stream.SPLITS, number)
        seeds = rng.integers(MAX_SEED, size=FITS_PER_SPLIT).tolist()
        plan = disjoint.plan(self.data.units, thinning, rng)
        return Split(*(Refit(change, rows, seed) for rows, seed in zip(plan, seeds, strict=True)))

    def subset(self, count: int, most: int) -> Rows:
        """All of `count` rows, or a fixed sample where they are many."""
        if count <= most:
            return np.arange(count)
        return np.sort(self.rng(Stream.SUBSETS).choice(count, most, replace=False))

    @property
    def is_disjoint(self) -> bool:
        return _is_disjoint(self.options)

    def on_disjoint_splits(self) -> "Job":
        """The job that verdicts and gates rest on."""
        if self.is_disjoint:
            return self
        loss = "squared" if self.loss == "zero_one" else self.loss
        return replace(self, options=replace(self.options, resampler="disjoint", n_resamples=None, loss=loss))
