"""Rows with their outcomes, weights, groups and times, and holding some of them out."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..errors import BadInput
from ..models.predictions import take
from ..stats import units
from ..stats.arrays import Array, Rows
from ..stats.uncertain import Blocks
from ..stats.units import Units

MIN_TRAINING_ROWS = 12
MIN_TEST_UNITS = 2
FEW_VALUES = 20
ROWS_PER_CODE = 10


@dataclass(frozen=True)
class Sample:
    """Rows, and everything that has a value for each of them."""

    X: Any
    y: NDArray[Any]
    weights: Array | None = None
    groups: NDArray[Any] | None = None
    time: NDArray[Any] | None = None
    true_values: Array | None = None

    @classmethod
    def of(cls, side: str, X: Any, y: Any, **per_row: Any) -> "Sample":
        """`side` is "training" or "test", for messages."""
        if sparse.issparse(X):
            X = X.tocsr()
        elif not isinstance(X, pd.DataFrame | pd.Series | np.ndarray):
            X = (
                np.array(X, dtype=object)
                if isinstance(X, list | tuple) and X and isinstance(X[0], str)
                else np.asarray(X)
            )
        if not X.shape:
            raise BadInput(f"The {side} features must be a table or an array, not {X.item()!r:.60}.")
        given = {name: values for name, values in {"y": y, **per_row}.items() if values is not None}
        return cls(X, **{name: _per_row(name, values, X.shape[0], side) for name, values in given.items()})

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Rows) -> "Sample":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return Sample(**{name: take(value, rows) for name, value in values.items() if value is not None})

    @cached_property
    def codes(self) -> tuple[Rows | None, Rows | None]:
        """Groups and times as whole numbers."""
        return _codes(self.groups, ordered=False), _codes(self.time, ordered=True)

    def units(self, classify: bool) -> Units:
        of_row = units.unit_of_row(len(self), *self.codes)
        if classify and self.y.ndim == 2:
            return Units(of_row, labels=units.side_by_side([pd.factorize(each, sort=True)[0] for each in self.y.T]))
        return Units(of_row, _codes(self.y, ordered=True) if classify else None)

    def blocks(self) -> Blocks:
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return Blocks(units.block_of_row(len(self), *self.codes), weights)

    def strata(self, of: Units, classify: bool) -> Rows:
        if of.has_classes:
            return of.rarest_class
        if classify or self.y.dtype.kind not in "biuf":
            return np.zeros(of.count, np.intp)
        return units.quartiles(self.y.reshape(len(self), -1)[:, 0].astype(float), of)


def _codes(values: NDArray[Any] | None, ordered: bool) -> Rows | None:
    return None if values is None else pd.factorize(values, sort=ordered)[0]


def _per_row(name: str, given: Any, n_rows: int, side: str) -> NDArray[Any]:
    what = {"y": "target values", "time": "times"}.get(name, name)
    values = given.toarray() if sparse.issparse(given) else np.asarray(given)
    if values.ndim == 0 or len(values) != n_rows:
        raise BadInput(
            f"There are {len(np.atleast_1d(values)):,} {what} for {n_rows:,} {side} rows. Give one for each row."
        )
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim > (2 if name in ("y", "true_values") else 1):
        raise BadInput(f"The {side} {what} have the shape {values.shape}. Give one value for each row.")
    if values.dtype == object and values.ndim == 1:
        values = pd.Series(values).infer_objects().to_numpy()
    missing = pd.isna(values) | (np.isinf(values) if values.dtype.kind == "f" else False)
    if (rows := np.flatnonzero(missing.any(axis=tuple(range(1, values.ndim))))).size:
        raise BadInput(
            f"The {what} are missing or infinite in {len(rows):,} of the {side} rows, first in row {rows[0] + 1:,}. "
            "Fill them in, or drop those rows."
        )
    if name == "time" and values.dtype.kind not in "iufmM":
        return _times(values)
    if name in ("weights", "true_values"):
        values = numbers(values, what)
    if name == "weights" and ((values < 0).any() or not values.any()):
        raise BadInput(f"The {side} weights must not be negative, or all 0.")
    return values


def _times(values: NDArray[Any]) -> NDArray[Any]:
    try:
        return pd.to_datetime(values, format="ISO8601", utc=True).tz_localize(None).to_numpy()
    except ValueError:
        raise BadInput(f"Times must be numbers or dates, not text like {str(values[0])!r}. Parse them first.") from None


def numbers(values: NDArray[Any], what: str) -> Array:
    if values.dtype.kind in "mM":
        raise BadInput(f"The {what} must be numbers, not dates or durations. Convert them, for example to days.")
    try:
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise BadInput(f"The {what} must be numbers ({error}). Check that this is the right column.") from None


def holds_classes(y: NDArray[Any]) -> bool:
    """A guess, for when no model says. Each class keeps a row to train on, which would rob amounts of their tails."""
    if y.dtype.kind not in "iuf":
        return True
    values, counts = np.unique(y, return_counts=True)
    if len(values) <= FEW_VALUES:
        return True
    if (values != np.trunc(values)).any():
        return False
    is_numbering = values[-1] - values[0] == len(values) - 1 and 2 * len(values) <= y.size
    has_no_tails = min(counts[0], counts[-1]) > 1 and ROWS_PER_CODE * len(values) <= y.size
    return bool(is_numbering or has_no_tails)


def held_out_rows(sample: Sample, classify: bool, share: float, seed: int) -> Rows:
    if len(sample) < MIN_TRAINING_ROWS + MIN_TEST_UNITS:
        raise BadInput(
            f"{len(sample)} rows are too few. Give at least {MIN_TRAINING_ROWS} to train on, and more to test on."
        )
    if (time := sample.codes[1]) is not None:
        return units.latest(time, share)
    whole = sample.units(classify)
    return units.hold_out(whole, sample.strata(whole, classify), share, np.random.default_rng(seed))


def apart_from(test: Sample, train: Sample) -> NDArray[np.bool_]:
    """The training rows that are in no test group, and before the first test row."""
    keep = np.ones(len(train), bool)
    if test.groups is not None and train.groups is not None:
        keep &= ~pd.Series(train.groups).isin(test.groups).to_numpy()
    if test.time is not None and train.time is not None and len(test):
        keep &= train.time < test.time.min()
    return keep


def size_in_bytes(X: Any) -> int:
    if isinstance(X, pd.DataFrame | pd.Series):
        return int(pd.DataFrame(X).memory_usage().sum())
    return 2 * X.data.nbytes if sparse.issparse(X) else X.nbytes
