"""All the checks of a gate. They fail closed: what cannot be shown never passes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.train_test import TrainTest
from ..diagnosis.measures import Measure, classifier_measures, loss_measure
from ..diagnosis.scorers import OwnMeasure
from ..models.messages import Objective
from ..results.decision import GateCheck
from ..results.diagnosis import Diagnosis
from ..results.policy import Policy
from ..stats.losses import name_and_parameter
from ..stats.terms import negligible
from .contender import Contender
from .limits import PolicyLimits
from .rivalry import FALSE_ALARMS, LossChange, against, in_doubt, pairings, undecided

GIVE_TRAINING_ROWS = "Give exactly the rows that it was trained on as --data, or pin rows that it has not seen."


def measures_for(
    data: TrainTest, loss: str | None, objectives: Sequence[Objective], own: Sequence[OwnMeasure] = ()
) -> list[Measure]:
    """A team's own measures, the loss that was given, or those that suit the models. The first is the main one."""
    if own:
        return [measure.as_measure() for measure in own]
    if data.classify:
        return classifier_measures(data, loss or "squared")
    if loss:
        return [loss_measure(data, *name_and_parameter(loss))]
    return [loss_measure(data, objective.loss, objective.parameter) for objective in dict.fromkeys(objectives)]


def judge(
    candidate: Contender,
    rivals: Sequence[Contender],
    data: TrainTest,
    policy: Policy,
    own: Sequence[OwnMeasure] = (),
    slices: Mapping[str, pd.Series] = {},
    given_loss: str | None = None,
) -> list[GateCheck]:
    """The first rival is the champion. Without one, only the absolute checks are made."""
    assert candidate.diagnosis is not None
    checks = []
    for rival in rivals:
        measures = measures_for(data, given_loss, [rival.objective, candidate.objective], own)
        checks += [
            check.model_copy(update={"against": rival.label})
            for check in _against(candidate, rival, measures, data, policy)
        ]

    checks += _on_evidence(candidate, data, policy)
    if policy.forbidden_verdicts:
        checks.append(_verdict(candidate.diagnosis, policy))
    if policy.beat_constant:
        checks += _has_learnt_something(candidate, measures_for(data, given_loss, [candidate.objective]), data, policy)
    limits = PolicyLimits(policy, candidate, rivals[0] if rivals else None, data, own)
    by_rule = {"variance": limits.on_variance(), "metric": limits.on_metrics(), "slice": limits.on_slices(slices)}
    return checks + [check.model_copy(update={"rule": rule}) for rule, found in by_rule.items() for check in found]


def best_of(contenders: Sequence[Contender], measures: Sequence[Measure]) -> Contender:
    """By the first measure that all of them have. Of equals, the first."""
    for measure in measures:
        losses = [loss.value for each in contenders if (loss := measure.over_seeds(each.honest))]
        if len(losses) == len(contenders):
            return contenders[int(np.argmin(losses))]
    return contenders[0]


def _against(
    candidate: Contender, rival: Contender, measures: Sequence[Measure], data: TrainTest, policy: Policy
) -> list[GateCheck]:
    if rival.registered is None and not (policy.refits_only and rival.refits):
        return [
            undecided(f"Predictions of {rival.label}", f"{rival.why_not_served} Mend it, or the test set's columns.")
        ]
    checks = against(candidate, rival, measures, data, policy)
    if rival.exposure.why_no_stand_in and not policy.refits_only:
        return in_doubt(
            checks, f"{rival.label} looks better for having seen the test rows. Pin rows that it has not seen."
        )
    return checks


def _on_evidence(candidate: Contender, data: TrainTest, policy: Policy) -> Iterator[GateCheck]:
    """Whether the numbers describe the candidate, on rows that it has not seen."""
    assert candidate.diagnosis is not None
    exposure, name = candidate.exposure, "Judged on rows that it has not seen"
    if candidate.registered is None and not policy.refits_only:
        yield undecided(
            "Its own predictions", f"{candidate.why_not_served} Mend that, or set refits_only in the policy."
        )

    rests_on_weights = not policy.refits_only and exposure.why_no_stand_in
    rests_on_frozen_parts = (
        exposure.has_frozen_parts and exposure.state != "unseen" and "frozen parts" not in policy.waive
    )
    if rests_on_frozen_parts:
        doubt = exposure.note or "Its frozen parts cannot be refitted, to find out whether they saw the test rows."
        yield undecided(name, f"{doubt} Pin rows that they have not seen, or waive 'frozen parts' in the policy.")
    elif rests_on_weights and not exposure.has_frozen_parts:
        yield undecided(name, f"{exposure.note} {GIVE_TRAINING_ROWS}")
    elif exposure.refits_stand_in:
        yield GateCheck(name=name, outcome="passed", detail="it saw the test rows, so its refits stand in")

    # Later rows may honestly be easier, and what a model saw is settled above.
    explained = {"BV001": data.test.time is not None, "BV004": exposure.state == "seen"}
    for check in candidate.diagnosis.checks:
        if check.state == "failed" and check.code not in policy.waive and not explained.get(check.code):
            outcome: Any = "failed" if check.code == "BV003" else "could not judge"
            yield GateCheck(name=f"{check.title} ({check.code})", outcome=outcome, detail=check.detail)


def _verdict(diagnosis: Diagnosis, policy: Policy) -> GateCheck:
    is_forbidden = diagnosis.verdict in policy.forbidden_verdicts
    return GateCheck(
        name="Verdict",
        rule="verdict",
        outcome="failed" if is_forbidden else "passed",
        value=str(diagnosis.verdict),
        limit=f"not {', '.join(policy.forbidden_verdicts)}",
        detail=diagnosis.reason if is_forbidden else "",
    )


def _has_learnt_something(
    candidate: Contender, measures: Sequence[Measure], data: TrainTest, policy: Policy
) -> Iterator[GateCheck]:
    """A classifier is asked only to rank, since class weights shift its probabilities on purpose."""
    for pairing in pairings(candidate, candidate, data, policy.refits_only):
        name = pairing.name("better than a constant,")
        losses = ((measure, measure.over_seeds(pairing.new), measure.of(measure.constant)) for measure in measures)
        measure, own, constant = next((each for each in losses if each[1]), (None, None, None))
        if measure is None or own is None or constant is None or measure.kind == "probabilities":
            yield undecided(name, "The test rows hold one class only. Pin rows of every class.")
            continue
        change = LossChange(own.log_ratio(constant, negligible(constant.value)), scale=1)
        interval = change.interval(1 - 2 * FALSE_ALARMS)
        figures: dict[str, Any] = {"value": change.value, "limit": 0.0, "interval": interval, "relative": True}
        figures |= {"rule": "constant", "subject": measure.name}
        if interval[1] < 0:
            yield GateCheck(name=name, outcome="passed", detail=f"by {measure.name}", **figures)
        elif change.value < 0:
            yield undecided(name, f"Its gain in {measure.name} is within chance. Pin a larger test set.", **figures)
        else:
            yield GateCheck(name=name, outcome="failed", detail=f"by {measure.name}", **figures)
