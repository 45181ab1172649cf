"""What every estimate takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .losses import Loss, Pinball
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

    def error(self, prediction: Array) -> Array:
        """The loss without the noise, if the true values are known."""
        if isinstance(self.loss, Pinball) and self.true_values is not None:
            # The distance from the true values is no term of this loss, so the noise is taken off instead.
            return self.loss.of(self.observed, prediction) - self.loss.of(self.observed, self.true_values)
        return self.loss.of(self.truth, prediction)

    def spread(self, a: Array, b: Array) -> Array:
        return self.loss.spread(a, b, self.observed)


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
