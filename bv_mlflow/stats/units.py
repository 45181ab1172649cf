"""Drawing rows at random while groups and stretches of time stay whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from .arrays import Array, Rows
from .uncertain import MAX_BLOCKS

RARE_BELOW = 30
"""A class with fewer units than this could vanish from a part by chance."""


@dataclass(frozen=True)
class Units:
    """What is drawn as one: a row, a group, or a stretch of time."""

    of_row: Rows
    classes: Rows | None = None
    """The class of each row, as a code from 0."""
    labels: Rows | None = None
    """In its place, for several targets: a column of classes for each, and no code in two columns."""

    @cached_property
    def _held(self) -> Rows | None:
        """The classes that each row holds."""
        return self.labels if self.classes is None else self.classes[:, None]

    @property
    def has_classes(self) -> bool:
        return self._held is not None

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @cached_property
    def all(self) -> Rows:
        return np.arange(self.count)

    @cached_property
    def class_sizes(self) -> Rows:
        """How many units hold each class."""
        assert self._held is not None
        pairs = np.unique(self._held * self.count + self.of_row[:, None])
        return np.bincount(pairs // self.count)

    @cached_property
    def rarest_class(self) -> Rows:
        """Each unit's rarest class."""
        assert self._held is not None
        by_rarity = np.argsort(self.class_sizes, kind="stable")
        rank = np.full(self.count, len(by_rarity))
        np.minimum.at(rank, self.of_row, np.argsort(by_rarity)[self._held].min(axis=1))
        return by_rarity[rank]

    def deal(self, units: Rows, parts: int, rng: Generator, strata: Rows | None = None) -> list[Rows]:
        """Disjoint random parts. Stratifying hides variance, so by default only rare classes are spread evenly."""
        if strata is None and self.has_classes:
            strata = np.where(self.class_sizes[self.rarest_class] < RARE_BELOW, self.rarest_class, -1)
        order = rng.permutation(units)
        if strata is not None:
            order = order[np.argsort(strata[order], kind="stable")]
        return [order[part::parts] for part in range(parts)]

    def with_every_class(self, units: Rows, pool: Rows, rng: Generator) -> Rows:
        """Add, from the pool, one unit for each class that `units` lacks."""
        if self._held is None:
            return units
        seen = np.bincount(self._held[self.rows(units)].ravel(), minlength=len(self.class_sizes))
        for missing in np.flatnonzero(seen == 0):
            holders = np.intersect1d(self.of_row[(self._held == missing).any(axis=1)], pool)
            units = np.append(units, rng.permutation(holders)[:1])
        return units

    def rows(self, units: Rows) -> Rows:
        """The units' rows in the data's own order, each as often as its unit was drawn."""
        return np.repeat(np.arange(len(self.of_row)), np.bincount(units, minlength=self.count)[self.of_row])


def side_by_side(codes: Sequence[Rows]) -> Rows:
    """The classes of several targets, each numbered on from the last."""
    counts = np.array([column.max() + 1 for column in codes])
    return np.column_stack(codes) + np.cumsum(counts) - counts


def unit_of_row(n_rows: int, groups: Rows | None, time: Rows | None) -> Rows:
    """`groups` and `time` are codes from 0, and time's are in order."""
    if groups is not None:
        return groups
    return np.arange(n_rows) if time is None else _stretches(time, max(int(np.sqrt(n_rows)), 12))


def block_of_row(n_rows: int, groups: Rows | None, time: Rows | None) -> Rows:
    if groups is None and time is not None:
        return _stretches(time, min(max(int(np.sqrt(n_rows)), 6), 30))
    return unit_of_row(n_rows, groups, None) % MAX_BLOCKS


def _stretches(time: Rows, count: int) -> Rows:
    rows_before = np.concatenate([[0], np.cumsum(np.bincount(time))])[time]
    return np.unique(rows_before * count // len(time), return_inverse=True)[1]


def quartiles(outcome: Array, units: Units) -> Rows:
    """The quartile of each unit's mean outcome."""
    means = np.bincount(units.of_row, outcome) / np.bincount(units.of_row)
    return np.searchsorted(np.quantile(means, [0.25, 0.5, 0.75]), means)


def hold_out(units: Units, strata: Rows, share: float, rng: Generator) -> Rows:
    """Stratified test rows. Where it can, each stratum keeps a unit to train on."""
    order = rng.permutation(units.count)
    order = order[np.argsort(strata[order], kind="stable")]
    taken = np.diff(np.ceil(np.arange(units.count + 1) * share - 1e-9)) > 0
    alone = np.bincount(strata, ~taken[np.argsort(order)])[strata[order]] == 0
    return units.rows(order[taken & ~alone] if (taken & ~alone).any() else order[taken])


def latest(time: Rows, share: float) -> Rows:
    """The latest rows. Rows of the same moment stay on one side."""
    cut_off = np.sort(time)[min(int(len(time) * (1 - share) + 1e-9), len(time) - 1)]
    return np.flatnonzero(time >= max(cut_off, 1))
