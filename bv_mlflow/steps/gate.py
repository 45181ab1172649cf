"""Gating a version against the champion."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..errors import BadInput, CouldNotFinish, Error, nearest
from ..gating.paired import why_incomparable
from ..gating.policy_file import read_policy
from ..gating.rules import judge
from ..results.analysis import Analysis
from ..results.decision import Decision, GateCheck
from ..results.policy import Policy
from ..tracking import publish, versions
from ..tracking.runs import logging_run
from ..tracking.versions import ResolvedModel
from .analyse import analyse
from .loading import load
from .prepare import prepare
from .prepared import Prepared
from .record import record, record_if_new
from .session import Session

CHAMPION = "champion"


@dataclass(frozen=True)
class GateRequest:
    data: Any
    test_data: Any = None
    against: str | None = None
    policy: Policy = field(default_factory=Policy)
    promote: str | None = None

    @classmethod
    def of(cls, data: Any, test_data: Any, against: str | None, policy: Any, promote: str | None) -> Self:
        return cls(data, test_data, against, read_policy(policy), promote)


def gate(session: Session, model_uri: str, request: GateRequest) -> Analysis:
    return gate_in(session, versions.resolve(session.store, model_uri), request)


def gate_pending(session: Session, model_name: str, request: GateRequest) -> list[Analysis]:
    name = model_name.removeprefix("models:/")
    gated, errors = [], {}
    for candidate in list(_pending(session, name, request.against, request.promote)):
        try:
            gated.append(gate_in(session, candidate, request))
        except Error as error:
            errors[candidate.version] = error
    if errors:
        done = [f"Version {a.model.version} {'passed' if a.passed else 'was rejected'}." for a in gated]
        failed = [f"Version {version} could not be gated. {error}" for version, error in errors.items()]
        raise (BadInput if all(isinstance(e, BadInput) for e in errors.values()) else CouldNotFinish)(
            "\n".join(failed + done)
        )
    return gated


def _pending(session: Session, name: str, against: str | None, promote: str | None) -> Iterator[ResolvedModel]:
    versions.require_model(session.store, name)
    alias, aliases = _alias(session, name, against, promote)
    newer_than = max(int(aliases.get(alias, 0)), int(aliases.get(promote or "", 0)))
    pin = session.store.client.get_registered_model(name).tags.get("bv.test_set")
    for version in versions.all_versions(session.store, name):
        outcome = version.tags.get("bv.gate") if version.tags.get("bv.test_set") == pin else None
        if int(version.version) > newer_than and (outcome is None or (outcome == "passed" and promote)):
            yield versions.of_version(session.store, version)


def _alias(session: Session, name: str, against: str | None, promote: str | None) -> tuple[str, dict[str, str]]:
    if not isinstance(against or "", str) or not isinstance(promote or "", str):
        raise BadInput(f"against and promote each name an alias, such as {CHAMPION!r}.")
    aliases = versions.aliases(session.store, name)
    if against and against.removeprefix("@") not in aliases:
        hint = nearest(against, aliases) if aliases else "It has none yet: leave out --against to gate a first version."
        raise BadInput(f"{name!r} has no alias {against!r}. {hint}")
    return (against or promote or CHAMPION).removeprefix("@"), aliases


def gate_in(session: Session, candidate: ResolvedModel, request: GateRequest) -> Analysis:
    against, policy, promote = request.against, request.policy, request.promote
    store, name = session.store, candidate.name
    if name is None:
        raise BadInput("Only a registered version can be gated. Register the model, and give models:/NAME/VERSION.")
    alias, aliases = _alias(session, name, against, promote)
    if promote:
        versions.check_alias(promote)
        if session.options.model.params:
            raise BadInput(
                "--params asks about a model that is not registered, so it cannot promote. Leave one of them out."
            )
    if session.options.estimate.loss == "zero_one" and (policy.metrics or policy.slices):
        raise BadInput("A gate judges Brier's score, not the 0-1 loss. Set the policy's limits for --loss squared.")
    rival = aliases.get(alias)
    models = [load(session, candidate, session.options.model)]
    if rival not in (None, candidate.version) or (rival and session.options.model.params):
        champions_own = replace(session.options.model, params=None, factory=None)
        models.append(
            load(session, versions.of_version(store, store.client.get_model_version(name, rival)), champions_own)
        )

    sliced = [limits.column for limits in policy.slices]

    def refuse(ready: list[Prepared]) -> None:
        ready[0].table.pinned_columns(sliced)
        seen = [each.label for each in ready if each.may_have_seen_test]
        if seen and len(ready) > 1 and not policy.refits_only:
            raise BadInput(
                f"The test set is cut from rows that {' and '.join(seen)} may have been trained on, so the registered "
                "models cannot be compared on it. Pin rows that neither has seen (`bv-mlflow pin --replace --test-data "
                "FILE`, or pin before training), or set `refits_only: true` in the policy."
            )

    prepared, *others = prepare(session, models, request.data, request.test_data, refuse=refuse)
    with logging_run(store, f"gate {prepared.label}") as logged:
        theirs = analyse(session, others[0], logged, needs_remedies=False) if others else None
        analysed = analyse(session, prepared, logged, theirs.analysis if theirs else None)
        analysis, champion = analysed.analysis, record_if_new(theirs, logged) if theirs else None

        checks = judge(
            analysis.diagnosis, champion.diagnosis if champion else None, policy, prepared.table.pinned_columns(sliced)
        )
        if champion and (reason := why_incomparable(analysis, champion)):
            checks = [GateCheck(name="Comparable evidence", outcome="could not run", detail=reason)]
        if champion:
            note = f"Compared with version {rival}, the {alias!r}."
        elif rival:
            note = f"This version is the {alias!r} already, so the absolute checks decide."
        else:
            note = f"There is no {alias!r} yet, so the absolute checks decide."
        decision = Decision(
            checks=checks, against=rival, against_run_id=champion.run_id if champion else None, note=note, policy=policy
        )

        watched = {watch: aliases.get(watch) for watch in (alias, promote) if watch}
        if promote:
            publish.require_unmoved(store, name, watched)
        analysis = record(replace(analysed, analysis=analysis.model_copy(update={"gate": decision})), logged)
        if promote and decision.passed:
            publish.require_unmoved(store, name, watched)
            store.client.set_registered_model_alias(name, promote, candidate.version)
            analysis = analysis.model_copy(update={"gate": decision.model_copy(update={"promoted": promote})})
        return analysis
