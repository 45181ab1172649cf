"""Running a plan of refits, and turning its predictions into a decomposition."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models.fit import Fit, Recipe, Refit
from ..results.decomposition import CurvePoint, Decomposition
from ..stats import classic, disjoint
from ..stats.arrays import Array, Rows
from ..stats.disjoint import Evidence, Split
from ..stats.losses import CLIP
from ..stats.terms import PerCase, Terms
from .job import FITS_PER_SPLIT, NO_ROWS, Job
from .row_sets import row_sets

ROWS_PER_SPLIT = 10 / 3
"""In training sets."""


def decompose(job: Job, estimator: Any, name: str = "the model") -> Decomposition:
    return on_disjoint_splits(job, estimator, name)[0] if job.is_disjoint else _classic(job, estimator, name)


def on_disjoint_splits(
    job: Job, estimator: Any, name: str, *, train_rows: Rows = NO_ROWS, rows_after: int = 0
) -> tuple[Decomposition, Fit]:
    """Also gives one fit on all the rows, with its predictions for `train_rows`. `rows_after` is later work."""
    recipe, n_rows = job.recipe(name, estimator), len(job.problem.train)
    usual, gentle = disjoint.THINNINGS
    try:
        return _disjoint(job, recipe, usual, train_rows, rows_after)
    except RefitFailed as first:
        if first.n_rows is None or first.n_rows > 0.42 * n_rows:
            raise
        try:
            result, whole = _disjoint(job, recipe, gentle, train_rows, rows_after)
        except RefitFailed as error:
            advice = "If the cause is the number of rows, give more: the model must fit on 45% of them."
            raise RefitFailed(f"{error}\n{advice}") from error.__cause__
        note = f"The smallest refits use 45% of the rows, because a third was too few. {first}"
        return result.model_copy(update={"notes": [*result.notes, note]}), whole


def _disjoint(job: Job, recipe: Recipe, thinning: int, train_rows: Rows, rows_after: int) -> tuple[Decomposition, Fit]:
    problem, pool, n_rows = job.problem, job.pool, len(job.problem.train)
    tally = disjoint.Tally(problem.scoring(job.options.loss), thinning, problem.units.count)
    fixed = job.options.n_resamples
    fewest, most = fixed or disjoint.fewest_splits(problem.units.count, job.options.loss), fixed or disjoint.MAX_SPLITS

    def refits(numbers: range) -> Iterator[Refit]:
        for number in numbers:
            split = job.split(recipe, number, thinning)
            yield from split if number else split._replace(whole=replace(split.whole, train_rows=train_rows))

    # Waves are as wide as the pool, but splits are judged one by one, so the stop does not depend on that width.
    done = unconverged = 0
    precise = False
    while not (precise or done == most or (done and pool.out_of_time)):
        wave = range(done, min(max(fewest, done + math.ceil(pool.width(problem.data) / FITS_PER_SPLIT)), most))
        pool.progress.expect(f"Refitting {recipe.name}", int(len(wave) * ROWS_PER_SPLIT * n_rows) + rows_after)
        with job.run(refits(wave)) as fits:
            for _ in wave:
                split = Split(*islice(fits, FITS_PER_SPLIT))
                if not done:
                    whole = split.whole
                tally.add(Split(*(fit.test for fit in split)))
                done, unconverged = done + 1, unconverged + sum(not fit.converged for fit in split)
                precise = done >= fewest and tally.evidence().resampling_error() <= job.options.precision
                if precise or pool.out_of_time:
                    break

    evidence = tally.evidence(cut_short=not precise and done < most)
    terms = evidence.terms()
    notes = []
    if not precise and done == most and not fixed:
        notes.append(f"The refits vary so much that {most} splits did not reach the precision asked for.")
    result = _result(
        job, recipe, terms, tally.per_case(terms), notes, evidence.cut_short,
        resampler="disjoint", n_refits=done * FITS_PER_SPLIT, n_unconverged=unconverged,
        evidence=evidence, learning_curve=_learning_curve(evidence, terms, n_rows),
    )  # fmt: skip
    return result, whole


def _learning_curve(evidence: Evidence, terms: Terms, n_rows: int) -> list[CurvePoint]:
    m = evidence.means
    points = [
        ((1 - 1 / evidence.thinning) / 2, m.thin_loss, m.thin_error - m.thin_variance, m.thin_variance),
        (1 / 2, (m.loss_a + m.loss_b) / 2, m.half_error - m.half_variance, m.half_variance),
        (1, terms.expected_loss.value, terms.bias_squared.value, terms.variance.value),
    ]
    return [
        CurvePoint(rows=round(size * n_rows), expected_loss=loss, bias_squared=max(bias, 0), variance=variance)
        for size, loss, bias, variance in points
    ]


def _classic(job: Job, estimator: Any, name: str) -> Decomposition:
    problem, zero_one = job.problem, job.options.loss == "zero_one"
    tally = classic.Tally(problem.scoring(job.options.loss))
    recipe = job.recipe(name, estimator, hard_labels=zero_one)
    plan = row_sets(problem, job.options, job.rng(2))
    job.pool.progress.expect(f"Refitting {name}", plan.total_rows)
    unconverged = 0
    with job.run(Refit(recipe, rows, int(job.rng(3, n).integers(2**31))) for n, rows in enumerate(plan.rows)) as fits:
        for fit in fits:
            tally.add(fit.test)
            unconverged += not fit.converged
            if tally.count >= 2 and job.pool.out_of_time:
                break

    per_case = tally.per_case()
    terms, notes = tally.terms(per_case), list(plan.notes)
    if zero_one:
        extra = {
            "net_variance": terms.expected_loss.value - problem.blocks.average(_vote_error(problem, per_case.centre))
        }
    else:
        extra = {"bias_inflation": terms.variance.value / tally.count}
        notes.append(f"Bias² is a plug-in value, too high by variance / {tally.count} = {extra['bias_inflation']:.3g}.")
        if terms.bias_squared.value <= 2 * extra["bias_inflation"]:
            notes.append("Bias² cannot be told from zero with this many refits.")
    return _result(
        job, recipe, terms, per_case, notes, tally.count < plan.count,
        resampler=plan.name, n_refits=tally.count, n_unconverged=unconverged, **extra,
    )  # fmt: skip


def _vote_error(problem: TrainTest, votes: Array) -> Array:
    return problem.scoring("zero_one").loss.of(problem.observed, votes)


def _result(
    job: Job, recipe: Recipe, terms: Terms, per_case: PerCase, notes: list[str], cut_short: bool, **more: Any
) -> Decomposition:
    problem, loss = job.problem, job.options.loss
    scoring = problem.scoring(loss)
    columns = {name: getattr(per_case, name) for name in ("expected_loss", "bias_squared", "variance")}
    if scoring.true_values is not None:
        columns["noise"] = scoring.loss.of(scoring.observed, scoring.true_values)
        more["noise"] = problem.blocks.average(columns["noise"])
    if loss == "zero_one":
        columns["net_variance"] = per_case.expected_loss - _vote_error(problem, per_case.centre)
    if problem.widths in ([1], [2]):
        columns["prediction"] = per_case.centre[:, 0, -1]

    notes = [*problem.notes, *notes]
    if problem.classes and problem.widths == [2]:
        more["positive_class"] = str(problem.classes[0][1])
    if problem.classify and loss != "zero_one" and not hasattr(recipe.estimator, "predict_proba"):
        notes.append("The classifier gives no probabilities, so it counts as predicting 0 or 1.")
    if loss in ("log", "poisson"):
        notes.append(f"Predictions under {CLIP:g} count as {CLIP:g}, or the loss would be infinite.")
    if cut_short:
        notes.append("The time budget cut this short, so the intervals are wider.")

    intervals = {name: term.positive_interval() for name, term in terms._asdict().items()}
    low, high = intervals["variance_share"]
    intervals["variance_share"] = low, min(high, max(1, terms.variance_share.value))
    return Decomposition(
        loss=loss,
        **{name: term.value for name, term in terms._asdict().items()},
        intervals=intervals,
        n_train=len(problem.train),
        n_test=len(problem.test),
        cut_short=cut_short,
        notes=notes,
        per_case=pd.DataFrame(columns, index=problem.test_index),
        **more,
    )
