"""The classic estimate: the spread of refits on overlapping resamples, and the error of their centre."""

import numpy as np

from .arrays import Array
from .losses import Pinball, ZeroOne
from .terms import PerCase, Scoring, Terms
from .uncertain import Uncertain


class Tally:
    """Takes one refit's predictions at a time, and keeps only sums."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._linked = np.zeros_like(scoring.observed)
        self._loss = np.zeros(len(scoring.observed))
        self._spread = np.zeros(len(scoring.observed))
        self._previous: Array | None = None
        self._losses: list[float] = []
        self._distances: list[float] = []

    @property
    def count(self) -> int:
        return len(self._losses)

    def add(self, prediction: Array) -> None:
        loss, blocks = self._scoring.loss, self._scoring.blocks
        if self._previous is not None:
            self._distances.append(blocks.average(self._scoring.spread(self._previous, prediction)))
        # Welford's update, which holds for any Bregman divergence: the sum of the distances to the moving centre.
        linked = self._linked + loss.link(prediction)
        if self.count:
            old, new = loss.unlink(self._linked / self.count), loss.unlink(linked / (self.count + 1))
            self._spread += self.count * loss.of(new, old) + loss.of(new, prediction)
        per_row = loss.of(self._scoring.observed, prediction)
        self._linked, self._previous = linked, prediction
        self._loss += per_row
        self._losses.append(blocks.average(per_row))

    def spread_of_all(self) -> float:
        return self._scoring.blocks.average(self._spread) / (self.count - 1)

    def spread_of_neighbours(self) -> Array:
        """Between each prediction and the one before it."""
        return np.array(self._distances)

    def per_case(self) -> PerCase:
        loss = self._scoring.loss
        centre = loss.unlink(self._linked / self.count)
        if isinstance(loss, ZeroOne):
            variance = 1 - centre.max(2).mean(1)
        elif isinstance(loss, Pinball):
            variance = np.maximum(self._loss - self.count * loss.of(self._scoring.observed, centre), 0) / (
                self.count - 1
            )
        else:
            variance = self._spread / (self.count - 1)
        return PerCase(self._loss / self.count, self._scoring.error(centre), variance, centre)

    def terms(self, per_case: PerCase) -> Terms:
        """The errors cover the test rows, the draw of a training set and the number of refits, not the overlap."""
        loss, bias, variance = map(self._scoring.blocks.mean, per_case[:3])
        training_set_error = float(np.std(self._losses, ddof=1))
        distances = self.spread_of_neighbours()
        variation = distances.std() / distances.mean() if len(distances) > 1 and distances.any() else np.sqrt(2)
        variance = Uncertain(variance.value, variance.shared, variance.value * variation / np.sqrt(self.count - 1))
        share = variance / loss if loss.value > 0 else Uncertain(0.0)
        return Terms(
            Uncertain(loss.value, loss.shared, training_set_error, loss.blocks),
            Uncertain(max(bias.value, 0), bias.shared, float(np.hypot(training_set_error, variance.own)), loss.blocks),
            variance,
            share,
        )
