"""Gating a version: judging it, recording the decision, and only then promoting it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..diagnosis.paired import term_gaps
from ..errors import BadInput, CouldNotFinish, Error
from ..gating.contender import Contender
from ..gating.policy_file import read_policy
from ..gating.rules import best_of, measures_for
from ..options import Options, ScoringOptions
from ..report.decisions import reason_for
from ..results.analysis import Analysis
from ..results.decision import Decision, DecisionEntry
from ..results.policy import Policy
from ..results.record import Estimate
from ..stats.terms import negligible
from ..tracking import publish, versions
from ..tracking.homes import DECISIONS
from ..tracking.pins import Pins
from ..tracking.runs import logging_run
from ..tracking.versions import ResolvedModel
from .contest import Contest
from .record import record, record_promotion
from .rivals import Rival, Standings
from .session import Session


@dataclass(frozen=True)
class GateRequest:
    data: Any
    test_data: Any = None
    against: str | int | None = None
    policy: Policy = field(default_factory=Policy)
    promote: str | None = None

    @classmethod
    def of(cls, data: Any, test_data: Any, against: str | int | None, policy: Any, promote: str | None) -> Self:
        return cls(data, test_data, against, read_policy(policy), promote)


def gate(session: Session, model_uri: str, request: GateRequest) -> Analysis:
    return gate_in(session, versions.resolve(session.store, model_uri), request)


def gate_pending(session: Session, model_name: str, request: GateRequest) -> list[Analysis]:
    name = model_name.removeprefix("models:/")
    gated, errors = [], {}
    for candidate in Standings(session.store, name, request.against, request.promote).pending():
        try:
            gated.append(gate_in(session, candidate, request))
        except Error as error:
            errors[candidate.version] = error
    if errors:
        done = [f"Version {a.model.version}: {a.gate.outcome}." for a in gated if a.gate]
        failed = [f"Version {version} could not be gated. {error}" for version, error in errors.items()]
        kind = BadInput if all(isinstance(error, BadInput) for error in errors.values()) else CouldNotFinish
        raise kind("\n".join(failed + done), done=gated)
    return gated


def gate_in(session: Session, candidate: ResolvedModel, request: GateRequest) -> Analysis:
    if candidate.name is None:
        raise BadInput("Only a registered version can be gated. Register the model, and give models:/NAME/VERSION.")
    _check(request, session.options)
    if not session.options.scoring.scorers:
        session.options = replace(session.options, scoring=ScoringOptions(scoring=tuple(request.policy.scoring)))
    standings = Standings(session.store, candidate.name, request.against, request.promote)
    is_what_if = bool(session.options.model.params)
    rivals = _rivals(standings, candidate, request.policy, is_what_if)
    if not is_what_if and session.store.has_accounts:
        Pins(session.store, standings.name).require_editable("Recording a gate's decision")
        DECISIONS.writable(session.store)

    contest = Contest(session, candidate, rivals, request.data, request.test_data, request.policy)
    with logging_run(session.store, contest.candidate.run_name("gate")) as logged:
        analysed, contenders, theirs, checks = contest.run(logged)
        decision = Decision(
            checks=checks,
            against=rivals[0].model.version if rivals else None,
            against_run_id=theirs[0].run_id if theirs and theirs[0] else None,
            note=_note(standings, candidate, rivals, contenders[1:], contest),
            policy=request.policy,
            alias=standings.alias,
            term_gaps=_term_gaps(*contenders[:2]),
        )
        if request.promote:
            publish.require_unmoved(session.store, standings.name, standings.watched)
        analysis = record(replace(analysed, analysis=analysed.analysis.model_copy(update={"gate": decision})), logged)
        if is_what_if:
            return analysis

        entry_id = standings.log.add(_entry(standings, contest, analysis, contenders), logged)
        if decision.passed and contest.candidate.pins and not contest.candidate.is_on_present_pin:
            contest.candidate.pins.adopt(analysis.pin)
        if not (decision.passed and request.promote):
            return analysis
        publish.require_unmoved(session.store, standings.name, standings.watched)
        session.store.client.set_registered_model_alias(standings.name, standings.alias, candidate.version)
        standings.log.mark_promoted(entry_id)
        analysis = analysis.model_copy(update={"gate": decision.model_copy(update={"promoted": request.promote})})
        record_promotion(analysis, logged)
        return analysis


def _term_gaps(candidate: Contender, champion: Contender | None = None) -> dict[str, Estimate]:
    if not (candidate.diagnosis and champion and champion.diagnosis):
        return {}
    return term_gaps(candidate.diagnosis.basis, champion.diagnosis.basis, negligible(champion.diagnosis.constant_loss))


def _check(request: GateRequest, options: Options) -> None:
    if request.promote and options.model.params:
        raise BadInput(
            "--params asks about a model that is not registered, so it cannot promote. Leave one of them out."
        )
    if options.estimate.loss == "zero_one" and (request.policy.metrics or request.policy.slices):
        raise BadInput("A gate judges Brier's score, not the 0-1 loss. Set the policy's limits for --loss squared.")


def _rivals(standings: Standings, candidate: ResolvedModel, policy: Policy, is_what_if: bool) -> list[Rival]:
    rivals = standings.rivals()
    best = None if "earlier champion" in policy.waive else standings.best_earlier_champion()
    if best and all(not rival.model.is_same(best.model) for rival in rivals):
        rivals.append(best)
    return [rival for rival in rivals if is_what_if or not rival.model.is_same(candidate)]


def _note(
    standings: Standings,
    candidate: ResolvedModel,
    rivals: Sequence[Rival],
    contenders: Sequence[Contender],
    contest: Contest,
) -> str:
    if rivals:
        compared = [f"{contender.label}, {rival.role}" for rival, contender in zip(rivals, contenders, strict=True)]
        sentences = [f"Compared with {', and with '.join(compared)}."]
    elif standings.aliases.get(standings.alias) == candidate.version:
        sentences = [f"This version is the {standings.alias!r} already, so the absolute checks decide."]
    else:
        sentences = [f"There is no {standings.alias!r} yet, so the absolute checks decide."]
    sentences += [
        f"{each.label} saw the test rows, so its refits stand in."
        for each in contenders
        if each.exposure.refits_stand_in
    ]
    if not contest.candidate.is_on_present_pin:
        sentences.append(
            f"The test set is the newest {contest.candidate.table.pin.info.n_rows:,} rows, which a pass pins."
        )
    return " ".join(sentences)


def _entry(
    standings: Standings, contest: Contest, analysis: Analysis, contenders: Sequence[Contender]
) -> DecisionEntry:
    assert analysis.gate is not None
    prepared, candidate = contest.candidate, contest.candidate.loaded.resolved
    models = [candidate, *(entrant.rival.model for entrant in contest.entrants)]
    best = standings.best_earlier_champion()
    holders = {candidate.version, standings.aliases.get(standings.alias), best and best.model.version}
    held = {
        model.version: each
        for model, each in zip(models, contenders, strict=True)
        if model.name == candidate.name and model.version in holders
    }
    measures = measures_for(prepared.data, contest.given_loss, [contenders[0].objective], prepared.measures)
    winner = best_of(list(held.values()), measures)
    return DecisionEntry(
        model=standings.name,
        version=str(candidate.version),
        version_created=candidate.created_ms or 0,
        alias=standings.alias,
        outcome=analysis.gate.outcome,
        reason=reason_for(analysis.gate),
        against=standings.aliases.get(standings.alias),
        rivals=", ".join(each.label for each in contenders[1:]) or None,
        best=next(version for version, each in held.items() if each is winner),
        test_set=analysis.pin.hash,
        pinned=contest.present_pin.hash,
        run_id=analysis.run_id,
    )
