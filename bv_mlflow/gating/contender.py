"""A version at the gate, as the rules see it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..diagnosis.measures import Measure
from ..models.messages import Objective, Served
from ..results.diagnosis import Diagnosis
from ..results.exposure import Exposure
from ..results.measurement import Measurement
from ..stats.uncertain import Uncertain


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

    def loss(self, measure: Measure, models: Sequence[Served]) -> Uncertain | None:
        """Each model is one draw of a seed, and two equally good ones differ by that much."""
        loss = measure.over_seeds(models)
        return loss and replace(loss, own=measure.seed_error(self.refits) / np.sqrt(len(models)))
