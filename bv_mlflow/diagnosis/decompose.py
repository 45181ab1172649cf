"""Running a plan of refits, and turning its predictions into a decomposition."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models.messages import NO_ROWS, UNCHANGED, Change, Fit, Refit
from ..results.decomposition import CurvePoint, Decomposition
from ..results.record import Interval
from ..stats import classic, disjoint, tails
from ..stats.arrays import Array, Rows
from ..stats.disjoint import Evidence, Split
from ..stats.losses import CLIP, Log, Pinball, Tweedie
from ..stats.terms import PerCase, Terms
from .job import FITS_PER_SPLIT, MAX_SEED, Job, Stream, spelt
from .row_sets import row_sets
from .validation import as_fold

ROWS_PER_SPLIT = 10 / 3
"""In training sets."""
WHOLE_FITS_KEPT = 4
SMALL_RESAMPLE = 0.42
"""A fit that fails on less than this share of the rows may work on the gently thinned halves."""


def decompose(job: Job, change: Change = UNCHANGED) -> Decomposition:
    return on_disjoint_splits(job, change)[0] if job.is_disjoint else _classic(job, change)


def on_disjoint_splits(
    job: Job, change: Change, *, train_rows: Rows = NO_ROWS, rows_after: int = 0
) -> tuple[Decomposition, list[Fit]]:
    """Also gives the first fits on all the rows; the very first predicts `train_rows`. `rows_after` is later work."""
    n_rows = len(job.data.train)
    usual, gentle = disjoint.THINNINGS
    try:
        return _disjoint(job, change, usual, train_rows, rows_after)
    except RefitFailed as first:
        if first.n_rows is None or first.n_rows > SMALL_RESAMPLE * n_rows:
            raise
        try:
            result, whole = _disjoint(job, change, gentle, train_rows, rows_after)
        except RefitFailed as error:
            advice = "If the cause is the number of rows, give more: the model must fit on 45% of them."
            raise RefitFailed(f"{error}\n{advice}") from error.__cause__
        note = f"The smallest refits use 45% of the rows, because a third was too few. {first}"
        return result.model_copy(update={"notes": [*result.notes, note]}), whole


def split_refits(
    job: Job, change: Change, numbers: range, thinning: int = disjoint.THINNINGS[0], train_rows: Rows = NO_ROWS
) -> Iterator[Refit]:
    for number in numbers:
        split = job.split(change, number, thinning)
        if number < WHOLE_FITS_KEPT:
            split = split._replace(
                whole=replace(split.whole, serve="test", train_rows=NO_ROWS if number else train_rows)
            )
        if number == 0 and len(train_rows):
            split = split._replace(half_a=as_fold(job, split.half_a), half_b=as_fold(job, split.half_b))
        yield from split


def _disjoint(
    job: Job, change: Change, thinning: int, train_rows: Rows, rows_after: int
) -> tuple[Decomposition, list[Fit]]:
    data, pool, n_rows = job.data, job.pool, len(job.data.train)
    tally = disjoint.Tally(job.scoring, thinning, data.units.count)
    fixed = job.options.n_resamples
    fewest, most = job.fewest_splits, fixed or disjoint.MAX_SPLITS

    # Waves are as wide as the pool, but splits are judged one by one, so the stop does not depend on that width.
    done = unconverged = 0
    precise = False
    whole_fits: list[Fit] = []
    while not (precise or done == most or (done and pool.out_of_time)):
        wave = range(done, min(max(fewest, done + math.ceil(pool.width / FITS_PER_SPLIT)), most))
        rows_ahead = int(len(wave) * ROWS_PER_SPLIT * n_rows) + rows_after
        pool.progress.expect(f"Refitting {change.name or job.model.label}", rows_ahead)
        with closing(job.pool.run(split_refits(job, change, wave, thinning, train_rows))) as fits:
            for _ in wave:
                split = Split(*islice(fits, FITS_PER_SPLIT))
                if done < WHOLE_FITS_KEPT:
                    whole_fits.append(split.whole)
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
        job, terms, tally.per_case(terms), notes, evidence.cut_short,
        resampler="disjoint", n_refits=done * FITS_PER_SPLIT, n_unconverged=unconverged,
        evidence=evidence, learning_curve=_learning_curve(evidence, terms, n_rows),
    )  # fmt: skip
    return result, whole_fits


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


def _classic(job: Job, change: Change) -> Decomposition:
    data, zero_one = job.data, job.loss == "zero_one"
    tally = classic.Tally(job.scoring)
    plan = row_sets(data, job.options, job.rng(Stream.RESAMPLES))
    job.pool.progress.expect(f"Refitting {change.name or job.model.label}", plan.total_rows)
    unconverged = 0
    refits = (
        Refit(change, rows, int(job.rng(Stream.RESAMPLE_SEEDS, number).integers(MAX_SEED)), hard_labels=zero_one)
        for number, rows in enumerate(plan.rows)
    )
    with closing(job.pool.run(refits)) as fits:
        for fit in fits:
            tally.add(fit.test)
            unconverged += not fit.converged
            if tally.count >= 2 and job.pool.out_of_time:
                break

    per_case = tally.per_case()
    terms, notes = tally.terms(per_case), list(plan.notes)
    if zero_one:
        extra = {"net_variance": terms.expected_loss.value - data.blocks.average(_vote_error(data, per_case.centre))}
    else:
        extra = {"bias_inflation": terms.variance.value / tally.count}
        notes.append(f"Bias² is a plug-in value, too high by variance / {tally.count} = {extra['bias_inflation']:.3g}.")
        if terms.bias_squared.value <= 2 * extra["bias_inflation"]:
            notes.append("Bias² cannot be told from zero with this many refits.")
    return _result(
        job, terms, per_case, notes, tally.count < plan.count,
        resampler=plan.name, n_refits=tally.count, n_unconverged=unconverged, **extra,
    )  # fmt: skip


def _vote_error(data: TrainTest, votes: Array) -> Array:
    return data.scoring("zero_one").loss.of(data.observed, votes)


def _result(job: Job, terms: Terms, per_case: PerCase, notes: list[str], cut_short: bool, **more: Any) -> Decomposition:
    data, loss = job.data, job.loss
    scoring = job.scoring
    columns = {name: getattr(per_case, name) for name in ("expected_loss", "bias_squared", "variance")}
    if scoring.true_values is not None:
        columns["noise"] = scoring.loss.of(scoring.observed, scoring.true_values)
        more["noise"] = data.blocks.average(columns["noise"])
    if loss == "zero_one":
        columns["net_variance"] = per_case.expected_loss - _vote_error(data, per_case.centre)
    if data.widths in ([1], [2]):
        columns["prediction"] = per_case.centre[:, 0, -1]

    notes = [*data.notes, *notes]
    if data.classes and data.widths == [2]:
        more["positive_class"] = str(data.classes[0][1])
    if data.classify and loss != "zero_one" and not job.model.description.gives_probabilities:
        notes.append("The classifier gives no probabilities, so it counts as predicting 0 or 1.")
    if not data.classify and (own := spelt(job.model.description.objective)) not in (loss, "squared"):
        notes.append(f"The model was trained for the {own} loss, but these terms are of the {loss} loss.")
    if isinstance(scoring.loss, Pinball):
        notes.append(
            "This loss has no variance of its own. Bias is the loss of the fits' mean prediction, and variance is "
            "what their spread adds to that, so the two add up."
        )
    if isinstance(scoring.loss, Log | Tweedie):
        notes.append(f"Predictions under {CLIP:g} count as {CLIP:g}, or the loss would be infinite.")
    if cut_short:
        notes.append("The time budget cut this short, so the intervals are wider.")

    return Decomposition(
        loss=loss,
        **{name: term.value for name, term in terms._asdict().items()},
        intervals=_intervals(data, terms, per_case, more.get("evidence")),
        classify=data.classify,
        n_train=len(data.train),
        n_test=len(data.test),
        cut_short=cut_short,
        notes=notes,
        per_case=pd.DataFrame(columns, index=data.test_index),
        **more,
    )


def _intervals(data: TrainTest, terms: Terms, per_case: PerCase, evidence: Evidence | None) -> dict[str, Interval]:
    if data.classify:  # its loss is bounded
        intervals = {name: term.positive_interval() for name, term in terms._asdict().items()}
    else:
        intervals = tails.intervals(terms, per_case, data.blocks.weights, len(data.train))

    fall = evidence.fall_past_limit() if evidence else 1
    low, high = intervals["variance"]
    intervals["variance"] = low * fall, high
    low, high = intervals["variance_share"]
    intervals["variance_share"] = low * fall, min(high, max(1, terms.variance_share.value))
    return intervals
