"""The limits that a policy sets on variance, on metrics and on slices. Evidence that is missing never passes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.train_test import TrainTest
from ..diagnosis.paired import paired_terms, term_gaps
from ..diagnosis.regions import cut
from ..diagnosis.scorers import OwnMeasure
from ..models.columns import is_number
from ..models.messages import Served
from ..results.decision import GateCheck
from ..results.diagnosis import Diagnosis
from ..results.policy import Policy, SliceLimits
from ..results.record import Interval
from ..stats.ranking import Mask
from ..stats.terms import Terms, negligible
from ..stats.uncertain import Blocks, Uncertain, mean_of
from .contender import Contender
from .rivalry import FALSE_ALARMS, LossChange, pairings, undecided

LEAST_SLICE_ROWS = 5
"""Smaller slices are judged together."""
MOST_NUMBERED_SLICES = 200
"""A column with more distinct numbers is cut into fifths."""
MOST_PASSED_SLICES_SHOWN = 10
NOT_MEASURED = "This was not measured. Give the option that measures it, or take the limit out."


@dataclass(frozen=True)
class PolicyLimits:
    policy: Policy
    candidate: Contender
    champion: Contender | None
    data: TrainTest
    own: Sequence[OwnMeasure]

    def on_variance(self) -> Iterator[GateCheck]:
        limit, name = self.policy.max_variance_increase, "Variance, as a share of the champion's loss"
        if limit is None or self.champion is None:
            return
        if self.champion.diagnosis is None:
            yield undecided(name, "The champion cannot be refitted on these rows. Give the columns that it takes.")
            return
        results = self._diagnosis.basis, self.champion.diagnosis.basis
        rise, (new, old) = term_gaps(*results, self._negligible)["variance"], paired_terms(*results)
        check = self._at_most(name, rise.value, (rise.low, rise.high), limit)
        if check.outcome == "failed" and (new.expected_loss - old.expected_loss).interval()[1] < 0:
            check = check.model_copy(update={"outcome": "passed", "detail": "the loss is credibly lower"})
        yield check

    def on_metrics(self) -> Iterator[GateCheck]:
        for name, limits in self.policy.metrics.items():
            value = self._metric(name, self.candidate)
            if limits.max is not None:
                yield self._bound(f"{name} at most", value, limits.max, is_upper=True)
            if limits.min is not None:
                yield self._bound(f"{name} at least", value, limits.min, is_upper=False)
            if limits.max_increase is not None and self.champion:
                new, old = (
                    self._metric(name, self.candidate, self.champion),
                    self._metric(name, self.champion, self.candidate),
                )
                yield self._increase(f"Increase in {name}", new, old, limits.max_increase, 1 - FALSE_ALARMS)

    def on_slices(self, columns: Mapping[str, pd.Series]) -> Iterator[GateCheck]:
        for limits in self.policy.slices:
            slices = _slices(columns[limits.column], limits.value, self.data.blocks)
            if not slices:
                yield undecided(f"Slice {limits.column} = {limits.value}", "No test row is in it. Check the policy.")
            # Each slice is another chance of a false alarm.
            checks = [
                c
                for label, rows in slices.items()
                for c in self._on_slice(limits, label, rows, 1 - FALSE_ALARMS / len(slices))
            ]
            yield from (check for check in checks if check.outcome != "passed")
            passed = sorted(
                (check for check in checks if check.outcome == "passed"), key=lambda check: -float(check.value or 0)
            )
            yield from passed[:MOST_PASSED_SLICES_SHOWN]

    @property
    def _diagnosis(self) -> Diagnosis:
        assert self.candidate.diagnosis is not None
        return self.candidate.diagnosis

    @property
    def _negligible(self) -> float:
        return negligible(self._diagnosis.constant_loss)

    def _on_slice(self, limits: SliceLimits, label: str, rows: Mask, confidence: float) -> Iterator[GateCheck]:
        for pairing in pairings(self.candidate, self.champion or self.candidate, self.data, self.policy.refits_only):
            name, new = pairing.name(f"loss where {limits.column} = {label},"), self._loss(pairing.new, rows)
            if limits.max_loss is not None:
                yield self._bound(name, new, limits.max_loss, is_upper=True)
            if limits.max_increase is not None and self.champion:
                yield self._increase(name, new, self._loss(pairing.old, rows), limits.max_increase, confidence)

    def _loss(self, models: Sequence[Served], rows: Mask | slice = slice(None)) -> Uncertain:
        loss, blocks = self.data.scoring(self._diagnosis.basis.loss).loss, self.data.blocks
        per_row = np.mean([loss.of(self.data.observed[rows], served.values[rows]) for served in models], axis=0)
        return Blocks(blocks.of_row[rows], blocks.weights[rows]).mean(per_row)

    def _metric(self, name: str, of: Contender, paired_with: Contender | None = None) -> Uncertain | None:
        if name == "registered_loss":
            return self._loss(of.honest) if of.registered else None
        if name.startswith("score/"):
            measures = [measure for measure in self.own if name == f"score/{measure.scorer.name}"]
            scores = [score for m in measures for served in of.honest if (score := m.scorer.score(served, m.rows))]
            return mean_of(scores) if scores else None
        if of.diagnosis is None:
            return None
        if name in Terms._fields:
            return getattr(
                paired_terms(of.diagnosis.basis, ((paired_with or of).diagnosis or of.diagnosis).basis)[0], name
            )
        value = of.diagnosis.metrics.get(f"bv/{name}")
        return None if value is None else Uncertain(value)

    def _increase(
        self, name: str, new: Uncertain | None, old: Uncertain | None, limit: float, confidence: float
    ) -> GateCheck:
        if new is None or old is None or not math.isfinite(new.value + new.error + old.value + old.error):
            return undecided(name, NOT_MEASURED, limit=limit, relative=True)
        change = LossChange(new.log_ratio(old, self._negligible), scale=1)
        return self._at_most(name, change.value, change.interval(confidence), limit)

    def _at_most(self, name: str, value: float, interval: Interval, limit: float) -> GateCheck:
        low, high = interval
        holds = (high if self.policy.prove_no_worse else low) <= limit
        detail = ""
        if low <= limit < (value if holds else high):
            detail = "within chance" if holds else "not proven"
        outcome: Any = "passed" if holds else "failed"
        return GateCheck(
            name=name, outcome=outcome, value=value, limit=limit, interval=interval, relative=True, detail=detail
        )

    def _bound(self, name: str, value: Uncertain | None, limit: float, is_upper: bool) -> GateCheck:
        if value is None or not math.isfinite(value.value + value.error):
            return undecided(name, NOT_MEASURED, limit=limit)
        low, high = value.interval() if name.startswith("score/") else value.positive_interval()
        if is_upper:
            holds = (high if self.policy.prove_no_worse else value.value) <= limit
        else:
            holds = (low if self.policy.prove_no_worse else value.value) >= limit
        interval = (low, high) if value.error else None
        return GateCheck(
            name=name, outcome="passed" if holds else "failed", value=value.value, limit=limit, interval=interval
        )


def _slices(column: pd.Series, value: str | None, blocks: Blocks) -> dict[str, Mask]:
    """Without a value, every row is in one of them."""
    codes, labels = cut(column, MOST_NUMBERED_SLICES if is_number(column) and value is None else len(column))
    if value is not None:
        return {
            label: codes == code
            for code, label in enumerate(labels)
            if label == value and blocks.weights[codes == code].any()
        }

    is_large = np.bincount(codes, blocks.weights > 0) >= LEAST_SLICE_ROWS
    slices = {labels[code]: codes == code for code in np.flatnonzero(is_large)}
    if blocks.weights[small := ~is_large[codes]].any():
        slices[f"(each with under {LEAST_SLICE_ROWS} rows)"] = small
    return slices
