"""Is the candidate worse than one rival, on rows that neither has seen, by any measure that counts?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..data.train_test import TrainTest
from ..diagnosis.measures import Measure, class_members, miss_rate, seed_error
from ..models.messages import Served
from ..results.decision import GateCheck
from ..results.policy import Policy
from ..results.record import Interval
from ..stats.arrays import divide
from ..stats.terms import NEGLIGIBLE, negligible
from ..stats.uncertain import Uncertain, mean_of
from ..values import capital, number, share
from .contender import Contender

FALSE_ALARMS = 0.05
"""The chance that an equally good candidate is found worse, over all the comparisons together."""
TOO_RISKY = 0.02
"""A loss that is estimated this far past its limit does not pass, even if the test rows could explain it."""
SEED_CAUTION = 2.2
"""The spread between seeds comes from two refits of each model, so it is widened as Student's t would widen it."""
LEAST_GAIN = 0.05
"""What a rival is taken to gain over a constant at the least, as a share of its loss."""
LEAST_RANKING_ERROR = 0.02
"""A nearly perfect ranking rests on a few rows, so what could hide is measured against at least this."""
LARGEST_FALL_IN_RECALL = 0.25
MOST_CLASSES_SHOWN = 20
LEAST_TEST_ROWS = 30


@dataclass(frozen=True)
class Pairing:
    """What stands for the candidate, and what for the rival."""

    who: Literal["served", "refits"]
    new: Sequence[Served]
    old: Sequence[Served]

    def name(self, what: str) -> str:
        return f"{capital(what)} {'as served' if self.who == 'served' else 'when refitted'}"


@dataclass(frozen=True)
class LossChange:
    """From a rival's loss to the candidate's."""

    log_ratio: Uncertain
    scale: float
    """What limits are measured against, as a share of the rival's loss."""

    @property
    def value(self) -> float:
        return float(np.expm1(self.log_ratio.value))

    def interval(self, confidence: float) -> Interval:
        low, high = np.expm1(np.minimum(self.log_ratio.interval(confidence), np.log(np.finfo(np.float32).max)))
        return float(low), float(high)


def pairings(candidate: Contender, rival: Contender, data: TrainTest, refits_only: bool) -> list[Pairing]:
    """A leak only ever flatters, so the candidate must pass both by its own predictions and by its refits."""
    # Refits share their seeds with the rival's refits, which makes those the sharper test where they speak for it. They
    # are also the only fair one for a candidate that had more rows than its refits.
    like_for_like = rival.refits and (refits_only or candidate.exposure.has_more_rows or rival.is_like_its_refits(data))
    refits = Pairing("refits", candidate.refits, rival.refits if like_for_like else rival.honest)
    if refits_only or candidate.registered is None:
        return [refits]
    return [Pairing("served", [candidate.registered], rival.honest), refits]


def change_in(measure: Measure, candidate: Contender, rival: Contender, pairing: Pairing) -> LossChange | None:
    new, old = measure.over_seeds(pairing.new), measure.over_seeds(pairing.old)
    constant = measure.of(measure.constant)
    if new is None or old is None or constant is None:
        return None
    least = negligible(max(constant.value, new.value * NEGLIGIBLE))

    # Where the loss is mostly noise, limits are shares of what the rival gains over a constant.
    gain = abs(constant.value - old.value) / max(old.value, least)
    scale = float(np.clip(gain, LEAST_GAIN, 1))

    # Each model is one draw of a seed, and two equally good ones differ by that much. Refits share their seeds.
    mine, theirs = measure.of_each(candidate.refits), measure.of_each(rival.refits)
    if pairing.new is candidate.refits and pairing.old is rival.refits:
        ratios = [one.log_ratio(other, least) for one, other in zip(mine, theirs, strict=False)]
        return LossChange(replace(mean_of(ratios), own=seed_error(ratios) / np.sqrt(len(ratios))), scale)
    new = replace(new, own=SEED_CAUTION * seed_error(mine) / np.sqrt(len(pairing.new)))
    old = replace(old, own=SEED_CAUTION * seed_error(theirs) / np.sqrt(len(pairing.old)))
    return LossChange(new.log_ratio(old, least), scale)


def against(
    candidate: Contender, rival: Contender, measures: Sequence[Measure], data: TrainTest, policy: Policy
) -> list[GateCheck]:
    paired = pairings(candidate, rival, data, policy.refits_only)
    changes = [
        (measure, pairing, change)
        for pairing in paired
        for measure in measures
        if (change := change_in(measure, candidate, rival, pairing))
    ]
    if missing := [m.name for m in measures if m.kind == "own" and all(m is not used for used, _, _ in changes)]:
        return [undecided(f"By {missing[0]}", "One of the two does not give what this measure needs. Choose another.")]

    confidence = 1 - 2 * FALSE_ALARMS / len(changes)
    checks = [_no_worse(measure, pairing, change, policy, confidence) for measure, pairing, change in changes]
    is_default = all(measure.kind != "own" for measure in measures)
    if data.classify and is_default:
        checks += _recalls(candidate.honest if not policy.refits_only else candidate.refits, paired[0].old, data)

    # Own predictions that saw the test rows are better for that reason alone.
    trusted = [(m, c) for m, pairing, c in changes if pairing.who == "refits" or candidate.exposure.state != "seen"]
    worse = {measure.name for (measure, _, _), check in zip(changes, checks, strict=False) if check.outcome == "failed"}
    better = [m.name for m, c in trusted if m.name not in worse and _is_better(c, policy, confidence)]
    if is_default and better:
        checks = in_doubt(checks, f"It is better by {better[0]}. Say which measure counts, with --scoring.")
    if is_default and not data.classify and candidate.objective.estimates != rival.objective.estimates:
        detail = (
            f"It was trained for {candidate.objective.estimates}, and {rival.label} for {rival.objective.estimates}. "
            "Say which measure counts, with --scoring."
        )
        checks.append(undecided("Trained for the same thing", detail))

    if all(check.outcome == "passed" for check in checks):
        checks.append(_what_could_hide(changes, data, policy))
    return checks


def undecided(name: str, detail: str, **figures: Any) -> GateCheck:
    return GateCheck(name=name, outcome="could not judge", detail=detail, **figures)


def in_doubt(checks: Sequence[GateCheck], detail: str) -> list[GateCheck]:
    """The same checks, where a failure is not to be trusted."""
    doubt = {"outcome": "could not judge", "detail": detail}
    return [check.model_copy(update=doubt) if check.outcome == "failed" else check for check in checks]


def _no_worse(measure: Measure, pairing: Pairing, change: LossChange, policy: Policy, confidence: float) -> GateCheck:
    limit, (low, high) = policy.max_loss_increase * change.scale, change.interval(confidence)
    name = pairing.name(measure.name)
    figures: dict[str, Any] = {"value": change.value, "limit": limit, "interval": (low, high), "relative": True}
    figures |= {"rule": "rival", "subject": measure.name}
    if change.log_ratio.blocks < 2 or not math.isfinite(change.value + low):
        return undecided(name, "The test rows show nothing about chance. Pin more rows, or more groups.")

    is_past_limit = change.value > limit
    if is_past_limit and low > min(limit, 0):
        return GateCheck(name=name, outcome="failed", **figures)
    if policy.prove_no_worse and high > limit:
        return GateCheck(name=name, outcome="failed", detail="not proven", **figures)
    if measure.kind in ("loss", "probabilities") and _is_too_risky(change, pairing.who, policy.max_loss_increase):
        return undecided(name, "It looks worse, but chance could explain that. Pin a larger test set.", **figures)
    return GateCheck(name=name, outcome="passed", detail="within chance" if is_past_limit else "", **figures)


def _is_too_risky(change: LossChange, who: str, limit: float) -> bool:
    """The main loss does not pass merely because its interval is wide, or was widened for the other measures."""
    is_likely_worse = who == "refits" and change.value > limit and change.interval(1 - 2 * FALSE_ALARMS)[0] > 0
    return is_likely_worse or change.value > limit + TOO_RISKY + change.log_ratio.own


def _is_better(change: LossChange, policy: Policy, confidence: float) -> bool:
    return change.interval(confidence)[1] < 0 and change.value < -abs(policy.max_loss_increase) * change.scale


def _recalls(new: Sequence[Served], old: Sequence[Served], data: TrainTest) -> list[GateCheck]:
    """An average over the classes can hide that one of them is given up."""
    assert data.classes is not None
    members, checks = class_members(data), []
    for (output, code), rows in members.items():
        after, before = (
            mean_of([miss_rate(served, data, output, code, rows) for served in side]) for side in (new, old)
        )
        fall = after - before
        is_given_up = fall.value > LARGEST_FALL_IN_RECALL and fall.interval(1 - FALSE_ALARMS / len(members))[0] > 0
        of_output = f" in output {output + 1}" if len(data.classes) > 1 else ""
        checks.append(
            GateCheck(
                name=f"Recall of the class {str(data.classes[output][code])!r}{of_output}",
                outcome="failed" if is_given_up else "passed",
                rule="recall",
                value=1 - after.value,
                limit=max(1 - before.value - LARGEST_FALL_IN_RECALL, 0),
                detail=f"it was {number(1 - before.value)}, on {rows.sum():,} rows",
            )
        )
    return sorted(checks, key=lambda check: check.outcome == "passed")[:MOST_CLASSES_SHOWN]


def _what_could_hide(
    changes: Sequence[tuple[Measure, Pairing, LossChange]], data: TrainTest, policy: Policy
) -> GateCheck:
    """A wide interval is no reason to pass."""
    large = max(policy.large_regression, policy.max_loss_increase)
    has_finer = any(measure.kind not in ("labels", "precision") for measure, _, _ in changes)
    risks = []
    for measure, pairing, change in changes:
        if has_finer and measure.kind in ("labels", "precision"):  # these say little on a few rows of a class
            continue
        # The rare class that leaves Brier's score little to gain is the ranking's to guard.
        scale = 1 if measure.kind == "probabilities" else change.scale
        if measure.kind in ("ranking", "labels") and (old := measure.over_seeds(pairing.old)):
            scale = max(scale, LEAST_RANKING_ERROR / max(old.value, NEGLIGIBLE))
        by_rows = replace(change, log_ratio=replace(change.log_ratio, own=0))
        risks.append((by_rows.interval(1 - 2 * FALSE_ALARMS)[1], large * scale, by_rows, measure.name))

    hidden, limit, change, name = max(risks, key=lambda risk: risk[0] / max(risk[1], NEGLIGIBLE))
    title, n_rows = "Enough test rows", len(data.test)
    if hidden <= limit and n_rows >= LEAST_TEST_ROWS:
        return GateCheck(name=title, outcome="passed", detail=f"a rise of {share(limit)} in {name} would have shown")

    room = np.log1p(limit) - min(max(change.log_ratio.value, 0), np.log1p(limit) / 2)
    factor = max(float(divide(change.log_ratio.margin(1 - 2 * FALSE_ALARMS), room)) ** 2, 2)
    needed = max(int(float(f"{n_rows * factor:.2g}")), LEAST_TEST_ROWS)
    rise = f"A rise of {share(hidden)}" if hidden > limit else "A large rise"
    return undecided(title, f"{rise} in {name} could hide in {n_rows:,} rows. Pin about {needed:,}.")
