"""A model's measurement and advice: from a stored run, from this machine's cache, or else from refits."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..compute.cache import Cache
from ..diagnosis.advise import advise, presented
from ..diagnosis.job import Job
from ..diagnosis.measure import measure, with_registered_weights, with_two_seeds
from ..gating.contender import Contender
from ..options import AdviceOptions
from ..results.analysis import Analysis
from ..results.diagnosis import Diagnosis
from ..results.exposure import Exposure
from ..results.measurement import Measurement
from ..tracking.runs import Run
from .loading import remedy_estimator
from .prepared import Prepared
from .reuse import EarlierWork
from .session import Session

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysed:
    prepared: Prepared
    measurement: Measurement
    analysis: Analysis

    @property
    def contender(self) -> Contender:
        objective = self.prepared.loaded.model.description.objective
        return Contender.of(self.prepared.label, objective, self.measurement, self.analysis.diagnosis)


def analyse(
    session: Session, prepared: Prepared, near: Run, peer: Analysis | None = None, needs_remedies: bool = True
) -> Analysed:
    """`peer` is another model's analysis, whose noise floor may serve."""
    earlier = EarlierWork(prepared, near)
    advice = prepared.options.advice
    measurement, analysis = earlier.measurement(), earlier.analysis(advice)
    if analysis is None and not needs_remedies:
        advice = replace(advice, remedy_fits=0)
        analysis = earlier.analysis(advice)

    reused = measurement is not None and analysis is not None
    if measurement is None or analysis is None:
        log.info("Analysing %s", prepared.label)
        references = earlier.references(peer)  # now, so that no work is lost if the store goes away
        with open_job(session, prepared, earlier.cache) as job:
            measurement = measurement or _measure(job, prepared)
            diagnosis = advise(
                job, measurement, advice, references, prepared.may_train_on_test, next(iter(prepared.measures), None)
            )
        analysis = _record(prepared, measurement, diagnosis, advice)
        earlier.keep(measurement, analysis)
    prepared.loaded.model.release()

    diagnosis = presented(analysis.diagnosis, measurement, prepared.slices, prepared.measures, prepared.data.blocks)
    uri = None if session.store.is_callers else session.store.uri
    diagnosis.rebuild_remedies_with(partial(remedy_estimator, uri, prepared.loaded.resolved, prepared.options))
    present = {**_provenance(prepared, measurement, advice), "diagnosis": diagnosis, "gate": None, "reused": reused}
    return Analysed(prepared, measurement, analysis.model_copy(update=present))


@contextmanager
def open_job(session: Session, prepared: Prepared, cache: Cache | None) -> Iterator[Job]:
    model, options = prepared.loaded.model, prepared.options.estimate
    with session.resources.pool(model, prepared.data.for_model, cache, options.time_budget) as pool:
        yield Job(model, prepared.data, options, pool)


def _measure(job: Job, prepared: Prepared) -> Measurement:
    measurement = measure(job).model_copy(update={"key": prepared.measurement_key})
    if prepared.loaded.info.what_if:
        why = "With changed hyperparameters, the refits are not of the registered model."
        exposure = Exposure(has_frozen_parts=job.model.description.has_frozen_parts)
        return with_two_seeds(job, measurement).model_copy(update={"why_not_served": why, "exposure": exposure})
    return with_registered_weights(job, measurement)


def _record(prepared: Prepared, measurement: Measurement, diagnosis: Diagnosis, advice: AdviceOptions) -> Analysis:
    table = prepared.table
    per_case = diagnosis.decomposition.per_case.copy()
    for prefix, names in (("target", table.layout.roles.target), ("id", table.layout.roles.id_column)):
        for name in names:
            per_case.insert(0, f"{prefix}:{name}", table.test[name])
    decomposition = diagnosis.decomposition.model_copy(update={"per_case": per_case})
    return Analysis(
        key=prepared.analysis_key(advice),
        measurement_key=prepared.measurement_key,
        floor_key=prepared.floor_key,
        train_hash=table.train_hash,
        versions=prepared.versions,
        diagnosis=diagnosis.model_copy(update={"decomposition": decomposition}),
        **_provenance(prepared, measurement, advice),
    )


def _provenance(prepared: Prepared, measurement: Measurement, advice: AdviceOptions) -> dict[str, Any]:
    """What no key covers, and so may differ from the stored analysis that is reused."""
    notes = [*prepared.loaded.notes, *prepared.table.notes]
    if measurement.predictions.registered is None:
        notes.append(measurement.why_not_served)
    if measurement.exposure.note:
        notes.append(measurement.exposure.note)
    return {
        "model": prepared.loaded.info,
        "pin": prepared.table.pin.info,
        "exposure": measurement.exposure,
        "data": prepared.table.source,
        "target_from": prepared.table.layout.target_from,
        "settings": prepared.settings(advice),
        "notes": notes,
    }
