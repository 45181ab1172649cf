"""One model, examined: decomposition, noise floor, checks, verdict, remedies and regions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.train_test import TrainTest
from ..errors import BadInput, nearest
from ..models.columns import as_frame
from ..models.fit import take
from ..options import AdviceOptions
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis, UnstableRow
from ..results.verdict import Verdict
from ..stats.arrays import Array
from . import checks, floor, regions, remedies
from .checks import Registered
from .decompose import decompose, on_disjoint_splits
from .floor import References
from .job import FITS_PER_LOOK, Job
from .verdict import judge, negligible

MAX_TRAIN_ROWS_SCORED = 5000
MAX_ROWS_PROFILED = 20_000
UNSTABLE_ROWS = 5
NO_MODEL = Registered(None)


def examine(
    asked: Job,
    estimator: Any,
    options: AdviceOptions,
    slices: Mapping[str, pd.Series],
    registered: Registered = NO_MODEL,
    references: References | None = None,
) -> Diagnosis:
    job, problem = asked.on_disjoint_splits(), asked.problem
    classic = None if asked.is_disjoint else decompose(asked, estimator)
    train_rows = job.some(len(problem.train), MAX_TRAIN_ROWS_SCORED)
    result, whole = on_disjoint_splits(
        job, estimator, "the model", train_rows=train_rows, rows_after=4 * len(problem.train)
    )
    assert result.evidence is not None
    n_refits, findings = result.n_refits, list[str]()

    if references is None and result.noise is None and options.noise_variance is None:
        job.pool.progress.expect("Finding the noise floor", 12 * len(problem.train))
        references, findings = floor.measure_references(job)
    reference_fits = FITS_PER_LOOK * len(references.bounds if references else ())
    noise = floor.noise_floor(job, result, references, options.noise_variance)

    loss, blocks, terms = problem.scoring(job.options.loss).loss, problem.blocks, result.evidence.terms()
    per_row: dict[str, Any] = {
        "constant_loss": loss.of(problem.observed, _constant(problem)),
        "block": blocks.of_row,
        "weight": blocks.weights,
    }
    if references:
        per_row["reference_bound"] = references.best_per_row
    if registered.predictions is not None:
        per_row["registered_loss"] = loss.of(problem.observed, registered.predictions)
    own = blocks.mean(per_row["registered_loss"]) if "registered_loss" in per_row else None
    constant = blocks.average(per_row["constant_loss"])
    tiny = negligible(constant)

    train_losses = loss.of(problem.targets(problem.train.y[train_rows]), whole.train)
    train = problem.train.blocks().take(train_rows).mean(train_losses)
    test = blocks.mean(loss.of(problem.observed, whole.test))
    checked = [
        checks.test_below_train(train, test, len(train_rows) / len(problem.test), tiny),
        checks.leaked_rows(problem),
        *checks.against_refits(registered, own, terms.expected_loss, result.evidence.training_set_error(), tiny),
    ]
    verdict, reason = judge(terms, noise.bias_above, constant, options.target_loss)
    if failed := [check for check in checked if check.state == "failed"]:
        verdict, reason = Verdict.MISMATCH, f"{failed[0].detail} ({failed[0].code})"

    budget = options.remedy_fits
    if budget is None:
        budget = remedies.default_budget(n_refits + reference_fits, len(problem.train))
    helped, tried, remedy_fits = remedies.try_remedies(job, estimator, verdict, result.evidence, budget, tiny)
    more_data = remedies.more_data(result, noise.value)

    rows = job.some(len(problem.test), MAX_ROWS_PROFILED)
    features = regions.along_features(take(problem.test.X, rows), result.per_case.iloc[rows], blocks.take(rows))
    result = result.model_copy(update={"per_case": result.per_case.assign(**per_row)})
    return Diagnosis(
        decomposition=classic or result,
        disjoint=result if classic else None,
        verdict=verdict,
        reason=reason,
        noise_floor=noise.value,
        floor_source=noise.source,
        bias_above_floor=noise.bias_above.value,
        references=references.bounds if references else {},
        train_loss=train.value,
        test_loss=test.value,
        constant_loss=constant,
        registered_loss=own.value if own else None,
        checks=checked,
        findings=[*findings, *_findings(asked, result, verdict)],
        remedies=remedies.with_more_data(helped, more_data, verdict),
        tried=tried,
        more_data=more_data,
        features=features,
        slices=regions.by_slice(slices, result.per_case, blocks),
        unstable_rows=_unstable_rows(problem, result, [profile.column for profile in features[:4]]),
        n_refits=n_refits + reference_fits + remedy_fits + (classic.n_refits if classic else 0),
    )


def slice_columns(table: Any, names: Sequence[Any]) -> dict[str, pd.Series]:
    known = as_frame(table) if names and not sparse.issparse(table) else pd.DataFrame()
    for name in names:
        if name not in known.columns:
            raise BadInput(f"The test rows have no column {name!r} to slice by. {nearest(name, known.columns)}")
    return {str(name): known[name] for name in names}


def _findings(asked: Job, result: Decomposition, verdict: Verdict) -> Iterator[str]:
    if result.n_unconverged:
        yield (
            f"{result.n_unconverged} of {result.n_refits} refits did not converge, which can look like bias "
            "or variance. Raise max_iter, or scale the features. (BV101)"
        )
    if result.loss != asked.options.loss:
        yield "The 0-1 terms do not add up, so the verdict, the floor, the errors and the remedies use Brier's score."
    if asked.pool.out_of_time and verdict in remedies.DIRECTIONS:
        yield "The time budget ran out, so not every remedy was tried."


def _constant(problem: TrainTest) -> Array:
    """The training rows' mean outcome, or class frequencies, predicted everywhere."""
    mean = np.average(problem.targets(problem.train.y), axis=0, weights=problem.train.weights)
    return np.broadcast_to(mean, problem.observed.shape)


def _unstable_rows(problem: TrainTest, result: Decomposition, columns: Sequence[str]) -> list[UnstableRow]:
    per_case = result.per_case
    rows = np.argsort(-per_case["variance"].to_numpy(), kind="stable")[:UNSTABLE_ROWS]
    table = regions.named_features(take(problem.test.X, rows)) if columns else pd.DataFrame(index=rows)
    return [
        UnstableRow(
            row=str(per_case.index[row]),
            bias_squared=per_case["bias_squared"].iloc[row],
            variance=per_case["variance"].iloc[row],
            features={name: regions.show(table[name].iloc[at]) for name in columns},
        )
        for at, row in enumerate(rows)
        if per_case["variance"].iloc[row] > 0
    ]
