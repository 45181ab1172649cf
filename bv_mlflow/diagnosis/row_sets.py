"""The training rows of each refit of the classic estimate: from a name, a splitter or the user's own lists."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.sample import Sample
from ..data.train_test import TrainTest
from ..errors import BadInput
from ..options import MAX_RESAMPLES, EstimateOptions
from ..stats.arrays import Rows
from ..stats.resamplers import RESAMPLERS

DEFAULT_RESAMPLES = 100
DEFAULT_FOLDS = 10
OVERLAP = (
    "These resamples share rows, so the variance can be far from that of fresh training sets, "
    "and the intervals do not cover this."
)


@dataclass(frozen=True)
class RowSets:
    name: str
    rows: Iterable[Rows]
    count: int
    total_rows: int
    notes: Sequence[str]


def row_sets(data: TrainTest, options: EstimateOptions, rng: np.random.Generator) -> RowSets:
    resampler, train = options.resampler, data.train
    if isinstance(resampler, str):
        return _named(data, resampler, options.n_resamples, rng)
    if hasattr(resampler, "split"):
        return _given(type(resampler).__name__, _split(resampler, train, rng), len(train))
    if not isinstance(resampler, tuple):
        raise BadInput("resampler must be a name, a scikit-learn splitter, or a list of arrays of row positions.")
    return _given("given rows", resampler, len(train))


def _split(splitter: Any, train: Sample, rng: np.random.Generator) -> list[Rows]:
    """By a seeded copy, so that the rows repeat and no random state of the caller's moves."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = int(rng.integers(2**31))
    try:
        return [rows for rows, _ in splitter.split(train.X, train.y, train.groups)]
    except (ValueError, TypeError) as error:
        raise BadInput(f"The splitter cannot split these rows: {error}") from error


def _named(data: TrainTest, name: str, count: int | None, rng: np.random.Generator) -> RowSets:
    units, notes = data.units, [OVERLAP]
    if name == "disjoint":
        name = "bootstrap"
        notes.insert(0, "The 0-1 loss needs a majority vote of many fits, so it is decomposed on bootstrap samples.")
    count = units.count if name == "loo" else count or (DEFAULT_FOLDS if name == "kfold" else DEFAULT_RESAMPLES)
    if name == "kfold" and count > units.count:
        raise BadInput(
            f"{count:,} folds need as many rows or groups, and there are {units.count:,}. Lower n_resamples."
        )
    _check_count(count)
    drawn = RESAMPLERS[name](units, data.train.strata(units, data.classify), count, rng)
    rows = (units.rows(units.with_every_class(sample, units.all, rng)) for sample in drawn)
    return RowSets(name, rows, count, count * len(data.train), notes)


def _given(name: str, given: Sequence[Any], n_rows: int) -> RowSets:
    _check_count(len(given))
    if any(isinstance(rows, tuple) and rows and np.ndim(rows[0]) for rows in given):
        raise BadInput("These resamples are (train, test) pairs. Give the splitter itself, or the training rows alone.")
    sets = [np.asarray(rows) for rows in given]
    for number, rows in enumerate(sets, 1):
        if rows.ndim != 1 or not rows.size or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
            raise BadInput(f"Resample {number} must be an array of training row positions, from 0 to {n_rows - 1}.")
    total = sum(map(len, sets))
    overlap = total > n_rows or len(np.unique(np.concatenate(sets))) < total
    return RowSets(name, sets, len(sets), total, [OVERLAP] if overlap else [])


def _check_count(count: int) -> None:
    if count < 2:
        raise BadInput(f"A variance needs at least 2 resamples, and there are {count}. Give more.")
    if count > MAX_RESAMPLES:
        raise BadInput(f"{count:,} resamples are past the limit of {MAX_RESAMPLES:,}. Use disjoint or kfold.")
