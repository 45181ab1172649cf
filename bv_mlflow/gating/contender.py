"""A version at the gate, as the rules see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..data.train_test import TrainTest
from ..diagnosis.exposure import is_another_seed
from ..models.messages import Objective, Served
from ..results.diagnosis import Diagnosis
from ..results.exposure import Exposure
from ..results.measurement import Measurement


@dataclass(frozen=True)
class Contender:
    label: str
    objective: Objective
    registered: Served | None
    refits: Sequence[Served] = ()
    """Empty for a version that takes columns which the training rows no longer have."""
    exposure: Exposure = Exposure()
    why_not_served: str = ""
    diagnosis: Diagnosis | None = None

    @classmethod
    def of(cls, label: str, objective: Objective, measurement: Measurement, diagnosis: Diagnosis | None) -> Self:
        predictions = measurement.predictions
        return cls(
            label,
            objective,
            predictions.registered,
            predictions.refits,
            measurement.exposure,
            measurement.why_not_served,
            diagnosis,
        )

    @property
    def honest(self) -> Sequence[Served]:
        """What it would predict for rows that it has not seen."""
        return self.refits if self.registered is None or self.exposure.refits_stand_in else [self.registered]

    def is_like_its_refits(self, data: TrainTest) -> bool:
        is_unseen = self.exposure.state == "unseen" and not self.exposure.has_more_rows
        return is_unseen and self.registered is not None and is_another_seed(self.registered, self.refits, data)
