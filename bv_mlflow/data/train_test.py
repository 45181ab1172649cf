"""The training and test rows of one job, checked once, in the forms that the mathematics and the refits need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import psutil
from numpy.typing import NDArray
from scipy import sparse

from ..errors import BadInput, listing
from ..models.messages import FitData
from ..models.predictions import one_hot
from ..stats.arrays import Array, Rows
from ..stats.losses import Loss, make_loss, name_and_parameter
from ..stats.terms import Scoring
from ..stats.uncertain import Blocks
from .sample import MIN_TEST_UNITS, MIN_TRAINING_ROWS, Sample, numbers, size_in_bytes

MIN_TRAINING_UNITS = 6
MAX_ROWS = 50_000_000
MAX_DENSE_COLUMNS = 100_000
MAX_CLASSES = 1000
MAX_MAGNITUDE = 1e30
"""Intervals take fourth powers, and some learners work in single precision."""
PREDICTIONS_HELD = 16
COPIES_PER_FIT = 3
"""A fit's memory, as a multiple of its table: the resample, the model's own copy and its work space."""


@dataclass(frozen=True)
class Outcomes:
    """Rows that predictions are scored on."""

    sample: Sample
    observed: Array
    blocks: Blocks
    classes: list[NDArray[Any]] | None

    def take(self, rows: Rows) -> "Outcomes":
        return Outcomes(self.sample.take(rows), self.observed[rows], self.blocks.take(rows), self.classes)


class TrainTest:
    def __init__(
        self, train: Sample, test: Sample, classify: bool, held_out: Rows | None = None, target: Sequence[str] = ()
    ) -> None:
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
        self.for_model = FitData(
            train.X, train.y, train.weights, test.X, self.classes, test.y, self.blocks.weights,
            train.codes[0], test.codes[0], tuple(target),
        )  # fmt: skip
        self.observed = self.targets(test.y)
        self.true_values = self._true_values()
        if not classify:
            _check_magnitude("target values", self.targets(train.y), self.observed)
        _check_magnitude("weights", *(sample.weights for sample in (train, test) if sample.weights is not None))

    def targets(self, y: NDArray[Any]) -> Array:
        table = y.reshape(len(y), -1)
        return (
            one_hot(table, self.classes) if self.classes else numbers(table, "target values of a regressor")[..., None]
        )

    @property
    def test_outcomes(self) -> Outcomes:
        return Outcomes(self.test, self.observed, self.blocks, self.classes)

    def train_outcomes(self, rows: Rows) -> Outcomes:
        sample = self.train.take(rows)
        return Outcomes(sample, self.targets(sample.y), self.train.blocks().take(rows), self.classes)

    def constant(self, loss: Loss, n_rows: int) -> Array:
        """The training rows' mean outcome, class frequencies or quantile, predicted for this many rows."""
        best = loss.best_constant(self.targets(self.train.y), self.train.blocks().weights)
        return np.broadcast_to(best, (n_rows, *best.shape))

    def scoring(self, loss: str) -> Scoring:
        if reason := self.why_unsuited(loss):
            raise BadInput(reason)
        name, parameter = name_and_parameter(loss)
        return Scoring(make_loss(name, self.widths, parameter), self.observed, self.true_values, self.blocks)

    def why_unsuited(self, loss: str) -> str | None:
        """Why these outcomes cannot be scored by a loss, if they cannot."""
        name, parameter = name_and_parameter(loss)
        if name in ("zero_one", "log"):
            return None if self.classify else f"The {name} loss is for classifiers. Use squared for a regressor."
        if self.classify:
            return None if name == "squared" else f"The {name} loss is for regressors. Use squared, log or zero_one."
        power = {"poisson": 1, "gamma": 2, "tweedie": parameter}.get(name)
        if power is None:
            return None
        if power < 1:
            return f"Tweedie's power must be at least 1, and is {power:g}. Use squared, or a loss such as tweedie:1.5."
        least = min(self.targets(self.train.y).min(), self.observed.min())
        if least < 0 or (least == 0 and power >= 2):
            domain = "positive" if power >= 2 else "not negative"
            return f"The {loss} loss is for outcomes that are {domain}, and one is {least:g}. Use squared."
        return None

    def _check_shapes(self) -> None:
        train, test = self.train, self.test
        if len(train) < MIN_TRAINING_ROWS or len(test) < MIN_TEST_UNITS:
            message = (
                f"Too few rows: {len(train)} to train on and {len(test)} to test on. "
                f"Give at least {MIN_TRAINING_ROWS} and {MIN_TEST_UNITS}."
            )
            if test.groups is not None or test.time is not None:
                message += " Rows in a test group, or not before the test rows, are not trained on."
            raise BadInput(message)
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


def _check_magnitude(what: str, *parts: Array) -> None:
    largest = max((np.abs(values).max() for values in parts), default=0)
    if largest and not 1 / MAX_MAGNITUDE <= largest <= MAX_MAGNITUDE:
        raise BadInput(
            f"The largest of the {what} is {largest:.3g} in size, and losses can be computed for sizes from "
            f"{1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}. Change their unit, or drop a value that stands for a gap."
        )
