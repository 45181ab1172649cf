"""What a version's refits and its registered weights showed. It depends on that version and its rows alone."""

import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, InstanceOf

from ..models.messages import Served
from ..stats.arrays import Array, Rows
from .decomposition import Decomposition
from .exposure import Exposure
from .formats import RESULT_FORMAT, ReadFile, add_per_case, per_case_files, read_json
from .record import Record

MEASUREMENT, PREDICTIONS, PREFIX = "measurement.json", "predictions.npz", "measurement_"


@dataclass(frozen=True)
class Predictions:
    refits: list[Served]
    """Refits on all the training rows, each with another seed, at the test rows."""
    refit_on_train: Array
    """The first of them, at `train_rows`."""
    train_rows: Rows
    registered: Served | None = None
    """The registered weights, at the test rows."""

    def to_npz(self) -> bytes:
        arrays: dict[str, Any] = {"refit_on_train": self.refit_on_train, "train_rows": self.train_rows}
        models = {f"refit {at}": served for at, served in enumerate(self.refits)} | {"registered": self.registered}
        for model, served in models.items():
            arrays |= (
                {f"{model}.{name}": value for name, value in vars(served).items() if value is not None}
                if served
                else {}
            )
        content = io.BytesIO()
        np.savez(content, **arrays)
        return content.getvalue()

    @classmethod
    def from_npz(cls, content: bytes) -> Self:
        arrays = np.load(io.BytesIO(content))
        fields: dict[str, dict[str, Any]] = {}
        for key in (key for key in arrays if "." in key):
            model, name = key.split(".")
            fields.setdefault(model, {})[name] = arrays[key][()]
        served = {model: Served(**values) for model, values in fields.items()}
        registered = served.pop("registered", None)
        return cls(list(served.values()), arrays["refit_on_train"], arrays["train_rows"], registered)


class Measurement(Record):
    format_version: int = RESULT_FORMAT
    key: str = ""
    decomposition: Decomposition
    disjoint: Decomposition | None
    """Where another estimate was asked for: the one that verdicts and gates rest on."""
    why_not_served: str = "There is no registered model."
    exposure: Exposure = Exposure()
    predictions: InstanceOf[Predictions] = Field(exclude=True)

    @property
    def basis(self) -> Decomposition:
        return self.disjoint or self.decomposition

    @property
    def honest(self) -> list[Served]:
        """The registered weights, unless they are missing or the refits stand in for them."""
        registered = self.predictions.registered
        return self.predictions.refits if registered is None or self.exposure.refits_stand_in else [registered]

    def files(self) -> dict[str, bytes]:
        own = {PREDICTIONS: self.predictions.to_npz(), MEASUREMENT: self.model_dump_json().encode()}
        return per_case_files(self, PREFIX) | own

    @classmethod
    def read(cls, file: ReadFile) -> Self | None:
        if (content := file(MEASUREMENT)) is None or (arrays := file(PREDICTIONS)) is None:
            return None
        stored = read_json(content)
        if not add_per_case(stored, file, PREFIX):
            return None
        return cls(**stored, predictions=Predictions.from_npz(arrays))
