"""The vocabulary in which an adapter says which hyperparameters to turn, and which way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Step = Callable[[Any, int], Sequence[Any]]
"""From the present value and the number of training rows to values worth trying, the likeliest first."""


def times(*factors: float, unset: Any = None, least: float = 0, most: float = np.inf) -> Step:
    """`unset` stands in for a value that is None, 0, negative or a word."""

    def step(value: Any, n_rows: int) -> list[Any]:
        start = value if isinstance(value, (int, float, np.number)) and value > 0 else unset
        if start is None:
            return []
        values = [float(np.clip(start * factor, least, most)) for factor in factors]
        return [
            max(round(v), 1) if isinstance(start, (int, np.integer)) and least >= 1 else float(f"{v:.2g}")
            for v in values
        ]

    return step


def to(*values: Any) -> Step:
    return lambda value, n_rows: values


def plus(*steps: int) -> Step:
    return lambda value, n_rows: [
        value + step for step in steps if isinstance(value, int) and value + step >= 1 and value > 0
    ]


def larger_leaves(value: Any, n_rows: int) -> list[int]:
    rows = value if isinstance(value, int) else max(round(value * n_rows), 1)
    return [
        size
        for size in (max(rows * 3, round(n_rows ** (1 / 3))), max(rows * 8, round(n_rows**0.5)), rows * 3)
        if size < n_rows / 8
    ]


@dataclass(frozen=True)
class Knob:
    owners: tuple[str, ...]
    name: str
    simpler: Step = to()
    richer: Step = to()
    scales_cost: bool = False


MOST_ROUNDS = 1000
PATIENCE = 25
"""Rounds without a gain, after which a booster stops."""
ROW_SHARE, COLUMN_SHARE = 0.7, 0.6


def slow_rate(n_rows: int) -> float:
    """A slow booster is more accurate, and on many rows too dear."""
    return 0.05 if n_rows <= 10_000 else 0.1 if n_rows <= 100_000 else 0.2


def tree_depths(n_rows: int) -> tuple[int, ...]:
    """Small, medium and large trees for this many rows."""
    return (2, 4, 6) if n_rows <= 10_000 else (3, 6, 8)


def leaf_rows(n_rows: int) -> int:
    return int(np.clip(n_rows**0.5 / 5, 3, 30))
