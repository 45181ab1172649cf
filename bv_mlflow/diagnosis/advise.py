"""From a measurement to advice: noise floor, checks, verdict, remedies and regions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.train_test import TrainTest
from ..errors import BadInput, nearest
from ..models.columns import as_frame
from ..models.predictions import take
from ..options import AdviceOptions
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis, UnstableRow, is_mostly
from ..results.measurement import Measurement, Predictions
from ..results.verdict import Verdict
from ..stats.terms import negligible
from ..stats.uncertain import Blocks
from . import calibration, checks, floor, regions, remedies, reproduction
from .floor import References
from .job import Job
from .scorers import OwnMeasure, scores_of
from .trials import Trials
from .verdict import judge

MAX_ROWS_PROFILED = 20_000
UNSTABLE_ROWS, FEATURES_OF_A_ROW = 5, 4


def advise(
    asked: Job,
    measurement: Measurement,
    options: AdviceOptions,
    references: References | None = None,
    may_train_on_test: bool = False,
    own: OwnMeasure | None = None,
) -> Diagnosis:
    """`references` are measured here, unless another version on the same rows has them already.

    Training on the test rows is a mistake where they are a file of their own, and else `may_train_on_test`.
    Remedies are chosen by `own`, where a team has a measure of its own.
    """
    job, data, result = asked.on_disjoint_splits(), asked.data, measurement.basis
    assert result.evidence is not None
    predictions, findings = measurement.predictions, list[str]()
    trials = Trials(job, own.scorer if own else None)

    if result.noise is not None or options.noise_variance is not None:
        references = None
    elif references is None:
        references, findings = floor.measure_references(job, trials)

    losses = _losses(job, predictions)
    checked = [
        checks.test_below_train(losses, len(predictions.train_rows) / len(data.test)),
        checks.leaked_rows(data),
        *checks.against_refits(losses, measurement, may_train_on_test),
    ]
    failed = [check for check in checked if check.state == "failed"]
    meets_target = options.target_loss is not None and result.expected_loss <= options.target_loss
    is_settled = failed or meets_target or result.expected_loss <= negligible(losses.constant)
    budget = remedies.DEFAULT_BUDGET if options.remedy_fits is None else options.remedy_fits
    found = remedies.find_remedies(job, trials, result, 0 if is_settled else budget, own)

    references = references and references.with_more(found.bounds, trials)
    noise = floor.noise_floor(job, result, references, options.noise_variance)
    best = min(found.helped, key=lambda remedy: remedy.loss_change or 0, default=None)
    verdict, reason = judge(
        result.evidence.terms(), result.loss_title, noise, losses.constant, options.target_loss, best
    )

    shifted = calibration.miscalibration(job, predictions.refits[0])
    shifted = shifted and min(shifted, noise.bias_above.value)
    total = calibration.share_of_total(job, predictions)
    if total is not None and not meets_target:
        off = f"It predicts {total:.0%} of the real total, as a model that was fitted on a transformed target does."
        is_news = verdict in (Verdict.BALANCED, Verdict.INCONCLUSIVE)
        verdict, reason = (Verdict.UNDERFIT, off) if is_news else (verdict, f"{reason} {off}")
    elif verdict in (Verdict.UNDERFIT, Verdict.BOTH) and is_mostly(shifted, noise.bias_above.value):
        reason = f"{reason.rpartition(':')[0]}. Most of that bias is miscalibration, and not missing structure."
    if failed:
        verdict, reason = Verdict.MISMATCH, f"{failed[0].detail} ({failed[0].code})"
    more_data = remedies.more_data(result, noise.value)

    rows = job.subset(len(data.test), MAX_ROWS_PROFILED)
    features = regions.along_features(take(data.test.X, rows), result.per_case.iloc[rows], data.blocks.take(rows))

    columns = losses.per_row | {"block": data.blocks.of_row, "weight": data.blocks.weights}
    if references:
        columns["reference_bound"] = references.best_per_row
    result = result.model_copy(update={"per_case": result.per_case.assign(**columns)})
    classic = measurement.decomposition if measurement.disjoint else None
    return Diagnosis(
        decomposition=classic or result,
        disjoint=result if classic else None,
        verdict=verdict,
        reason=reason,
        noise_floor=noise.value,
        floor_source=noise.source,
        bias_above_floor=noise.bias_above.value,
        references=references.bounds if references else {},
        train_loss=losses.train.value,
        test_loss=losses.test.value,
        constant_loss=losses.constant,
        registered_loss=losses.registered.value if losses.registered else None,
        miscalibration=shifted,
        share_of_total=total,
        checks=checked,
        findings=[*findings, *_findings(asked, result), *reproduction.findings(job, measurement)],
        remedies=remedies.with_more_data(found.helped, more_data, verdict),
        tried=found.tried,
        more_data=more_data,
        features=features,
        slices=[],
        unstable_rows=_unstable_rows(data, result, [profile.column for profile in features[:FEATURES_OF_A_ROW]]),
        n_refits=result.n_refits + trials.spent + (classic.n_refits if classic else 0),
    )


def presented(
    diagnosis: Diagnosis,
    measurement: Measurement,
    slices: Mapping[str, pd.Series],
    measures: Sequence[OwnMeasure],
    blocks: Blocks,
) -> Diagnosis:
    """Adds what needs no fit: the terms by slice, and the team's own measures."""
    profiles = regions.by_slice(slices, diagnosis.basis.per_case, blocks)
    return diagnosis.model_copy(update={"slices": profiles, "scores": scores_of(measures, measurement.honest)})


def _losses(job: Job, predictions: Predictions) -> checks.Losses:
    data, loss = job.data, job.scoring.loss
    per_row = {"constant_loss": loss.of(data.observed, data.constant(loss, len(data.test)))}
    if predictions.registered is not None:
        per_row["registered_loss"] = loss.of(data.observed, predictions.registered.values)
    on_train = loss.of(data.targets(data.train.y[predictions.train_rows]), predictions.refit_on_train)
    return checks.Losses(
        train=data.train.blocks().take(predictions.train_rows).mean(on_train),
        test=data.blocks.mean(loss.of(data.observed, predictions.refits[0].values)),
        constant=data.blocks.average(per_row["constant_loss"]),
        registered=data.blocks.mean(per_row["registered_loss"]) if "registered_loss" in per_row else None,
        per_row=per_row,
    )


def slice_columns(table: Any, names: Sequence[Any]) -> dict[str, pd.Series]:
    known = as_frame(table) if names and not sparse.issparse(table) else pd.DataFrame()
    for name in names:
        if name not in known.columns:
            raise BadInput(f"The test rows have no column {name!r} to slice by. {nearest(name, known.columns)}")
    return {str(name): known[name] for name in names}


def _findings(asked: Job, result: Decomposition) -> Iterator[str]:
    if result.n_unconverged:
        yield (
            f"{result.n_unconverged} of {result.n_refits} refits did not converge, which can look like bias "
            "or variance. Raise max_iter, or scale the features. (BV101)"
        )
    if result.loss != asked.options.loss:
        yield "The 0-1 terms do not add up, so the verdict, the floor and the remedies use the Brier score."
    if asked.pool.out_of_time:
        yield "The time budget ran out, so not every remedy was tried."


def _unstable_rows(data: TrainTest, result: Decomposition, columns: Sequence[str]) -> list[UnstableRow]:
    per_case = result.per_case
    rows = np.argsort(-per_case["variance"].to_numpy(), kind="stable")[:UNSTABLE_ROWS]
    table = regions.named_features(take(data.test.X, rows)) if columns else pd.DataFrame(index=rows)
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
