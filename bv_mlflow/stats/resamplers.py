"""The named resamplers of the classic estimate. Each yields the units of one refit at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from .arrays import Rows
from .units import Units

SUBSAMPLE = 0.75


def bootstrap(units: Units, strata: Rows, count: int, rng: Generator) -> Iterator[Rows]:
    return strat_boot(units, np.zeros_like(strata), count, rng)


def strat_boot(units: Units, strata: Rows, count: int, rng: Generator) -> Iterator[Rows]:
    members = _members(strata)
    for _ in range(count):
        yield np.concatenate([rng.choice(stratum, len(stratum)) for stratum in members])


def strat_sub(units: Units, strata: Rows, count: int, rng: Generator) -> Iterator[Rows]:
    members = _members(strata)
    for _ in range(count):
        yield np.concatenate([rng.permutation(stratum)[: round(SUBSAMPLE * len(stratum))] for stratum in members])


def kfold(units: Units, strata: Rows, count: int, rng: Generator) -> Iterator[Rows]:
    for fold in units.deal(units.all, count, rng, strata):
        yield np.delete(units.all, fold)


def loo(units: Units, strata: Rows, count: int, rng: Generator) -> Iterator[Rows]:
    for unit in units.all:
        yield np.delete(units.all, unit)


def _members(strata: Rows) -> list[Rows]:
    return [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]


RESAMPLERS: dict[str, Callable[[Units, Rows, int, Generator], Iterator[Rows]]] = {
    resampler.__name__: resampler for resampler in (bootstrap, strat_boot, strat_sub, kfold, loo)
}
