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
TITLES = {
    "squared": "squared error",
    "zero_one": "0-1 loss",
    "log": "log loss",
    "absolute": "absolute error",
    "pinball": "pinball loss",
    "poisson": "Poisson deviance",
    "gamma": "Gamma deviance",
    "tweedie": "Tweedie deviance",
}


class Loss(ABC):
    name: str

    @abstractmethod
    def of(self, target: Array, prediction: Array) -> Array: ...

    def link(self, prediction: Array) -> Array:
        """The scale on which predictions are averaged."""
        return prediction

    def unlink(self, mean: Array) -> Array:
        return mean

    def best_constant(self, targets: Array, weights: Array) -> Array:
        return np.average(targets, axis=0, weights=weights)

    def centre(self, *predictions: Array) -> Array:
        return self.unlink(np.mean([self.link(p) for p in predictions], axis=0))

    def spread(self, a: Array, b: Array, observed: Array | None = None) -> Array:
        """The sample variance of two predictions. Only the pinball loss needs the outcomes for it."""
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

    def spread(self, a: Array, b: Array, observed: Array | None = None) -> Array:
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


class Tweedie(Loss):
    """The deviance of outcomes whose variance is their mean to this power: Poisson's at 1, and Gamma's at 2."""

    def __init__(self, power: float) -> None:
        self._power = power
        self.name = {1: "poisson", 2: "gamma"}.get(power, "tweedie")  # type: ignore[call-overload]

    def of(self, target: Array, prediction: Array) -> Array:
        y, mean, p = target, np.maximum(prediction, CLIP), self._power
        if p == 1:
            half = xlogy(y, y / mean) - y + mean
        elif p == 2:
            half = np.log(mean / np.maximum(y, CLIP)) + y / mean - 1
        else:
            half = (
                np.maximum(y, 0) ** (2 - p) / ((1 - p) * (2 - p))
                - y * mean ** (1 - p) / (1 - p)
                + mean ** (2 - p) / (2 - p)
            )
        return np.maximum(2 * half.sum(2).mean(1), 0)

    def link(self, prediction: Array) -> Array:
        """The natural parameter, on whose scale the deviance splits exactly."""
        mean = np.maximum(prediction, CLIP)
        return np.log(mean) if self._power == 1 else mean ** (1 - self._power)

    def unlink(self, mean: Array) -> Array:
        return np.exp(mean) if self._power == 1 else mean ** (1 / (1 - self._power))


class Pinball(Loss):
    """The loss of a quantile. The median's is doubled, which makes it the absolute error.

    It has no variance that is free of the outcomes. What stands for it is how much more the fits lose than their mean
    prediction does, which is never negative, as the loss is convex.
    """

    def __init__(self, quantile: float) -> None:
        self._quantile = quantile
        self.name = "absolute" if quantile == 0.5 else "pinball"

    def of(self, target: Array, prediction: Array) -> Array:
        error = target - prediction
        scale = 2 if self.name == "absolute" else 1
        return scale * np.maximum(self._quantile * error, (self._quantile - 1) * error).sum(2).mean(1)

    def spread(self, a: Array, b: Array, observed: Array | None = None) -> Array:
        """Two fits lose more than their mean only where the outcome lies between them. With no outcomes, it is 0."""
        if observed is None:
            return np.zeros(len(a))
        return np.maximum(self.of(observed, a) + self.of(observed, b) - 2 * self.of(observed, self.centre(a, b)), 0)

    def best_constant(self, targets: Array, weights: Array) -> Array:
        order = np.argsort(targets, axis=0)
        is_past = np.cumsum(weights[order], axis=0) >= self._quantile * weights.sum()
        return np.take_along_axis(np.sort(targets, axis=0), is_past.argmax(axis=0)[None], axis=0)[0]


class ZeroOne(Loss):
    """The centre is the majority vote. Its terms do not add up: see `net_variance`."""

    name = "zero_one"

    def of(self, target: Array, prediction: Array) -> Array:
        return (target.argmax(2) != prediction.argmax(2)).mean(1)


def make_loss(name: str, widths: Sequence[int], parameter: float | None = None) -> Loss:
    """`parameter` is the quantile of the pinball loss, or Tweedie's power."""
    if name in ("pinball", "tweedie"):
        assert parameter is not None
        return Pinball(parameter) if name == "pinball" else Tweedie(parameter)
    losses = (Squared(widths), Log(), ZeroOne(), Pinball(0.5), Tweedie(1), Tweedie(2))
    return {loss.name: loss for loss in losses}[name]


def name_and_parameter(loss: str) -> tuple[str, float | None]:
    """From a loss as options and results spell it, such as `squared` or `pinball:0.9`."""
    name, _, parameter = loss.partition(":")
    return name, float(parameter) if parameter else None


def title_of(name: str, parameter: float | None, classify: bool) -> str:
    title = "Brier score" if classify and name == "squared" else TITLES[name]
    return f"{title} at {parameter:g}" if parameter else title
