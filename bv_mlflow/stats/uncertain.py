"""Numbers that carry their error, so that differences and ratios get paired intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from .arrays import Array, Rows

MAX_BLOCKS = 100


@dataclass(frozen=True)
class Uncertain:
    """A value, and how far each independent source of error moves it (one standard deviation).

    Two numbers measured on the same test rows and splits list the same sources in `shared`, test blocks first, so
    those errors cancel in a difference. The `own` error never cancels.
    """

    value: float
    shared: Array = field(default_factory=lambda: np.zeros(0))
    own: float = 0.0
    blocks: int = MAX_BLOCKS

    @property
    def error(self) -> float:
        return float(np.sqrt(self.shared @ self.shared + self.own**2))

    def margin(self, confidence: float = 0.95) -> float:
        return float(stdtrit(max(self.blocks - 1, 1), (1 + confidence) / 2)) * self.error

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        return self.value - self.margin(confidence), self.value + self.margin(confidence)

    def positive_interval(self) -> tuple[float, float]:
        """For a quantity that cannot be negative: symmetric in its square root, as errors of squares are skewed up."""
        margin = self.margin()
        if margin >= 2 * self.value:
            return 0.0, self.value + 1.5 * margin
        root = np.sqrt(self.value)
        return float((root - margin / (2 * root)) ** 2), float((root + margin / (2 * root)) ** 2)

    def __sub__(self, other: "Uncertain") -> "Uncertain":
        return self._combine(other, self.value - other.value, 1, -1)

    def __truediv__(self, other: "Uncertain") -> "Uncertain":
        ratio = self.value / other.value
        return self._combine(other, ratio, 1 / other.value, -ratio / other.value)

    def change_from(self, base: "Uncertain", negligible: float) -> "Uncertain":
        """The relative change. A base too near 0 to divide by counts as `negligible`."""
        return (self - base) / (base if base.value > negligible else Uncertain(negligible))

    def log_ratio(self, base: "Uncertain", negligible: float) -> "Uncertain":
        """For two losses, whose ratio cannot be negative. One that is too near 0 counts as `negligible`."""
        new, old = max(self.value, negligible), max(base.value, negligible)
        return self._combine(base, float(np.log(new) - np.log(old)), 1 / new, -1 / old)

    def __add__(self, other: "Uncertain") -> "Uncertain":
        return self._combine(other, self.value + other.value, 1, 1)

    def __mul__(self, factor: float) -> "Uncertain":
        return Uncertain(self.value * factor, self.shared * factor, self.own * abs(factor), self.blocks)

    def _combine(self, other: "Uncertain", value: float, mine: float, theirs: float) -> "Uncertain":
        shared = np.zeros(max(len(self.shared), len(other.shared)))
        shared[: len(self.shared)] += mine * self.shared
        shared[: len(other.shared)] += theirs * other.shared
        own = float(np.hypot(mine * self.own, theirs * other.own))
        return Uncertain(value, shared, own, min(self.blocks, other.blocks))


def mean_of(numbers: Sequence[Uncertain]) -> Uncertain:
    return sum(numbers[1:], numbers[0]) * (1 / len(numbers))


@dataclass(frozen=True)
class Blocks:
    """Weighted rows, pooled into blocks that are independent of each other: a group is never split."""

    of_row: Rows
    weights: Array

    @cached_property
    def shares(self) -> Array:
        return np.bincount(self.of_row, self.weights) / self.weights.sum()

    def average(self, per_row: Array) -> float:
        return float(per_row @ self.weights / self.weights.sum())

    def parts(self, per_row: Array) -> Array:
        """What each block adds to the average."""
        return np.bincount(self.of_row, per_row * self.weights) / self.weights.sum()

    def mean(self, per_row: Array) -> Uncertain:
        count = int(np.count_nonzero(self.shares))
        return Uncertain(self.average(per_row), block_errors(self.parts(per_row), self.shares), blocks=count)

    def mean_where(self, per_row: Array, chosen: NDArray[np.bool_]) -> Uncertain:
        """The mean over some of the rows, with errors that pair with those of any other mean."""
        share = self.average(chosen.astype(float))
        value = self.average(chosen * per_row) / share
        return replace(self.mean(chosen * (per_row - value) / share), value=value)

    def jackknife(self, statistic: Callable[[Array], float]) -> Uncertain:
        """For any statistic of the rows' weights. Each block is left out in turn, by giving it weights of 0."""
        value, used = statistic(self.weights), np.flatnonzero(self.shares)
        without = np.array([statistic(self.weights * (self.of_row != block)) for block in used])
        errors = np.zeros(len(self.shares))
        errors[used] = (without.mean() - without) * np.sqrt((len(used) - 1) / len(used))
        return Uncertain(value, errors, blocks=len(used))

    def take(self, rows: Rows) -> "Blocks":
        return Blocks(self.of_row[rows], self.weights[rows])


def block_errors(parts: Array, shares: Array) -> Array:
    """The cluster-robust error of a sum over the last axis, block by block."""
    count = int(np.count_nonzero(shares))
    return (parts - parts.sum(-1, keepdims=True) * shares) * np.sqrt(count / max(count - 1, 1))
