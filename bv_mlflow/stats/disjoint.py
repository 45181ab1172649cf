"""The default estimate: exact at half the rows, then carried to all of them. See docs/method.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from . import classic
from .arrays import Array, Rows, divide
from .losses import Pinball, Squared
from .terms import PerCase, Scoring, Terms
from .uncertain import Uncertain, block_errors
from .units import Units

T = TypeVar("T")

THINNINGS = (3, 10)
"""A thinned fit leaves out one part in 3, or in 10 for a model that needs more rows."""
MAX_SPLITS = 16
TRUST = 0.75
"""The measured step is noisy, so it is shrunk a little towards no change."""
LEAST_LOSS_RATIO = 0.8
"""A steeper fall in loss comes from half-size fits that blow up, and says nothing about the share."""
STEP_LIMIT = 2
"""Twice the rows at best halve the variance of an average, so the share may move by this factor at most."""
UNITS_PER_SPLIT = 2400
"""On fewer units than this, two splits often agree by chance, so more are made before the precision is trusted."""
UNITS_FOR_ONE_SPLIT = 4000
LEAST_LONE_ERROR, LONE_CAUTION = 0.05, 1.5
"""One split's estimate of its own error is rough, so it has a least value, and must meet the precision with room."""
STEP_ERROR, STEP_ERROR_PER_UNIT, STEP_ERROR_IF_CUT_SHORT = 0.11, 2.2, 0.3
"""The relative error of the variance that is due to the step to full size. Calibrated on benchmarks/truth."""


class Split(NamedTuple, Generic[T]):
    """The six fits of one split: all the rows and two disjoint halves, each also with the same rows left out."""

    thin_a: T  # first, so that the cheapest fit shows a model's speed, and whether it can be fitted at all
    whole: T
    thin_whole: T
    half_a: T
    half_b: T
    thin_b: T


class Measures(NamedTuple, Generic[T]):
    """What one split shows. A loss is against the outcomes, and an error against the true values if they are known.

    Sensitivity is how far a fit moves when it is thinned.
    """

    loss: T
    error: T
    loss_a: T
    loss_b: T
    half_error: T
    half_variance: T
    thin_loss: T
    thin_error: T
    thin_variance: T
    sensitivity: T
    half_sensitivity: T


def plan(units: Units, thinning: int, rng: Generator) -> Split[Rows]:
    a, b = units.deal(units.all, 2, rng)
    thin_a, thin_b = (
        units.with_every_class(np.concatenate(units.deal(half, thinning, rng)[1:]), half, rng) for half in (a, b)
    )
    # Only a class that cannot be shared out makes the halves overlap: some models cannot be fitted without it.
    a, b, thin_a, thin_b = (units.with_every_class(part, units.all, rng) for part in (a, b, thin_a, thin_b))
    thin_whole = np.flatnonzero(np.bincount(np.concatenate([thin_a, thin_b])))
    return Split(*map(units.rows, (thin_a, units.all, thin_whole, a, b, thin_b)))


def fewest_splits(n_units: int, loss: str) -> int:
    """The centre of the log loss needs many fits, and that of a deviance more than two."""
    one_will_do = n_units >= UNITS_FOR_ONE_SPLIT and loss.startswith(("squared", "absolute", "pinball"))
    least = 4 if loss == "log" else 1 if one_will_do else 2
    return int(np.clip(np.ceil(UNITS_PER_SPLIT / n_units), least, 10))


def lone_error(p: Split[Array]) -> float:
    """The relative error of one split's variance, from that split alone.

    How each half moves when it is thinned is an independent draw of one thing. If that spreads over d directions, its
    squared length has the relative variance 2 / d. The two draws show d twice: their squared cosine is about 1 / d, and
    the log of the ratio of their squared lengths has the variance 4 / d.
    """
    a, b = (p.half_a - p.thin_a).ravel(), (p.half_b - p.thin_b).ravel()
    if not (a.any() and b.any()):
        return 1.0
    relative_variance = (a @ b / np.linalg.norm(a) / np.linalg.norm(b)) ** 2 + np.log((a @ a) / (b @ b)) ** 2 / 4
    # The step to full size adds the errors of three more such lengths.
    return float(np.clip(np.sqrt(relative_variance * (1 + 1.5 * TRUST**2)), LEAST_LONE_ERROR, 1))


def variance_at_full_size(m: Measures[Array], thinning: int) -> Array:
    """The variance's share of the loss is exact at half size, and moves as the sensitivity's share does."""
    half_loss = (m.loss_a + m.loss_b) / 2
    half_share = np.minimum(divide(m.half_variance, half_loss), 1)

    loss_ratio = np.clip(divide(m.loss, half_loss, if_zero=1), LEAST_LOSS_RATIO, 1)
    sensitivity_ratio = divide(m.sensitivity, m.half_sensitivity, if_zero=np.inf)
    step = np.clip((sensitivity_ratio / loss_ratio) ** TRUST, 1 / STEP_LIMIT, STEP_LIMIT)

    share = np.minimum(half_share * step, 1)
    efron_stein_bound = 2 * (thinning - 1) * m.sensitivity
    return np.minimum(share * m.loss, efron_stein_bound)


def _pair_to_many(loss: float, spread: float) -> float:
    """For the pinball loss: what the spread of many fits adds to it, over what the spread of two shows.

    The loss grows as the errors' standard deviation does, so it is its square that is linear in the fits' variance.
    The mean of two fits has half the variance of one, and the centre has none.
    """
    of_pair = loss - spread / 2
    of_centre = np.sqrt(max(2 * of_pair**2 - loss**2, 0))
    return float(divide(loss - of_centre, spread, if_zero=1))


@dataclass(frozen=True)
class Evidence:
    """All that the terms and their intervals rest on, small enough to store."""

    parts: Array
    """Shape (splits, measures, test blocks): what each block adds to each measure."""
    shares: Array
    thinning: int
    n_units: int
    cut_short: bool = False
    lone_error: float = 0.0
    """Of the first split. It stands in for the spread among splits while there is only one."""

    @property
    def n_splits(self) -> int:
        return len(self.parts)

    @property
    def means(self) -> Measures[float]:
        return Measures(*self.parts.sum(2).mean(0))

    def first(self, n_splits: int) -> "Evidence":
        return replace(self, parts=self.parts[:n_splits])

    def terms(self) -> Terms:
        values = self._terms_from(np.array(self.means))
        loss, _, variance, share = values

        from_training_set = np.outer(self._training_set_errors(), [loss, loss - variance, variance, 0])
        shared = np.concatenate([self._test_set_errors(), self._resampling_errors(), from_training_set])

        step_error = self._relative_step_error(share)
        own = [0, step_error * variance, step_error * variance, step_error * share]

        blocks = int(np.count_nonzero(self.shares))
        return Terms(*(Uncertain(float(values[at]), shared[:, at], float(own[at]), blocks) for at in range(len(own))))

    def resampling_error(self) -> float:
        """The standard error that more splits would remove from the variance, as a share of the loss."""
        if self.n_splits == 1:
            return LONE_CAUTION * self.lone_error * float(self._terms_from(np.array(self.means))[-1])
        return float(np.linalg.norm(self._resampling_errors()[:, Terms._fields.index("variance_share")]))

    def fall_past_limit(self) -> float:
        """The factor, at most 1, by which the sensitivity fell further than the step may follow. A lasso's can."""
        m = self.means
        loss_ratio = divide(2 * m.loss, m.loss_a + m.loss_b, if_zero=1)
        if loss_ratio < LEAST_LOSS_RATIO:
            return 1.0
        return min(STEP_LIMIT * float(divide(m.sensitivity, m.half_sensitivity * loss_ratio, if_zero=1)), 1)

    def training_set_error(self) -> float:
        """The standard deviation of one fit's loss over training sets and seeds, relative to the loss."""
        return float(np.linalg.norm(self._training_set_errors()))

    @property
    def _by_block(self) -> Measures[Array]:
        """Each measure, with the shape (splits, test blocks)."""
        return Measures(*self.parts.swapaxes(0, 1))

    def _terms_from(self, measures: Array) -> Array:
        """From measures to the four terms at full size, each along the last axis."""
        m = Measures(*measures.T)
        variance = variance_at_full_size(m, self.thinning)
        bias_squared = np.maximum(m.error - variance, 0)
        return np.stack([m.loss, bias_squared, variance, divide(variance, m.loss)], axis=-1)

    def _propagate(self, errors: Array) -> Array:
        """The delta method, by central differences over each error's own size, so that it sees past the clips."""
        means = np.array(self.means)
        factors = np.exp(np.clip(divide(errors, means), -2, 2))  # a pinball error is a difference, and may be near 0
        return (self._terms_from(means * factors) - self._terms_from(means / factors)) / 2

    def _test_set_errors(self) -> Array:
        return self._propagate(block_errors(self.parts.mean(axis=0), self.shares).T)

    def _resampling_errors(self) -> Array:
        totals, n = self.parts.sum(axis=2), self.n_splits
        return self._propagate((totals - totals.mean(axis=0)) / np.sqrt(n * max(n - 1, 1)))

    def _training_set_errors(self) -> Array:
        """Disjoint halves are two independent training sets, so the gap between their losses shows it."""
        m = self._by_block
        both = (m.loss_a + m.loss_b).sum(axis=1, keepdims=True)
        gaps_by_block = divide(m.loss_a - m.loss_b, both)
        gaps = gaps_by_block.sum(axis=1)

        # The part of the gap that the test rows cause is already counted with them.
        from_test_rows = divide(np.sum(block_errors(gaps_by_block, self.shares) ** 2), np.sum(gaps**2))
        from_training_set = np.maximum(1 - from_test_rows, 0)

        # From half the rows to all of them, the gap shrinks with the loss itself.
        shrinkage = np.minimum(divide(2 * m.loss.sum(), both.sum()), 1)
        return gaps * shrinkage * np.sqrt(from_training_set / self.n_splits)

    def _relative_step_error(self, variance_share: float) -> float:
        """What the variance is off by, beyond what the spread among splits shows."""
        error = np.hypot(STEP_ERROR, STEP_ERROR_PER_UNIT / np.sqrt(self.n_units)) * (1 - variance_share / 2)
        if self.n_splits == 1:
            error = np.hypot(error, self.lone_error)
        if self.cut_short:
            error = np.hypot(error, STEP_ERROR_IF_CUT_SHORT / np.sqrt(self.n_splits))
        return float(error)


class Tally:
    """Takes the predictions of one split at a time, and keeps only sums."""

    def __init__(self, scoring: Scoring, thinning: int, n_units: int) -> None:
        self._scoring, self._thinning, self._n_units = scoring, thinning, n_units
        self._parts: list[Sequence[Array]] = []
        self._lone_error = 0.0
        self._linked = np.zeros_like(scoring.observed)
        self._spread = np.zeros(len(scoring.observed))
        self._loss = np.zeros(len(scoring.observed))
        self._halves = None if isinstance(scoring.loss, Squared | Pinball) else classic.Tally(scoring)

    def add(self, p: Split[Array]) -> None:
        loss, y = self._scoring.loss, self._scoring.observed
        error, spread = self._scoring.error, self._scoring.spread
        measures = Measures(
            loss=loss.of(y, p.whole),
            error=error(p.whole),
            loss_a=loss.of(y, p.half_a),
            loss_b=loss.of(y, p.half_b),
            half_error=(error(p.half_a) + error(p.half_b)) / 2,
            half_variance=spread(p.half_a, p.half_b),
            thin_loss=(loss.of(y, p.thin_a) + loss.of(y, p.thin_b)) / 2,
            thin_error=(error(p.thin_a) + error(p.thin_b)) / 2,
            thin_variance=spread(p.thin_a, p.thin_b),
            sensitivity=spread(p.whole, p.thin_whole),
            half_sensitivity=(spread(p.half_a, p.thin_a) + spread(p.half_b, p.thin_b)) / 2,
        )
        self._lone_error = self._lone_error or lone_error(p)
        self._parts.append([self._scoring.blocks.parts(measure) for measure in measures])
        self._linked += (loss.link(p.whole) + loss.link(p.thin_whole) + loss.link(p.half_a) + loss.link(p.half_b)) / 4
        self._spread += measures.half_variance
        self._loss += measures.loss
        if self._halves:
            self._halves.add(p.half_a)
            self._halves.add(p.half_b)

    def evidence(self, cut_short: bool = False) -> Evidence:
        parts = np.array(self._parts)
        if self._halves and len(parts) > 1:
            # Only for squared error is the spread of two fits unbiased for that of many. All the halves together show
            # by how much: their own spread, against that of pairs taken from different splits.
            many, pairs = self._halves.spread_of_all(), self._halves.spread_of_neighbours()
            between, within = np.mean(pairs[1::2]), np.mean(pairs[::2])
            any_pair = between + (within - between) / (self._halves.count - 1)
            variances = [Measures._fields.index(name) for name in ("half_variance", "thin_variance")]
            parts[:, variances] *= many / any_pair if any_pair > 0 else 1
        if isinstance(self._scoring.loss, Pinball):
            m = Measures(*parts.sum(2).mean(0))
            parts[:, Measures._fields.index("half_variance")] *= _pair_to_many(
                (m.loss_a + m.loss_b) / 2, m.half_variance
            )
            parts[:, Measures._fields.index("thin_variance")] *= _pair_to_many(m.thin_loss, m.thin_variance)
        return Evidence(parts, self._scoring.blocks.shares, self._thinning, self._n_units, cut_short, self._lone_error)

    def per_case(self, terms: Terms) -> PerCase:
        """Loss less variance is often negative at a single row, so each term's pattern is scaled to its total."""
        scoring = self._scoring
        centre = scoring.loss.unlink(self._linked / len(self._parts))

        def scaled(pattern: Array, total: Uncertain) -> Array:
            mean = scoring.blocks.average(pattern)
            return pattern * (total.value / mean) if mean > 0 else np.full(len(pattern), total.value)

        bias = scaled(scoring.loss.of(scoring.truth, centre), terms.bias_squared)
        return PerCase(self._loss / len(self._parts), bias, scaled(self._spread, terms.variance), centre)
