"""Looking for a better model on the training rows: the model's own settings, other learners, and a blend of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..models.learner_plans import MOST_ROWS
from ..models.messages import BAGGED_MEMBERS, UNCHANGED, Change
from ..stats.arrays import divide
from ..stats.terms import negligible
from ..stats.uncertain import Uncertain
from .calibration import threshold_after_recalibration
from .job import Job
from .trials import blended
from .validation import CrossValidation

ENOUGH_ROWS, ENOUGH_TO_RACE = 2400, 500
"""Left-out rows: for the finalists, and for the first round of a race."""
MOST_STEPS, MOST_PROPOSALS, FINALISTS = 3, 10, 2
WORTHWHILE = 0.01
CONFIDENCE = 0.8
MORE_ROUNDS = 1.4
"""All the rows bear more rounds than half of them do."""
LEAST_WEIGHT, MOST_MEMBERS = 0.1, 3
"""A member that adds less is not worth serving."""
MOST_ROWS_BEYOND_CAP = 4
"""A reference learner is not advised for tables this many times larger than those it was tried on."""


@dataclass(frozen=True)
class Candidate:
    change: Change
    gain: Uncertain | None
    """The relative change in loss on left-out training rows."""
    failure: str = ""
    members: Sequence[Change] = ()
    """Of a blend."""


class Search:
    def __init__(self, job: Job, folds: CrossValidation, budget: int) -> None:
        self._job, self.folds = job, folds
        self._limit = folds.spent + budget
        self._all, self._first = folds.folds_for(ENOUGH_ROWS), folds.folds_for(ENOUGH_TO_RACE)
        self._tried: dict[str, Change] = {}

    def run(self, references: Sequence[Change]) -> list[Candidate]:
        """The candidates that are worth measuring, best first."""
        if not self._fit([UNCHANGED], self._all):
            return []
        own = self._own_settings()
        wrapped = self._race(self._wrappers(), keep=2)
        kept = [self._finished(own), *map(self._candidate, wrapped)]
        chosen = [candidate for candidate in kept if candidate.gain and _helps(candidate.gain)]

        # Another learner costs its user more than other settings do, so it must beat them.
        to_beat = min((c.gain for c in chosen if c.gain), key=lambda gain: gain.value, default=Uncertain(0))
        for candidate in self._other_learners(own, references):
            if candidate.gain and _helps(candidate.gain - to_beat):
                chosen.append(candidate)
                to_beat = candidate.gain
        return sorted(chosen, key=lambda candidate: candidate.gain.value if candidate.gain else 0)

    def tried(self) -> list[Candidate]:
        return [self._candidate(change) for change in self._tried.values() if change != UNCHANGED]

    def _own_settings(self) -> Change:
        """Each step races the neighbours of the best settings so far, on both sides of the trade-off."""
        best = UNCHANGED
        for step in range(MOST_STEPS):
            proposed = self._job.model.ask("propose", self._with_its_rounds(best), step == 0)
            new = [change for change in proposed if change.name not in self._tried][:MOST_PROPOSALS]
            winner = min([best, *self._race(new, FINALISTS)], key=lambda change: self._gain(change, self._all).value)
            is_progress = self._gain(winner, self._all).value < self._gain(best, self._all).value - WORTHWHILE
            best = winner
            if not is_progress:
                break
        return best

    def _wrappers(self) -> list[Change]:
        described, data, wrappers = self._job.model.description, self._job.data, []
        if len(data.widths) > 1:
            return []
        if described.is_worth_bagging:
            wrappers.append(Change(f"bag {BAGGED_MEMBERS} copies", "bagging", cost=BAGGED_MEMBERS))
        if data.classify and (described.has_class_weights or not described.gives_probabilities):
            served, rows = self.folds.served(UNCHANGED, self._all), self.folds.outcomes(self._all)
            plan = (
                {"threshold": threshold_after_recalibration(served.values, rows)}
                if data.widths == [2] and described.has_class_weights
                else {}
            )
            wrappers.append(Change("recalibrate its probabilities", "calibration", plan=plan, cost=3))
        return wrappers

    def _other_learners(self, own: Change, references: Sequence[Change]) -> Iterator[Candidate]:
        """The best reference learner, and then a blend. Neither would keep constraints or an objective."""
        described, data = self._job.model.description, self._job.data
        if described.is_constrained or described.has_class_weights or described.objective.loss != "squared":
            return
        suited = [
            c
            for c in references
            if len(data.train) <= MOST_ROWS_BEYOND_CAP * c.plan["most_rows"]
            or c.plan["most_rows"] == max(MOST_ROWS.values())
        ]
        others = self._fit(suited, self._first)
        if not others:
            return
        # Voting estimators take one output and no weights.
        can_blend = len(data.widths) == 1 and data.train.weights is None
        blendable = [own, *others] if not data.classify or described.gives_probabilities else others
        finalists = {min(others, key=lambda change: self._gain(change, self._first).value).name}
        if can_blend:
            finalists |= {change.name for change, _ in self._blend_weights(blendable, self._first, MOST_MEMBERS + 1)}
        others = self._fit([change for change in others if change.name in finalists], self._all)
        if others:
            yield self._candidate(min(others, key=lambda change: self._gain(change, self._all).value))
        names = {own.name, *(change.name for change in others)}
        if (
            can_blend
            and len(weighted := self._blend_weights([c for c in blendable if c.name in names], self._all, MOST_MEMBERS))
            > 1
        ):
            yield self._blend(weighted)

    def _blend_weights(self, changes: Sequence[Change], n_folds: int, most: int) -> list[tuple[Change, float]]:
        """Non-negative least squares on the left-out predictions, with weights that add up to 1."""
        from scipy.optimize import nnls  # slow to load, and a reused analysis never needs it

        observed, members = self.folds.outcomes(n_folds).observed, list(changes)
        while members:
            errors = np.column_stack(
                [(self.folds.served(change, n_folds).values - observed).ravel() for change in members]
            )
            # Of errors, the least norm under a sum of 1 is proportional to this unconstrained solution.
            scaled = np.vstack([divide(errors, np.linalg.norm(errors)), np.ones(len(members))])
            weights = nnls(scaled, np.append(np.zeros(len(errors)), 1))[0]
            weights = weights / weights.sum()
            if weights.min() >= LEAST_WEIGHT and len(members) <= most:
                return list(zip(members, np.round(weights, 2).tolist(), strict=True))
            del members[int(np.argmin(weights))]
        return []

    def _blend(self, weighted: Sequence[tuple[Change, float]]) -> Candidate:
        served = blended(
            [self.folds.served(change, self._all) for change, _ in weighted], [weight for _, weight in weighted]
        )
        members = [change if change.kind == "reference" else self._finished(change).change for change, _ in weighted]
        plan = [
            {"name": change.name.replace(" ", "_") if change.plan else "model", "plan": change.plan, "weight": weight}
            for change, (_, weight) in zip(members, weighted, strict=True)
        ]
        params = next((change.params for change in members if not change.plan), {})
        gain = self._relative(self.folds.loss_of(served, self._all), self._all)
        return Candidate(Change("blend", "blend", params, {"members": plan}), gain, members=members)

    def _race(self, changes: Sequence[Change], keep: int) -> list[Change]:
        """All run on the first folds, and the best on the rest, unless they are clearly behind the leader."""
        ranked = sorted(self._fit(changes, self._first), key=lambda change: self._gain(change, self._first).value)
        behind = {
            change.name: self._gain(change, self._first) - self._gain(ranked[0], self._first) for change in ranked
        }
        near = [c for c in ranked[:keep] if c.kind != "hyperparameter" or behind[c.name].value <= behind[c.name].error]
        return self._fit(near, self._all)

    def _fit(self, changes: Sequence[Change], n_folds: int) -> list[Change]:
        affordable = self._affordable(changes, n_folds)
        self._tried |= {change.name: change for change in affordable}
        self.folds.fit(affordable, n_folds)
        return [c for c in affordable if c.name not in self.folds.failures and self.folds.loss(c, n_folds)]

    def _affordable(self, changes: Sequence[Change], n_folds: int) -> list[Change]:
        """A first round leaves enough for its winner to finish."""
        left, affordable = self._limit - self.folds.spent, []
        for change in changes:
            cost = change.cost * len(self.folds.lacking(change, n_folds))
            if cost + change.cost * (self._all - n_folds) <= left and not self._job.pool.out_of_time:
                affordable.append(change)
                left -= cost
        return affordable

    def _with_its_rounds(self, change: Change) -> Change:
        if not change.stops_early:
            return change
        rounds = round(MORE_ROUNDS * np.mean([fit.rounds or 1 for fit in self.folds.fits[change.name]]))
        return replace(
            change, params=change.params | {change.stops_early: rounds}, stops_early="", name=f"{change.name} {rounds}"
        )

    def _finished(self, change: Change) -> Candidate:
        """As it would be fitted on all the rows."""
        final = self._with_its_rounds(change)
        self.folds.fits[final.name] = list(self.folds.fits[change.name])  # each half found its own rounds
        if change.params and (more := self._job.model.ask("finishing")):
            final = replace(final, params=final.params | more, name=f"{final.name} {more}")
        return Candidate(final, self._gain(change, self._all))

    def _candidate(self, change: Change) -> Candidate:
        if change.name in self.folds.failures:
            return Candidate(change, None, str(self.folds.failures[change.name]))
        n_folds = min(len(self.folds.fits[change.name]), self._all)
        return Candidate(self._with_its_rounds(change), self._relative(self.folds.loss(change, n_folds), n_folds))

    def _gain(self, change: Change, n_folds: int) -> Uncertain:
        return self._relative(self.folds.loss(change, n_folds), n_folds) or Uncertain(math.inf)

    def _relative(self, loss: Uncertain | None, n_folds: int) -> Uncertain | None:
        base = self.folds.loss(UNCHANGED, n_folds)
        return loss.change_from(base, negligible(loss.value)) if loss and base else None


def _helps(gain: Uncertain) -> bool:
    return gain.value <= -WORTHWHILE and gain.interval(CONFIDENCE)[1] < 0
