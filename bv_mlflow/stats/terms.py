"""What every estimate takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .losses import Loss
from .uncertain import Blocks, Uncertain

NEGLIGIBLE = 0.001
"""A loss this small, beside that of a constant prediction."""


@dataclass(frozen=True)
class Scoring:
    """The test set, as the mathematics sees it."""

    loss: Loss
    observed: Array
    true_values: Array | None
    blocks: Blocks

    @property
    def truth(self) -> Array:
        """What bias is measured from: the true values, or else the outcomes."""
        return self.observed if self.true_values is None else self.true_values


class Terms(NamedTuple):
    expected_loss: Uncertain
    bias_squared: Uncertain
    variance: Uncertain
    variance_share: Uncertain


class PerCase(NamedTuple):
    expected_loss: Array
    bias_squared: Array
    variance: Array
    centre: Array


def negligible(constant_loss: float) -> float:
    return max(NEGLIGIBLE * constant_loss, float(np.finfo(float).tiny))
