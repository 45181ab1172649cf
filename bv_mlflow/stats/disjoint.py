"""The default estimate: exact at half the rows, then carried to all of them. See docs/method.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from . import classic
from .arrays import Array, Rows
from .losses import Squared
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


class Split(NamedTuple, Generic[T]):
    """The six fits of one split: all the rows and two disjoint halves, each also with the same rows left out."""

    thin_a: T  # first, so that the cheapest fit shows a model's speed, and whether it can be fitted at all
    whole: T
    thin_whole: T
    half_a: T
    half_b: T
    thin_b: T


class Measures(NamedTuple, Generic[T]):
    """What one split shows. `miss` is the loss against the true values, where they are known."""

    loss: T
    miss: T
    loss_a: T
    loss_b: T
    half_miss: T
    half_variance: T
    thin_loss: T
    thin_miss: T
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
    """Two splits can agree by luck, and on little data they often do. Log loss needs many fits for its centre."""
    return int(np.clip(np.ceil(2400 / n_units), 4 if loss == "log" else 2, 10))


@dataclass(frozen=True)
class Evidence:
    """All that the terms and their intervals rest on, small enough to store."""

    parts: Array
    """Shape (splits, measures, test blocks): what each block adds to each measure."""
    shares: Array
    thinning: int
    n_units: int
    cut_short: bool = False

    @property
    def n_splits(self) -> int:
        return len(self.parts)

    @property
    def means(self) -> Measures[float]:
        return Measures(*self.parts.sum(2).mean(0))

    def first(self, n_splits: int) -> "Evidence":
        return replace(self, parts=self.parts[:n_splits])

    def terms(self) -> Terms:
        values = self._carry(np.array(self.means)[None])[0]
        errors = np.concatenate([self._test_errors(), self._resampling_errors(), self._luck_errors(values)])
        step = self._step_error(values)
        own = [0, step, step, step / max(values[0], 1e-300)]
        blocks = int(np.count_nonzero(self.shares))
        return Terms(*(Uncertain(float(v), e, o, blocks) for v, e, o in zip(values, errors.T, own, strict=True)))

    def resampling_error(self) -> float:
        """The standard error that more splits would remove from the variance, as a share of the loss."""
        return float(np.linalg.norm(self._resampling_errors()[:, 3]))

    def luck(self) -> float:
        """How much the loss of one fit varies with its training set and seed, relative to the loss."""
        return float(np.linalg.norm(self._luck()))

    def seed_luck(self) -> float:
        """How much the loss of a fit on all the rows varies with its seed alone, beyond what the test rows cause."""
        losses = Measures(*self.parts.swapaxes(0, 1)).loss
        gaps = losses - losses.mean(0)
        excess = np.sum(gaps.sum(1) ** 2) - np.sum(block_errors(gaps, self.shares) ** 2)
        return float(np.sqrt(max(excess, 0) / max(self.n_splits - 1, 1)))

    def _carry(self, measures: Array) -> Array:
        """Rows of measures to rows of (loss, bias², variance, variance share) at full size."""
        m = Measures(*np.maximum(measures, 1e-300).T)
        half_loss = (m.loss_a + m.loss_b) / 2
        half_share = m.half_variance / np.maximum(half_loss, m.half_variance)
        loss_ratio = np.clip(m.loss / half_loss, LEAST_LOSS_RATIO, 1)
        step = np.clip((m.sensitivity / m.half_sensitivity / loss_ratio) ** TRUST, 1 / STEP_LIMIT, STEP_LIMIT)
        efron_stein_bound = 2 * (self.thinning - 1) * m.sensitivity
        variance = np.minimum(np.minimum(half_share * step, 1) * m.loss, efron_stein_bound)
        terms = np.stack([m.loss, m.miss - variance, variance, variance / m.loss], axis=1)
        terms[:, 3] *= m.loss > 1e-290
        return np.where(terms > 1e-290, terms, 0)

    def _moved_by(self, errors: Array) -> Array:
        """The delta method, by central differences over each error's own size, so that it sees past the clips."""
        means = np.array(self.means)
        ratios = np.exp(errors / np.maximum(means, 1e-300))
        return (self._carry(means * ratios) - self._carry(means / ratios)) / 2

    def _test_errors(self) -> Array:
        return self._moved_by(block_errors(self.parts.mean(0), self.shares).T)

    def _resampling_errors(self) -> Array:
        totals, n = self.parts.sum(2), self.n_splits
        return self._moved_by((totals - totals.mean(0)) / np.sqrt(n * max(n - 1, 1)))

    def _luck(self) -> Array:
        """Disjoint halves are two independent training sets, so the gap between their losses shows it."""
        m = Measures(*self.parts.swapaxes(0, 1))
        both = np.maximum((m.loss_a + m.loss_b).sum(1, keepdims=True), 1e-300)
        gaps = (m.loss_a - m.loss_b) / both
        # The part of the gap that the test rows cause is already counted with them.
        by_test_rows = np.sum(block_errors(gaps, self.shares) ** 2) / max(np.sum(gaps.sum(1) ** 2), 1e-300)
        shrinks = min(2 * m.loss.sum() / both.sum(), 1)  # with the loss itself, from half the rows to all
        return gaps.sum(1) * shrinks * np.sqrt(max(1 - by_test_rows, 0) / self.n_splits)

    def _luck_errors(self, values: Array) -> Array:
        loss, _, variance, _ = values
        return np.outer(self._luck(), [loss, loss - variance, variance, 0])

    def _step_error(self, values: Array) -> float:
        """What the variance is off by, however many splits are made. Calibrated on benchmarks/truth."""
        _, _, variance, share = values
        relative = np.hypot(0.11, 2.2 / np.sqrt(self.n_units)) * (1 - share / 2)
        return float(variance * np.hypot(relative, 0.3 * self.cut_short / np.sqrt(self.n_splits)))


class Tally:
    """Takes the predictions of one split at a time, and keeps only sums."""

    def __init__(self, scoring: Scoring, thinning: int, n_units: int) -> None:
        self._scoring, self._thinning, self._n_units = scoring, thinning, n_units
        self._parts: list[Sequence[Array]] = []
        self._linked = np.zeros_like(scoring.observed)
        self._spread = np.zeros(len(scoring.observed))
        self._loss = np.zeros(len(scoring.observed))
        self._halves = None if isinstance(scoring.loss, Squared) else classic.Tally(scoring)

    def add(self, p: Split[Array]) -> None:
        loss, y, aim = self._scoring.loss, self._scoring.observed, self._scoring.aim
        measures = Measures(
            loss=loss.of(y, p.whole),
            miss=loss.of(aim, p.whole),
            loss_a=loss.of(y, p.half_a),
            loss_b=loss.of(y, p.half_b),
            half_miss=(loss.of(aim, p.half_a) + loss.of(aim, p.half_b)) / 2,
            half_variance=loss.spread(p.half_a, p.half_b),
            thin_loss=(loss.of(y, p.thin_a) + loss.of(y, p.thin_b)) / 2,
            thin_miss=(loss.of(aim, p.thin_a) + loss.of(aim, p.thin_b)) / 2,
            thin_variance=loss.spread(p.thin_a, p.thin_b),
            sensitivity=loss.spread(p.whole, p.thin_whole),
            half_sensitivity=(loss.spread(p.half_a, p.thin_a) + loss.spread(p.half_b, p.thin_b)) / 2,
        )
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
        return Evidence(parts, self._scoring.blocks.shares, self._thinning, self._n_units, cut_short)

    def per_case(self, terms: Terms) -> PerCase:
        """Loss less variance is often negative at a single row, so each term's pattern is scaled to its total."""
        scoring = self._scoring
        centre = scoring.loss.unlink(self._linked / len(self._parts))

        def scaled(pattern: Array, total: Uncertain) -> Array:
            mean = scoring.blocks.average(pattern)
            return pattern * (total.value / mean) if mean > 0 else np.full(len(pattern), total.value)

        bias = scaled(scoring.loss.of(scoring.aim, centre), terms.bias_squared)
        return PerCase(self._loss / len(self._parts), bias, scaled(self._spread, terms.variance), centre)
