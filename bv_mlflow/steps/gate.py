from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from ..errors import BadInput, CouldNotFinish, Error, nearest
from ..gating.paired import why_incomparable
from ..gating.policy_file import read_policy
from ..gating.rules import judge
from ..options import Options
from ..results.analysis import Analysis
from ..results.decision import Decision, GateCheck
from ..results.policy import Policy
from ..tracking import publish, versions
from ..tracking.runs import logging_run
from ..tracking.versions import ResolvedModel
from .case import Case
from .workspace import Workspace, workspace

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


def gate(model_uri: str, request: GateRequest, options: Options) -> Analysis:
    with workspace(options) as space:
        return gate_in(space, versions.resolve(space.store, model_uri), request)


def gate_pending(model_name: str, request: GateRequest, options: Options) -> list[Analysis]:
    name = model_name.removeprefix("models:/")
    gated, errors = [], {}
    with workspace(options) as space:
        pending = list(_pending(space, name, request.against, request.promote))
    for candidate in pending:
        try:
            with workspace(options) as space:
                gated.append(gate_in(space, candidate, request))
        except Error as error:
            errors[candidate.version] = error
    if errors:
        done = [f"Version {a.model.version} {'passed' if a.passed else 'was rejected'}." for a in gated]
        failed = [f"Version {version} could not be gated. {error}" for version, error in errors.items()]
        raise (BadInput if all(isinstance(e, BadInput) for e in errors.values()) else CouldNotFinish)(
            "\n".join(failed + done)
        )
    return gated


def _pending(space: Workspace, name: str, against: str | None, promote: str | None) -> Iterator[ResolvedModel]:
    versions.require_model(space.store, name)
    alias, aliases = _alias(space, name, against, promote)
    newer_than = max(int(aliases.get(alias, 0)), int(aliases.get(promote or "", 0)))
    pin = space.store.client.get_registered_model(name).tags.get("bv.test_set")
    for version in versions.all_versions(space.store, name):
        outcome = version.tags.get("bv.gate") if version.tags.get("bv.test_set") == pin else None
        if int(version.version) > newer_than and (outcome is None or (outcome == "passed" and promote)):
            yield versions.of_version(space.store, version)


def _alias(space: Workspace, name: str, against: str | None, promote: str | None) -> tuple[str, dict[str, str]]:
    if not isinstance(against or "", str) or not isinstance(promote or "", str):
        raise BadInput(f"against and promote each name an alias, such as {CHAMPION!r}.")
    aliases = versions.aliases(space.store, name)
    if against and against.removeprefix("@") not in aliases:
        hint = nearest(against, aliases) if aliases else "It has none yet: leave out --against to gate a first version."
        raise BadInput(f"{name!r} has no alias {against!r}. {hint}")
    return (against or promote or CHAMPION).removeprefix("@"), aliases


def gate_in(space: Workspace, candidate: ResolvedModel, request: GateRequest) -> Analysis:
    against, policy, promote = request.against, request.policy, request.promote
    store, name = space.store, candidate.name
    if name is None:
        raise BadInput("Only a registered version can be gated. Register the model, and give models:/NAME/VERSION.")
    alias, aliases = _alias(space, name, against, promote)
    if promote:
        versions.check_alias(promote)
        if space.options.model.params:
            raise BadInput(
                "--params asks about a model that is not registered, so it cannot promote. Leave one of them out."
            )
    if space.options.estimate.loss == "zero_one" and (policy.metrics or policy.slices):
        raise BadInput("A gate judges Brier's score, not the 0-1 loss. Set the policy's limits for --loss squared.")
    rival = aliases.get(alias)
    references = [candidate]
    if rival not in (None, candidate.version) or (rival and space.options.model.params):
        references.append(versions.of_version(store, store.client.get_model_version(name, rival)))

    sliced = [limits.column for limits in policy.slices]

    def vet(cases: list[Case]) -> None:
        cases[0].tables.pinned_columns(sliced)
        seen = [case.model.info.label for case in cases if case.may_have_seen_test]
        if seen and len(cases) > 1 and not policy.refits_only:
            raise BadInput(
                f"The test set is cut from rows that {' and '.join(seen)} may have been trained on, so the registered "
                "models cannot be compared on it. Pin rows that neither has seen (`bv-mlflow pin --replace --test-data "
                "FILE`, or pin before training), or set `refits_only: true` in the policy."
            )

    case, *others = space.prepare(references, request.data, request.test_data, vet=vet)
    with logging_run(store, f"gate {case.model.info.label}") as logged:
        champion = space.analyse(others[0], logged) if others else None
        analysis = space.analyse(case, logged, champion)
        if champion:
            champion = space.publish_if_new(others[0], champion, logged)

        checks = judge(
            analysis.diagnosis, champion.diagnosis if champion else None, policy, case.tables.pinned_columns(sliced)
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
        analysis = space.publish(case, analysis.model_copy(update={"gate": decision}), logged)
        if promote and decision.passed:
            publish.require_unmoved(store, name, watched)
            store.client.set_registered_model_alias(name, promote, candidate.version)
            analysis = analysis.model_copy(update={"gate": decision.model_copy(update={"promoted": promote})})
        return analysis
