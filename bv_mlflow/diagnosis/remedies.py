"""Remedies: chosen on the training rows, then measured on the test rows beside the model as it is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import RefitFailed
from ..models.messages import BAGGED_MEMBERS, UNCHANGED, Change
from ..results.decomposition import Decomposition
from ..results.record import Estimate
from ..results.remedy import Remedy
from ..results.verdict import Verdict
from ..stats.arrays import Array, divide
from ..stats.disjoint import STEP_LIMIT
from ..stats.terms import NEGLIGIBLE, negligible
from .floor import references_to_try
from .job import Job
from .scorers import OwnMeasure
from .search import Candidate, Search
from .trials import Trial, Trials, blend_of

DEFAULT_BUDGET = 120
TRIALS_SHARE = 0.2
"""Of the budget, kept for measuring what the search finds."""
WORTH_MORE_ROWS = 0.02
BOUND_NAMES = {
    "hyperparameter": "the model, retuned",
    "bagging": "the model, bagged",
    "calibration": "the model, recalibrated",
    "blend": "a blend",
}
ARTICLES = {"linear model": "a ", "kernel model": "a "}


@dataclass(frozen=True)
class Found:
    helped: list[Remedy] = field(default_factory=list)
    tried: list[Remedy] = field(default_factory=list)
    bounds: dict[str, Array] = field(default_factory=dict)
    """On the noise, from each change that was measured."""


def find_remedies(job: Job, trials: Trials, result: Decomposition, budget: int, own: OwnMeasure | None) -> Found:
    if not budget or job.pool.out_of_time:
        return Found()
    job.pool.progress.expect("Trying remedies", len(job.data.train) * min(budget, DEFAULT_BUDGET) // 4)
    limit = trials.spent + budget
    search = Search(job, trials.halves, int(budget * (1 - TRIALS_SHARE)))
    chosen = search.run(references_to_try(job.data))
    tried = search.tried()

    # Bagging is measured even where it did not help, as the correlation that it shows is a finding of its own.
    bags = [each for each in tried if each.change.kind == "bagging" and each.gain]
    candidates, changes = list[Candidate](), [UNCHANGED]
    for candidate in {each.change.name: each for each in (*chosen, *bags)}.values():
        with_it = list(
            {change.name: change for change in (*changes, *(candidate.members or [candidate.change]))}.values()
        )
        if trials.spent + trials.cost(with_it) <= limit and not job.pool.out_of_time:
            candidates, changes = [*candidates, candidate], with_it
    trials.of(changes[::-1] if candidates else [])  # side by side

    measured: dict[str, Remedy] = {}
    bounds = {}
    for candidate in candidates:
        before, after = _before_and_after(trials, candidate)
        remedy = _remedy(job, candidate)
        if isinstance(before, RefitFailed) or isinstance(after, RefitFailed):
            measured[candidate.change.name] = remedy.model_copy(
                update={"note": str(after if isinstance(after, RefitFailed) else before)}
            )
            continue
        effect = _effect(job, trials, before, after, own) | _on_terms(job, trials, before, after, result)
        effect["code"] = job.model.ask("snippet", candidate.change)
        measured[candidate.change.name] = _with_note(remedy.model_copy(update=effect))
        bounds[BOUND_NAMES.get(candidate.change.kind, candidate.change.name)] = trials.bound(after)

    helped = [
        measured[c.change.name]
        for c in chosen
        if c.change.name in measured and (measured[c.change.name].loss_change or 0) < 0
    ]
    others = sorted(
        (c for c in tried if c.change.name not in measured), key=lambda c: c.gain.value if c.gain else math.inf
    )
    all_tried = {
        remedy.change: remedy for remedy in (*(_remedy(job, c) for c in reversed(others)), *reversed(measured.values()))
    }
    return Found(helped, list(all_tried.values())[::-1], bounds)


def change_of(remedy: Remedy) -> Change:
    # JSON has no tuples, and some hyperparameters must be one.
    params = {name: tuple(value) if isinstance(value, list) else value for name, value in remedy.params.items()}
    return Change(remedy.change, remedy.kind, params, remedy.plan)  # type: ignore[arg-type]


def _before_and_after(trials: Trials, candidate: Candidate) -> tuple[Trial | RefitFailed, Trial | RefitFailed]:
    before = trials.of([UNCHANGED])[UNCHANGED.name]
    members = list(trials.of(candidate.members or [candidate.change]).values())
    fitted = [member for member in members if isinstance(member, Trial)]
    if len(fitted) < len(members):
        return before, next(member for member in members if isinstance(member, RefitFailed))
    if candidate.members:
        return before, blend_of(fitted, [member["weight"] for member in candidate.change.plan["members"]])
    return before, fitted[0]


def _remedy(job: Job, candidate: Candidate) -> Remedy:
    change = candidate.change
    return Remedy(
        kind=change.kind,
        change=_title(change, job.model.description.hyperparameters),
        params=change.params,
        plan=change.plan,
        validation_change=candidate.gain.value if candidate.gain else None,
        note=candidate.failure,
    )


def _title(change: Change, now: Mapping[str, str]) -> str:
    if change.kind == "reference":
        return f"switch to {ARTICLES.get(change.name, '')}{change.name}"
    if change.kind == "blend":
        own = "this model, retuned" if change.params else "this model"
        members = sorted(change.plan["members"], key=lambda member: -member["weight"])
        return "blend " + " + ".join(f"{m['weight']:.0%} {m['plan'].get('kind', own)}" for m in members)
    if change.kind != "hyperparameter":
        return change.name
    parts, step = [], None
    for name, value in change.params.items():  # the name of a step is said once
        prefix, _, short = name.rpartition("__")
        parts.append(f"{short if prefix == step else name} {now.get(name)} → {value}")
        step = prefix
    return ", ".join(parts)


def _effect(job: Job, trials: Trials, before: Trial, after: Trial, own: OwnMeasure | None) -> dict[str, Any]:
    loss, blocks = job.scoring.loss, trials.blocks
    least = negligible(blocks.average(loss.of(trials.observed, job.data.constant(loss, len(trials.rows)))))
    losses = [blocks.mean(loss.of(trials.observed, trial.whole.values)) for trial in (before, after)]
    measure = ""
    if own:
        on_rows = own.scorer.on(own.rows.take(trials.rows), own.constant.take(trials.rows))
        if len(shortfalls := [each for trial in (before, after) if (each := on_rows.shortfall(trial.whole))]) == 2:
            losses, measure = shortfalls, own.as_measure().name
    change = Estimate.of_change(losses[1].log_ratio(losses[0], negligible(losses[0].value) if measure else least))
    return {
        "measure": measure,
        "loss_change": change.value,
        "loss_interval": (change.low, change.high),
        "fit_cost": float(divide(after.fit_seconds, before.fit_seconds, 1)),
        "serve_cost": float(divide(after.serve_seconds, before.serve_seconds, 1)),
    }


def _on_terms(job: Job, trials: Trials, before: Trial, after: Trial, result: Decomposition) -> dict[str, float]:
    """Two halves show the variance's share. It is carried to full size as that of the model itself was."""

    def loss_and_variance(trial: Trial) -> tuple[float, float]:
        loss = trials.blocks.average(job.scoring.loss.of(trials.observed, trial.whole.values))
        bias, variance = map(trials.blocks.average, trials.half_terms(trial.half_a, trial.half_b))
        return loss, loss * float(np.clip(divide(variance, bias + variance), 0, 1))

    (old_loss, old_variance), (loss, variance) = loss_and_variance(before), loss_and_variance(after)
    step = np.clip(divide(result.variance_share * old_loss, old_variance, if_zero=1), 1 / STEP_LIMIT, STEP_LIMIT)
    variance_part = float(divide(min(variance * float(step), loss), old_loss)) - result.variance_share
    bias_part = float(divide(loss - old_loss, old_loss)) - variance_part
    return {
        "variance_part": variance_part,
        "bias_part": bias_part,
        "variance_change": variance_part / max(result.variance_share, NEGLIGIBLE),
        "bias_change": bias_part / max(float(divide(result.bias_squared, result.expected_loss)), NEGLIGIBLE),
    }


def _with_note(remedy: Remedy) -> Remedy:
    if remedy.kind == "bagging":
        kept = 1 + (remedy.variance_change or 0)  # ρ + (1 − ρ) / M
        rho = float(np.clip((BAGGED_MEMBERS * kept - 1) / (BAGGED_MEMBERS - 1), 0, 1))
        left = (1 - rho) / BAGGED_MEMBERS
        note = f"The copies' correlation is {rho:.2f}, so more could remove {left:.0%} more of the variance."
        return remedy.model_copy(update={"correlation": rho, "note": note})
    if threshold := remedy.plan.get("threshold"):
        return remedy.model_copy(
            update={"note": f"A threshold of {threshold:g} then flags about the same rows as now."}
        )
    return remedy


def more_data(result: Decomposition, floor: float) -> Remedy:
    """The loss above the floor is taken to shrink as it did over the last doubling, and to half at best."""
    _, half, whole = (max(point.expected_loss - floor, 0) for point in result.learning_curve)
    gain = float(whole * (1 - np.clip(divide(whole, half, if_zero=1), 0.5, 1)))
    change = -gain / result.expected_loss if result.expected_loss > 0 else 0
    return Remedy(kind="more data", change=f"twice the rows ({2 * result.n_train:,})", loss_change=change)


def with_more_data(helped: Sequence[Remedy], more: Remedy, verdict: Verdict) -> list[Remedy]:
    """More data is a remedy too, after the last change that gains as much."""
    gain = more.loss_change or 0
    if verdict in (Verdict.BALANCED, Verdict.MISMATCH) or gain > -WORTH_MORE_ROWS:
        return list(helped)
    place = max((at for at, remedy in enumerate(helped, 1) if (remedy.loss_change or 0) <= gain), default=0)
    return [*helped[:place], more, *helped[place:]]
