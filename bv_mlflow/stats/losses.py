"""Losses that split into bias² and variance around a central prediction.

Targets and predictions have the shape (rows, outputs, width): width is 1 for regression and the number of classes
for classification. A loss gives one number for each row, averaged over the outputs.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax, xlogy

from .arrays import Array

CLIP = 1e-6


class Loss(ABC):
    name: str

    @abstractmethod
    def of(self, target: Array, prediction: Array) -> Array: ...

    def link(self, prediction: Array) -> Array:
        """The scale on which predictions are averaged."""
        return prediction

    def unlink(self, mean: Array) -> Array:
        return mean

    def centre(self, *predictions: Array) -> Array:
        return self.unlink(np.mean([self.link(p) for p in predictions], axis=0))

    def spread(self, a: Array, b: Array) -> Array:
        """The sample variance of two predictions."""
        centre = self.centre(a, b)
        return np.maximum(self.of(centre, a) + self.of(centre, b), 0)


class Squared(Loss):
    name = "squared"

    def __init__(self, widths: Sequence[int] = (1,)) -> None:
        # Both probabilities of a binary outcome err alike, and Brier's score counts the positive one.
        self._scale = np.where(np.equal(widths, 2), 0.5, 1.0) / len(widths)

    def of(self, target: Array, prediction: Array) -> Array:
        error = target - prediction
        return np.einsum("row,row,o->r", error, error, self._scale)

    def spread(self, a: Array, b: Array) -> Array:
        return self.of(a, b) / 2


class Log(Loss):
    name = "log"

    def of(self, target: Array, prediction: Array) -> Array:
        return np.maximum((xlogy(target, target) - target * self.link(prediction)).sum(2).mean(1), 0)

    def link(self, prediction: Array) -> Array:
        clipped = np.maximum(prediction, CLIP)
        return np.log(clipped / clipped.sum(2, keepdims=True))

    def unlink(self, mean: Array) -> Array:
        return softmax(mean, axis=2)


class Poisson(Loss):
    name = "poisson"

    def of(self, target: Array, prediction: Array) -> Array:
        rate = np.maximum(prediction, CLIP)
        return np.maximum(2 * (xlogy(target, target / rate) - target + rate).sum(2).mean(1), 0)

    def link(self, prediction: Array) -> Array:
        return np.log(np.maximum(prediction, CLIP))

    def unlink(self, mean: Array) -> Array:
        return np.exp(mean)


class ZeroOne(Loss):
    """The centre is the majority vote. Its terms do not add up: see `net_variance`."""

    name = "zero_one"

    def of(self, target: Array, prediction: Array) -> Array:
        return (target.argmax(2) != prediction.argmax(2)).mean(1)


def make_loss(name: str, widths: Sequence[int]) -> Loss:
    return {loss.name: loss for loss in (Squared(widths), Log(), Poisson(), ZeroOne())}[name]
