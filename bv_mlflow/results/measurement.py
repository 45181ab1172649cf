"""What a version's refits and its registered weights showed. It depends on that version and its rows alone."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, InstanceOf

from ..stats.arrays import Array, Rows
from .decomposition import Decomposition
from .formats import RESULT_FORMAT, ReadFile, add_per_case, per_case_files, read_json
from .record import Record

MEASUREMENT, PREDICTIONS, PREFIX = "measurement.json", "predictions.npz", "measurement_"


@dataclass(frozen=True)
class Predictions:
    """Each has the shape (rows, outputs, width): values for a regressor, and probabilities for a classifier."""

    refit: Array
    """A refit on all the training rows, at the test rows."""
    refit_on_train: Array
    """The same refit, at `train_rows`."""
    train_rows: Rows
    registered: Array | None = None
    """The registered weights, at the test rows."""


class Measurement(Record):
    format_version: int = RESULT_FORMAT
    key: str = ""
    decomposition: Decomposition
    disjoint: Decomposition | None
    """Where another estimate was asked for: the one that verdicts and gates rest on."""
    why_not_served: str = "There is no registered model."
    predictions: InstanceOf[Predictions] = Field(exclude=True)

    @property
    def basis(self) -> Decomposition:
        return self.disjoint or self.decomposition

    def files(self) -> dict[str, bytes]:
        arrays = io.BytesIO()
        np.savez(arrays, **{name: value for name, value in vars(self.predictions).items() if value is not None})
        return per_case_files(self, PREFIX) | {
            PREDICTIONS: arrays.getvalue(),
            MEASUREMENT: self.model_dump_json().encode(),
        }

    @classmethod
    def read(cls, file: ReadFile) -> Self | None:
        if (content := file(MEASUREMENT)) is None or (arrays := file(PREDICTIONS)) is None:
            return None
        stored = read_json(content)
        if not add_per_case(stored, file, PREFIX):
            return None
        return cls(**stored, predictions=Predictions(**np.load(io.BytesIO(arrays))))
