"""The training and test rows of one job, checked once, in the forms that the mathematics and the refits need."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import psutil
from numpy.typing import NDArray
from scipy import sparse

from ..errors import BadInput, listing
from ..refit.fit import Data, one_hot, take
from ..refit.pool import COPIES_PER_FIT, size_in_bytes
from ..stats import units
from ..stats.arrays import Array, Rows
from ..stats.losses import make_loss
from ..stats.terms import Scoring
from ..stats.uncertain import Blocks
from ..stats.units import Units

MIN_TRAINING_ROWS = 12
MIN_TRAINING_UNITS = 6
MIN_TEST_UNITS = 2
MAX_ROWS = 50_000_000
MAX_DENSE_COLUMNS = 100_000
MAX_CLASSES = 1000
PREDICTIONS_HELD = 16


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
        labels = _codes(self.y, ordered=True) if classify and self.y.ndim == 1 else None
        return Units(units.unit_of_row(len(self), *self.codes), labels)

    def blocks(self) -> Blocks:
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return Blocks(units.block_of_row(len(self), *self.codes), weights)

    def strata(self, of: Units, classify: bool) -> Rows:
        if of.classes is not None:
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
    if values.dtype == object and values.ndim == 1:
        values = pd.Series(values).infer_objects().to_numpy()
    missing = pd.isna(values) | (np.isinf(values) if values.dtype.kind == "f" else False)
    if (rows := np.flatnonzero(missing.any(axis=tuple(range(1, values.ndim))))).size:
        raise BadInput(
            f"The {what} are missing or infinite in {len(rows):,} of the {side} rows, first in row {rows[0] + 1:,}. "
            "Fill them in, or drop those rows."
        )
    if name == "time" and values.dtype.kind not in "iufM":
        return _times(values)
    if name in ("weights", "true_values"):
        values = _numbers(values, what)
    if name == "weights" and ((values < 0).any() or not values.any()):
        raise BadInput(f"The {side} weights must not be negative, or all 0.")
    return values


def _times(values: NDArray[Any]) -> NDArray[Any]:
    try:
        return pd.to_datetime(values, format="ISO8601", utc=True).tz_localize(None).to_numpy()
    except ValueError:
        raise BadInput(f"Times must be numbers or dates, not text like {values[0]!r}. Parse them first.") from None


def _numbers(values: NDArray[Any], what: str) -> Array:
    try:
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise BadInput(f"The {what} must be numbers ({error}). Check that this is the right column.") from None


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


class Problem:
    def __init__(self, train: Sample, test: Sample, classify: bool, held_out: Rows | None = None) -> None:
        self.train, self.test, self.classify = train, test, classify
        positions = pd.RangeIndex(len(test)) if held_out is None else pd.Index(held_out)
        self.test_index = test.X.index if isinstance(test.X, pd.DataFrame | pd.Series) else positions
        self.notes: list[str] = []
        self._check_shapes()
        self.classes = self._find_classes() if classify else None
        self.widths = [len(labels) for labels in self.classes or ()] or [1] * train.y[0:1].size
        self._check_memory()
        self.units = train.units(classify)
        self.blocks = test.blocks()
        self._check_units()
        self.data = Data(train.X, train.y, train.weights, test.X, self.classes)
        self.observed = self.targets(test.y)
        self.true_values = self._true_values()
        if not classify:
            self.targets(train.y)

    def targets(self, y: NDArray[Any]) -> Array:
        table = y.reshape(len(y), -1)
        return (
            one_hot(table, self.classes) if self.classes else _numbers(table, "target values of a regressor")[..., None]
        )

    def scoring(self, loss: str) -> Scoring:
        if loss in ("zero_one", "log") and not self.classify:
            raise BadInput(f"The {loss} loss is for classifiers. Use squared or poisson for a regressor.")
        if loss == "poisson" and (self.classify or min(self.train.y.min(), self.test.y.min()) < 0):
            raise BadInput("The poisson loss is for regressors of outcomes that are not negative. Use squared.")
        return Scoring(make_loss(loss, self.widths), self.observed, self.true_values, self.blocks)

    def _check_shapes(self) -> None:
        train, test = self.train, self.test
        if len(train) < MIN_TRAINING_ROWS or len(test) < MIN_TEST_UNITS:
            raise BadInput(
                f"Too few rows: {len(train)} to train on and {len(test)} to test on. "
                f"Give at least {MIN_TRAINING_ROWS} and {MIN_TEST_UNITS}."
                + " Rows in a test group, or not before the test rows, are not trained on."
                * (test.groups is not None or test.time is not None)
            )
        if train.X.shape[1:] != test.X.shape[1:] or train.y.shape[1:] != test.y.shape[1:]:
            raise BadInput(
                f"The training rows have features {train.X.shape} and targets {train.y.shape}, but the test rows "
                f"{test.X.shape} and {test.y.shape}. Give both the same columns."
            )
        if len(train) + len(test) > MAX_ROWS:
            raise BadInput(
                f"{len(train) + len(test):,} rows are past the limit of {MAX_ROWS:,}. Give a sample of them."
            )
        if not sparse.issparse(train.X) and np.prod(train.X.shape[1:]) > MAX_DENSE_COLUMNS:
            raise BadInput(f"The table is past the limit of {MAX_DENSE_COLUMNS:,} columns. Give a sparse matrix.")

    def _find_classes(self) -> list[NDArray[Any]]:
        classes = []
        outputs = (sample.y.reshape(len(sample), -1).T for sample in (self.train, self.test))
        for train, test in zip(*outputs, strict=True):
            seen, tested = set(pd.unique(train).tolist()), set(pd.unique(test).tolist())
            if len(seen) == 1:
                raise BadInput(f"The training rows hold one class only, {listing(seen)}. Give rows of at least two.")
            if len(seen | tested) > MAX_CLASSES:
                raise BadInput(
                    f"{len(seen | tested):,} classes are past the limit of {MAX_CLASSES:,}. Check the target."
                )
            if not seen & tested or len({isinstance(label, str) for label in seen | tested}) > 1:
                raise BadInput(
                    f"The labels do not match: the training rows have {sorted(seen, key=str)[:5]} and the test rows "
                    f"{sorted(tested, key=str)[:5]}. Write them all the same way."
                )
            if tested - seen:
                self.notes.append(
                    f"No training row has the class {listing(sorted(tested - seen))}: it gets probability 0."
                )
            classes.append(np.array(sorted(seen | tested)))
        return classes

    def _check_memory(self) -> None:
        predictions = PREDICTIONS_HELD * 8 * len(self.test) * len(self.widths) * max(self.widths)
        needed, free = COPIES_PER_FIT * size_in_bytes(self.train.X) + predictions, psutil.virtual_memory().available
        if needed > free:
            raise BadInput(
                f"This needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
                "Give fewer rows, or use a larger machine."
            )

    def _check_units(self) -> None:
        tested = np.count_nonzero(self.blocks.shares)
        if self.units.count < MIN_TRAINING_UNITS or tested < MIN_TEST_UNITS:
            raise BadInput(
                f"Too few groups or distinct times: {self.units.count} to train on and {tested} to test on. "
                f"Give at least {MIN_TRAINING_UNITS} and {MIN_TEST_UNITS}."
            )
        if self.units.classes is not None and (alone := np.unique(self.train.y)[self.units.class_sizes == 1]).size:
            self.notes.append(
                f"The class {listing(alone)} has a single training row or group, which cannot be shared out. Every "
                "refit is given it, so its variance is not counted: collect more of it."
            )

    def _true_values(self) -> Array | None:
        given = self.test.true_values
        if given is None:
            return None
        if self.classify and self.widths == [2] and given.ndim == 1:
            given = np.column_stack([1 - given, given])
        if given.size != self.observed.size:
            raise BadInput(
                f"true_values has shape {given.shape}. Give {self.observed[0].size} values for each test row."
            )
        given = given.reshape(self.observed.shape)
        if self.classify and (given.min() < 0 or not np.allclose(given.sum(2), 1, atol=1e-3)):
            raise BadInput("A classifier's true_values must be probabilities that add up to 1 in each row.")
        return given
