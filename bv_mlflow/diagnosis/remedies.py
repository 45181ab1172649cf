"""Trying changes: chosen on the training rows, then measured on the test rows beside the model as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import RefitFailed
from ..models.messages import BAGGED_MEMBERS, UNCHANGED, Change
from ..results.decomposition import Decomposition
from ..results.remedy import Remedy
from ..results.verdict import Verdict
from ..stats.arrays import divide
from ..stats.disjoint import Evidence, Split, Tally
from ..stats.uncertain import Uncertain
from .floor import learners
from .job import FITS_PER_TRIAL, Job
from .validation import folds_needed, validate

MOST_OWN_CHANGES = 8
MOST_TRIALS = 3
WORTHWHILE = 0.02
DIRECTIONS = {
    Verdict.UNDERFIT: ["richer"],
    Verdict.OVERFIT: ["simpler"],
    Verdict.BOTH: ["simpler", "richer"],
    Verdict.INCONCLUSIVE: ["simpler", "richer"],
}


def more_data(result: Decomposition, floor: float) -> Remedy:
    """The loss above the floor is taken to shrink as it did over the last doubling, and to half at best."""
    _, half, whole = (max(point.expected_loss - floor, 0) for point in result.learning_curve)
    gain = float(whole * (1 - np.clip(divide(whole, half, if_zero=1), 0.5, 1)))
    change = -gain / result.expected_loss if result.expected_loss > 0 else 0
    return Remedy(kind="more data", change=f"twice the rows ({2 * result.n_train:,})", loss_change=change)


def with_more_data(helped: Sequence[Remedy], more: Remedy, verdict: Verdict) -> list[Remedy]:
    """More data is a remedy too, after the last change that gains as much."""
    gain = more.loss_change or 0
    if verdict not in DIRECTIONS or gain > -WORTHWHILE:
        return list(helped)
    place = max((at for at, remedy in enumerate(helped, 1) if (remedy.loss_change or 0) <= gain), default=0)
    return [*helped[:place], more, *helped[place:]]


def default_budget(fits_so_far: int, n_rows: int) -> int:
    """As many fits again, and at least enough for one value of the main knobs, the references and bagging."""
    return max(fits_so_far, 30 + 12 * folds_needed(n_rows))


def try_remedies(
    job: Job, verdict: Verdict, evidence: Evidence, budget: int, negligible: float
) -> tuple[list[Remedy], list[Remedy], int]:
    """Gives the remedies that helped, best first; all that were tried; and the fits spent."""
    n_rows = len(job.data.train)
    n_folds = folds_needed(n_rows)
    candidates = _affordable(job, verdict, budget, n_folds) if verdict in DIRECTIONS else []
    if not candidates or job.pool.out_of_time:
        return [], [], 0
    spent = n_folds * (1 + sum(candidate.cost for candidate in candidates))
    job.pool.progress.expect("Trying remedies", n_rows * (spent * 3 // 4 + 2 * MOST_TRIALS))
    losses = validate(job, [UNCHANGED, *candidates], n_folds)
    if isinstance(base := losses[UNCHANGED.name], RefitFailed):
        raise base

    changes = {name: loss.change_from(base, negligible) for name, loss in losses.items() if isinstance(loss, Uncertain)}
    ranked = sorted((c for c in candidates if c.name in changes), key=lambda c: changes[c.name].value)
    chosen, trials = _promising(ranked, changes), []
    # Bagging is measured even where it did not help, as the correlation that it shows is a finding of its own.
    for trial in {c.name: c for c in [*chosen[:1], *(c for c in ranked if c.kind == "bagging"), *chosen]}.values():
        if spent + FITS_PER_TRIAL * trial.cost <= budget and not job.pool.out_of_time:
            trials.append(trial)
            spent += FITS_PER_TRIAL * trial.cost
    effects = _measure(job, trials, evidence, negligible)

    def remedy(c: Change) -> Remedy:
        outcome: dict[str, Any]
        if c.name in changes:
            outcome = {"validation_change": changes[c.name].value, **effects.get(c.name, {})}
        else:
            outcome = {"note": str(losses[c.name])}
        return Remedy(kind=c.kind, change=c.name, params=c.params, plan=c.plan, **outcome)

    tried = {c.name: remedy(c) for c in [*ranked, *candidates]}
    helped = [tried[c.name] for c in chosen if (tried[c.name].loss_change or 0) < 0]
    return helped, list(tried.values()), spent


def _affordable(job: Job, verdict: Verdict, budget: int, n_folds: int) -> list[Change]:
    """In order of priority, as many as leave room to measure the best of them."""
    proposed = job.model.ask("propose", len(job.data.train), DIRECTIONS[verdict])
    own = [change for change in proposed if change.kind == "hyperparameter"][:MOST_OWN_CHANGES]
    bags = [change for change in proposed if change.kind == "bagging" and len(job.data.widths) == 1]
    others = [replace(change, name=f"switch to {change.name}") for change in learners(job.data)]
    left, affordable = budget - n_folds - 2 * FITS_PER_TRIAL, []
    for candidate in [*own[:4], *reversed(others), *bags, *own[4:]]:
        cost = candidate.cost * n_folds + FITS_PER_TRIAL * (candidate.cost - (candidate.kind != "bagging"))
        if cost <= left:
            affordable.append(candidate)
            left -= cost
    return affordable


def _promising(ranked: Sequence[Change], changes: dict[str, Uncertain]) -> list[Change]:
    """The best value of each knob that helped. Another learner must also beat, clearly, every change to this one."""
    helped = [c for c in ranked if changes[c.name].value <= -WORTHWHILE and changes[c.name].interval(0.8)[1] < 0]
    best_own = next((changes[c.name] for c in helped if c.kind != "reference"), Uncertain(0))
    best: dict[tuple[str, ...], Change] = {}
    for candidate in helped:
        if candidate.kind != "reference" or (changes[candidate.name] - best_own).interval(0.9)[1] < 0:
            best.setdefault((candidate.kind, *candidate.params), candidate)
    return list(best.values())[:MOST_TRIALS]


def _measure(job: Job, trials: Sequence[Change], evidence: Evidence, negligible: float) -> dict[str, dict[str, Any]]:
    """The model's first split again: all the rows for the loss, and the halves, where the terms are exact."""
    before, effects = evidence.first(1), {}
    outcomes = job.whole_and_halves(trials)
    for trial, predictions in zip(trials, outcomes.values(), strict=True):
        if isinstance(predictions, RefitFailed):
            effects[trial.name] = {"note": str(predictions)}
            continue
        whole, a, b = predictions
        tally = Tally(job.scoring, evidence.thinning, evidence.n_units)
        tally.add(Split(thin_a=a, whole=whole, thin_whole=whole, half_a=a, half_b=b, thin_b=b))
        effects[trial.name] = _effect(trial, before, tally.evidence(), negligible)
    return effects


def _effect(trial: Change, before: Evidence, after: Evidence, negligible: float) -> dict[str, Any]:
    loss = after.terms().expected_loss.change_from(before.terms().expected_loss, negligible)
    (old_variance, old_bias), (variance, bias) = (
        (m.half_variance, max(m.half_error - m.half_variance, 0)) for m in (before.means, after.means)
    )
    low, high = loss.interval()
    effect: dict[str, Any] = {
        "loss_change": loss.value,
        "loss_interval": (max(low, -1), high),
        "variance_change": (variance - old_variance) / max(old_variance, negligible),
        "bias_change": (bias - old_bias) / max(old_bias, negligible),
    }
    if trial.kind == "bagging":
        kept = 1 + effect["variance_change"]  # ρ + (1 − ρ) / M
        rho = float(np.clip((BAGGED_MEMBERS * kept - 1) / (BAGGED_MEMBERS - 1), 0, 1))
        most = (1 - rho) / BAGGED_MEMBERS * before.terms().variance_share.value
        effect |= {
            "correlation": rho,
            "note": f"That implies ρ = {rho:.2f}, so more members could gain at most {most:.0%} of the loss.",
        }
    return effect


def change_of(remedy: Remedy) -> Change:
    return Change(remedy.change, remedy.kind, remedy.params, remedy.plan)  # type: ignore[arg-type]
