"""Comparing the runs of an experiment or of a search."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ..errors import BadInput
from ..gating import ranking
from ..options import Options
from ..report import pages, summaries
from ..results.analysis import Analysis
from ..results.record import Estimate
from ..results.trials import MEASUREMENTS, Trial, TrialComparison, TrialMeasurements
from ..stats.terms import negligible
from ..tracking.runs import FOLDER, Run, logging_run
from ..tracking.trials import Chosen, choose, write_on
from ..tracking.versions import resolve
from ..values import shortened
from .analyse import analyse
from .record import record_if_new
from .session import Session
from .trials import TRIALS_KEY, Measured, Trials

FLATTERS = "so its figures flatter the trials that the search preferred. Give --test-data that it never saw."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunChoice:
    experiment: str | None
    parent: str | None
    filter: str | None
    base: str | None
    ignore_params: Sequence[str]


def compare_trials(session: Session, choice: RunChoice, data: Any, test_data: Any) -> TrialComparison:
    _check(session.options)
    store = session.store
    chosen = choose(store, choice.experiment, choice.parent, choice.filter)
    base = resolve(store, choice.base) if choice.base else None
    trials = Trials(session, chosen.trials, choice.base, choice.ignore_params)
    first = trials.pin((base and base.name) or chosen.pin_name, data, test_data)

    name = f"{shortened(chosen.title, summaries.LONGEST_NAME)} trials compared"
    with logging_run(store, name, beside=chosen.experiment_id) as logged:
        measured = sorted(trials.measure(logged), key=lambda each: each.measurement.validation_loss.value)
        if not measured:
            raise BadInput(
                f"None of these runs can be measured. {trials.skipped[-1].name}: {trials.skipped[-1].reason}"
            )
        winner = trials.prepared(measured[0].model_uri, measured[0].overrides)
        analysis = record_if_new(analyse(session, winner, logged), logged)

        settings = ranking.varying([each.hyperparameters for each in measured])
        comparison = TrialComparison(
            title=chosen.title,
            measure=first.measures[0].as_measure().name if first.measures else analysis.diagnosis.basis.loss_title,
            trials=list(_ranked(measured, settings.columns, analysis, session.options.advice.target_loss)),
            analysis=analysis,
            drivers=list(ranking.drivers(settings, [each.measurement for each in measured])),
            skipped=trials.skipped,
            notes=list(_notes_on_the_pin(measured, analysis)),
            run_id=logged.id,
            url=logged.url,
        )
        _record(comparison, measured, chosen, logged)
        trials.forget_unlogged()
        return comparison


def _check(options: Options) -> None:
    estimate = options.estimate
    if estimate.resampler != "disjoint" or estimate.loss == "zero_one" or estimate.time_budget:
        raise BadInput(
            "Trials are compared on the same disjoint splits, so --resampler, --time-budget and the 0-1 loss cannot be "
            "used. Leave them out: --scoring accuracy ranks by the labels, and --n-resamples limits the time."
        )


def _ranked(
    measured: Sequence[Measured], names: Sequence[str], analysis: Analysis, target_loss: float | None
) -> Iterator[Trial]:
    best = measured[0].measurement
    for each, is_on_frontier in zip(measured, ranking.on_frontier([m.measurement for m in measured]), strict=True):
        own, loss = each.measurement, each.measurement.validation_loss
        verdict, floor = ranking.verdict_and_floor(own, best, analysis.diagnosis, target_loss)
        more = {"noise_floor": floor.value, "bias_above_floor": floor.bias_above.value, "validation_loss": loss.value}
        more |= {f"score/{name}": score.value for name, score in own.scores.items()}
        yield Trial(
            name=each.run.name,
            run_id=each.run.id,
            url=each.run.url,
            hyperparameters={name: each.hyperparameters[name] for name in names if name in each.hyperparameters},
            verdict=verdict,
            metrics=own.decomposition.metrics | {f"bv/{name}": value for name, value in more.items()},
            behind_best=Estimate.of_change(loss.log_ratio(best.validation_loss, negligible(loss.value))),
            is_on_frontier=is_on_frontier,
        )


def _notes_on_the_pin(measured: Sequence[Measured], analysis: Analysis) -> Iterator[str]:
    source = PurePath(analysis.pin.source)
    logged = [each.run.own_metrics for each in measured]
    if metric := ranking.scored_on_the_pin(logged, [each.measurement for each in measured]):
        yield f"The search was scored on this test set, as the runs' metric {metric!r} shows, {FLATTERS}"
    elif analysis.pin.origin == "cut":
        yield f"The test set was cut from --data. A search that was run on all of that was scored on it, {FLATTERS}"
    elif source.suffix and any(source.name in used for each in measured for used in each.run.evaluated_on):
        yield f"The search was scored on this test set, as the runs' datasets show, {FLATTERS}"


def _record(comparison: TrialComparison, measured: Sequence[Measured], chosen: Chosen, run: Run) -> None:
    """The evidence goes first, and then the metrics that cite it."""
    pin = comparison.analysis.pin
    stored = {
        MEASUREMENTS: TrialMeasurements(by_key={each.key: each.measurement for each in measured}).model_dump_json(),
        "trials.json": comparison.model_dump_json(),
    }
    files = {name: text.encode() for name, text in stored.items()} | pages.files(comparison, "comparison.md")
    run.store.upload(run.id, FOLDER, files)
    run.log(tags={"bv.test_set": pin.hash, "bv.best": comparison.best.name, TRIALS_KEY: pin.hash})
    run.describe({"analysis": summaries.of_trials(comparison)})

    shared = {"bv.test_set": pin.hash, "bv.loss": comparison.analysis.diagnosis.basis.loss}
    written = [
        write_on(each.run, run, trial.metrics, shared | {"bv.verdict": str(trial.verdict)})
        for each, trial in zip(measured, comparison.trials, strict=True)
    ]
    if not all(written):
        log.warning("You may not edit the runs of %r, so child runs of the comparison have the metrics.", chosen.title)
