"""Numbers that carry their error, so that differences and ratios get paired intervals."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

import numpy as np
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

    def _combine(self, other: "Uncertain", value: float, mine: float, theirs: float) -> "Uncertain":
        shared = [mine * a + theirs * b for a, b in zip_longest(self.shared, other.shared, fillvalue=0.0)]
        own = float(np.hypot(mine * self.own, theirs * other.own))
        return Uncertain(value, np.array(shared), own, min(self.blocks, other.blocks))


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

    def take(self, rows: Rows) -> "Blocks":
        return Blocks(self.of_row[rows], self.weights[rows])


def block_errors(parts: Array, shares: Array) -> Array:
    """The cluster-robust error of a sum over the last axis, block by block."""
    count = int(np.count_nonzero(shares))
    return (parts - parts.sum(-1, keepdims=True) * shares) * np.sqrt(count / max(count - 1, 1))
