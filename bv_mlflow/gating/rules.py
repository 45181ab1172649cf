"""The checks of a gate. They fail closed: evidence that is missing or not a number never passes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ..diagnosis.regions import cut
from ..results.decision import GateCheck
from ..results.diagnosis import Diagnosis
from ..results.policy import Policy, SliceLimits
from ..stats.arrays import Rows
from ..stats.uncertain import Uncertain
from .paired import Side, paired

LEAST_TEST_ROWS = 30
TOO_SMALL = "the test set is too small; pin a larger one"


def judge(
    candidate: Diagnosis, champion: Diagnosis | None, policy: Policy, slices: Mapping[str, pd.Series] = {}
) -> list[GateCheck]:
    """Without a champion, only the absolute checks."""
    rules = _Rules(policy, Side(candidate), paired(candidate, champion) if champion else None)
    return [*rules.against_champion(), *rules.absolute(), *rules.on_metrics(), *rules.on_slices(slices)]


@dataclass(frozen=True)
class _Rules:
    policy: Policy
    candidate: Side
    pair: list[Side] | None

    @property
    def _losses(self) -> dict[str, str]:
        return {"refits": "expected_loss"} | (
            {} if self.policy.refits_only else {"registered model": "registered_loss"}
        )

    def against_champion(self) -> Iterator[GateCheck]:
        if not self.pair:
            return
        policy, (new, old) = self.policy, self.pair
        changes = {who: self._change(new.metric(metric), old.metric(metric)) for who, metric in self._losses.items()}
        checks = [
            self._at_most(f"Loss of the {who}", change, policy.max_loss_increase) for who, change in changes.items()
        ]
        yield from checks

        loss = old.terms.expected_loss
        rise = (new.terms.variance - old.terms.variance) / (
            loss if loss.value > old.negligible else Uncertain(old.negligible)
        )
        check = self._at_most("Variance, as a share of the champion's loss", rise, policy.max_variance_increase)
        if check.outcome == "failed" and changes["refits"] and changes["refits"].interval()[1] < 0:
            check = check.model_copy(update={"outcome": "passed", "detail": "the loss is credibly lower"})
        yield check

        if all(check.outcome == "passed" for check in checks):
            limit = max(policy.large_regression, policy.max_loss_increase)
            # A test that would notice such a regression four times in five is large enough, whatever it showed.
            by_rows = [replace(change, own=0) for change in changes.values() if change]
            hidden = max(min(change.interval()[1], change.margin() + change.margin(0.6)) for change in by_rows)
            enough = hidden <= limit and new.diagnosis.basis.n_test >= LEAST_TEST_ROWS
            yield GateCheck(
                name="Largest regression that could hide", outcome=_outcome(enough), value=hidden, limit=limit,
                relative=True, detail="" if enough else TOO_SMALL,
            )  # fmt: skip

    def absolute(self) -> Iterator[GateCheck]:
        diagnosis, forbidden = self.candidate.diagnosis, self.policy.forbidden_verdicts
        if forbidden:
            failed = diagnosis.verdict in forbidden
            yield GateCheck(
                name="Verdict", outcome=_outcome(not failed), value=str(diagnosis.verdict),
                limit=f"not {', '.join(forbidden)}", detail=diagnosis.reason * failed,
            )  # fmt: skip
        for who, metric in self._losses.items() if self.policy.beat_constant else ():
            change = self._change(self.candidate.metric(metric), self.candidate.mean("constant_loss"))
            check = self._at_most(f"Loss of the {who} against a constant", change, -1e-9, prove=True)
            yield check.model_copy(update={"limit": 0.0})

    def on_metrics(self) -> Iterator[GateCheck]:
        for name, limits in self.policy.metrics.items():
            value = self.candidate.metric(name)
            if limits.max is not None:
                yield self._absolute(f"{name} at most", value, limits.max, 1)
            if limits.min is not None:
                yield self._absolute(f"{name} at least", value, limits.min, -1)
            if limits.max_increase is not None and self.pair:
                change = self._change(*(side.metric(name) for side in self.pair))
                yield self._at_most(f"Increase in {name}", change, limits.max_increase)

    def on_slices(self, columns: Mapping[str, pd.Series]) -> Iterator[GateCheck]:
        for limits in self.policy.slices:
            slices = _slices(columns[limits.column], limits)
            if not slices:
                yield GateCheck(
                    name=f"Slice {limits.column} = {limits.value}",
                    outcome="could not run",
                    detail="no test row is in it",
                )
            for label, rows in slices.items():
                for who, metric in self._losses.items():
                    name = f"Loss of the {who} where {limits.column} = {label}"
                    if limits.max_loss is not None:
                        yield self._absolute(name, self.candidate.mean(metric, rows), limits.max_loss, 1)
                    if limits.max_increase is not None and self.pair:
                        change = self._change(*(side.mean(metric, rows) for side in self.pair))
                        # Each slice is another chance of a false alarm.
                        yield self._at_most(name, change, limits.max_increase, confidence=1 - 0.05 / len(slices))

    def _change(self, new: Uncertain | None, old: Uncertain | None) -> Uncertain | None:
        return new.change_from(old, self.candidate.negligible) if new and old else None

    def _at_most(
        self, name: str, change: Uncertain | None, limit: float, prove: bool = False, confidence: float = 0.95
    ) -> GateCheck:
        if fault := _fault(change):
            return GateCheck(name=name, outcome="could not run", limit=limit, relative=True, detail=fault)
        assert change is not None
        low, high = change.interval(confidence)
        holds = (high if prove or self.policy.prove_no_worse else low) <= limit
        detail = ""
        if low <= limit < change.value or (not holds and low <= limit):
            detail = "within chance" if holds else "not proven"
        outcome = _outcome(holds)
        return GateCheck(
            name=name,
            outcome=outcome,
            value=change.value,
            limit=limit,
            interval=(low, high),
            relative=True,
            detail=detail,
        )

    def _absolute(self, name: str, value: Uncertain | None, limit: float, sign: int) -> GateCheck:
        if fault := _fault(value):
            return GateCheck(name=name, outcome="could not run", limit=limit, detail=fault)
        assert value is not None
        interval = value.positive_interval()
        judged = interval[sign > 0] if self.policy.prove_no_worse else value.value
        outcome = _outcome(sign * judged <= sign * limit)
        return GateCheck(
            name=name, outcome=outcome, value=value.value, limit=limit, interval=interval if value.error else None
        )


def _outcome(holds: bool) -> Literal["passed", "failed"]:
    return "passed" if holds else "failed"


def _fault(number: Uncertain | None) -> str | None:
    if number is None:
        return "not measured"
    if not math.isfinite(number.value + number.error):
        return "not a number"
    return "one test row or group shows nothing about chance" if number.blocks < 2 else None


def _slices(column: pd.Series, limits: SliceLimits) -> dict[str, Rows]:
    codes, labels = cut(column, 40 if limits.value is None else len(column))
    return {label: np.flatnonzero(codes == code) for code, label in enumerate(labels) if limits.value in (None, label)}
