"""Gathering what a gate judges: the candidate and its rivals on one pin, and the checks on that pin itself."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..data.near_copies import share_of_near_copies
from ..diagnosis.leaks import label_copies, memorised_repeats
from ..gating.contender import Contender
from ..gating.feed import OldPin, feed_checks
from ..gating.rivalry import in_doubt, undecided
from ..gating.rules import judge
from ..models.messages import UNCHANGED, Objective, Served
from ..results.analysis import Analysis
from ..results.decision import GateCheck
from ..results.policy import Policy
from ..tracking.runs import Run
from ..tracking.versions import ResolvedModel
from .analyse import Analysed, analyse, open_job
from .loading import LoadedModel, load
from .prepare import check_together, input_files, prepare, prepared_on
from .prepared import Prepared
from .record import record_if_new
from .reuse import last_measurement
from .rivals import Rival
from .session import Session

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entrant:
    """A rival, with its rows. One that takes columns which the training rows have lost can only serve the pin."""

    rival: Rival
    loaded: LoadedModel
    prepared: Prepared
    can_be_refitted: bool


class Contest:
    def __init__(
        self,
        session: Session,
        candidate: ResolvedModel,
        rivals: Sequence[Rival],
        data: Any,
        test_data: Any,
        policy: Policy,
    ) -> None:
        """Refuses what can be refused, and then pins."""
        self._session, self._policy = session, policy
        loaded = load(session, candidate, session.options.model)
        own_options = replace(session.options.model, params=None, factory=None)
        self._rivals = [(rival, load(session, rival.model, own_options)) for rival in rivals]
        check_together([loaded, *(model for _, model in self._rivals)], session.options)
        self._files = input_files(session, loaded, data, test_data)
        self._sliced = [limits.column for limits in policy.slices]

        def refuse(ready: list[Prepared]) -> None:
            ready[0].table.pinned_columns(self._sliced)
            self.entrants = self._entrants(ready[0])

        [self.candidate] = prepare(session, [loaded], self._files, refuse=refuse)
        self.present_pin = self.candidate.table.pin.info
        self.entrants = [
            replace(each, prepared=each.prepared.under(self.candidate.table.pin)) for each in self.entrants
        ]

        self._on_old_pin: tuple[Prepared, list[Entrant]] | None = None
        if self.candidate.pins and (newest := self._files.newest_pin(self.candidate.table)):
            self._on_old_pin = self.candidate, self.entrants
            table = self._files.with_pin([loaded.schema], newest)
            rolled = replace(prepared_on(session, loaded, table, self.candidate.pins), is_on_present_pin=False)
            entrants, stored = self._entrants(rolled), self.candidate.pins.propose(newest)
            self.candidate = rolled.under(stored)
            self.entrants = [replace(each, prepared=each.prepared.under(stored)) for each in entrants]

    @property
    def given_loss(self) -> str | None:
        """With its parameter. None if the caller left the loss to the models."""
        return self.candidate.options.estimate.loss if self._session.options.estimate.loss else None

    def run(self, run: Run) -> tuple[Analysed, list[Contender], list[Analysis | None], list[GateCheck]]:
        """The candidate's analysis; it and its rivals as contenders; the rivals' analyses; and the checks."""
        session, prepared = self._session, self.candidate
        theirs = [
            analyse(session, each.prepared, run, needs_remedies=False) if each.can_be_refitted else None
            for each in self.entrants
        ]
        analysed = analyse(session, prepared, run, next((each.analysis for each in theirs if each), None))
        analyses = [record_if_new(each, run) if each else None for each in theirs]

        candidate = analysed.contender
        rivals = [
            found.contender if found else self._served_only(entrant)
            for entrant, found in zip(self.entrants, theirs, strict=True)
        ]
        policy = self._policy.model_copy(update={"refits_only": True}) if prepared.loaded.info.what_if else self._policy
        slices = prepared.table.pinned_columns(self._sliced)
        checks = judge(candidate, rivals, prepared.data, policy, prepared.measures, slices, self.given_loss)

        has_lost = any(check.outcome == "failed" and check.against for check in checks)
        on_pin = [*self._feed_checks(rivals, has_lost), *self._leaks(has_lost)]
        if any(check.outcome != "passed" for check in on_pin):
            checks = [
                *in_doubt([c for c in checks if c.against], "The test rows are in doubt."),
                *(c for c in checks if not c.against),
            ]
        return analysed, [candidate, *rivals], analyses, [*on_pin, *self._label_copies(candidate, rivals), *checks]

    def _entrants(self, candidate: Prepared) -> list[Entrant]:
        entrants, pin = [], candidate.table.pin
        for rival, loaded in self._rivals:
            lost = self._files.lacks(loaded.schema)
            if lost:
                table = candidate.table.for_serving(loaded.schema)
            elif loaded.schema == candidate.loaded.schema:
                table = candidate.table
            else:
                table = self._files.with_pin([loaded.schema], pin)
            pins = candidate.pins if rival.model.name == candidate.loaded.resolved.name else None
            prepared = replace(
                prepared_on(self._session, loaded, table, pins, candidate),
                is_on_present_pin=candidate.is_on_present_pin,
            )
            entrants.append(Entrant(rival, loaded, prepared, can_be_refitted=not lost))
        return entrants

    def _served_only(self, entrant: Entrant) -> Contender:
        """What an earlier analysis found on this pin still holds, and may have refits that stand in."""
        label, objective = entrant.prepared.label, entrant.loaded.model.description.objective
        if earlier := last_measurement(self._session.store, entrant.loaded.resolved, entrant.prepared.table.pin.info):
            return Contender.of(label, objective, earlier, None)
        served = self._serve(entrant.prepared)
        return Contender(label, objective, served, why_not_served="It cannot predict the test rows.")

    def _serve(self, prepared: Prepared) -> Served | None:
        with open_job(self._session, prepared, None) as job:
            answer = job.model.answer("serve")
        return answer if isinstance(answer, Served) else None

    def _feed_checks(self, rivals: Sequence[Contender], has_lost: bool) -> list[GateCheck]:
        if self._on_old_pin is None:
            return []
        candidate, entrants = self._on_old_pin
        champion: list[Served | None] = []
        for entrant in entrants[:1]:
            with open_job(self._session, entrant.prepared, None) as job:
                refits = [replace(job.split(UNCHANGED, 0).whole, serve="test")] if entrant.can_be_refitted else []
                champion = [job.model.answer("serve"), *(fit.served for fit in job.pool.run(refits))]
        # A candidate that is worse on the new rows too says nothing about the feed.
        own = None if has_lost else self._serve(candidate)
        old = OldPin(candidate.data, own, [served for served in champion if isinstance(served, Served)])
        objective = rivals[0].objective if rivals and not candidate.data.classify else Objective()
        return feed_checks(old, self.candidate.data, rivals[0].registered if rivals else None, objective)

    def _leaks(self, has_lost: bool) -> Iterator[GateCheck]:
        """A champion that memorises matters only where the candidate has lost to it."""
        table = self.candidate.table
        if share := share_of_near_copies(table.train[table.layout.content], table.test[table.layout.content]):
            detail = f"{share:.0%} of the test rows have a copy, or a near one, in --data. Take those copies out."
            yield undecided("No copies of the test rows are trained on", detail)
        if table.pin.info.repeats_are_meant or table.options.repeats_are_meant:
            return
        suspects = [self.candidate, *(each.prepared for each in self.entrants[:1] if has_lost and each.can_be_refitted)]
        for prepared in suspects:
            with open_job(self._session, prepared, None) as job:
                for found in memorised_repeats(job.on_disjoint_splits(), self._files.unused_columns(prepared.table)):
                    yield undecided(f"{prepared.label} memorises nothing that repeats", found)

    def _label_copies(self, candidate: Contender, rivals: Sequence[Contender]) -> Iterator[GateCheck]:
        known = [column.name for each in self.entrants[:1] for column in each.prepared.table.layout.features]
        names = [column.name for column in self.candidate.table.layout.features]
        for position in label_copies(
            self.candidate.data, candidate.refits, rivals[0].honest if rivals else (), [name in known for name in names]
        ):
            if (name := names[position]) not in self._policy.trusted_columns:
                detail = (
                    f"{name!r} alone takes the loss almost to zero. If it is known when the model serves, "
                    "list it under trusted_columns in the policy."
                )
                yield undecided("No column copies the outcome", detail)
