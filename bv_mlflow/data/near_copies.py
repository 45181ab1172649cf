"""Recognising pinned rows that were rounded or slightly changed, by how near a training row is to them."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..models.columns import as_numbers, is_number
from ..stats.arrays import Array
from .keys import column_keys

MOST_ROWS_COMPARED = 400
ROWS_AT_ONCE = 20_000
CATEGORY_BITS = 8
UNUSUALLY_NEAR = 0.02
"""The share of training rows that are as near to another as a copy would be."""
LEAST_SHARE = 0.1
CHANCE = 0.001


def share_of_near_copies(train: pd.DataFrame, test: pd.DataFrame) -> float:
    """The share of test rows that a training row is unusually near to, or 0 if chance explains it."""
    if len(train) < 2 or not len(test):
        return 0.0
    own_rows, test_rows = (np.arange(0, len(rows), math.ceil(len(rows) / MOST_ROWS_COMPARED)) for rows in (train, test))
    scales = _scales(train.iloc[own_rows])
    asked = np.vstack([_coordinates(train.iloc[own_rows], scales), _coordinates(test.iloc[test_rows], scales)])

    nearest = np.full(len(asked), np.inf)
    for start in range(0, len(train), ROWS_AT_ONCE):
        known = _coordinates(train.iloc[start : start + ROWS_AT_ONCE], scales)
        squared = (known**2).sum(axis=1) - 2 * asked @ known.T
        itself = np.flatnonzero((own_rows >= start) & (own_rows < start + len(known)))
        squared[itself, own_rows[itself] - start] = np.inf
        nearest = np.minimum(nearest, squared.min(axis=1))
    among_train, to_train = np.split(np.round(nearest + (asked**2).sum(axis=1), 9), [len(own_rows)])

    # Half the distance, since a table on a grid has many rows at exactly the same one.
    n_near = int(np.sum(to_train < np.quantile(among_train, UNUSUALLY_NEAR) / 4))
    is_beyond_chance = bdtrc(n_near - 1, len(to_train), 2 * UNUSUALLY_NEAR) < CHANCE
    return n_near / len(to_train) if is_beyond_chance and n_near >= LEAST_SHARE * len(to_train) else 0.0


def _scales(rows: pd.DataFrame) -> dict[str, tuple[float, float]]:
    numbers = {str(name): pd.Series(as_numbers(column)) for name, column in rows.items() if is_number(column)}
    return {name: (values.mean(), values.std() or 1) for name, values in numbers.items()}


def _coordinates(rows: pd.DataFrame, scales: Mapping[str, tuple[float, float]]) -> Array:
    """Numbers are standardised. Two different categories are about as far apart as two random numbers."""
    parts = []
    for name, column in rows.items():
        if name in scales:
            mean, deviation = scales[str(name)]
            values = as_numbers(column if is_number(column) else pd.to_numeric(column, errors="coerce"))
            parts.append(np.nan_to_num((values - mean) / deviation)[:, None])
        else:
            bits = (column_keys(name, column)[:, None] >> np.arange(CATEGORY_BITS, dtype=np.uint64)) % 2
            parts.append(bits * 2 / np.sqrt(CATEGORY_BITS))
    return np.hstack(parts)
