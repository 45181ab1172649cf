"""The steps on an estimator that the caller holds. They need no store."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from ..compute.model import CallersModel, Model
from ..compute.resources import Resources
from ..data.arguments import train_test_from
from ..data.train_test import TrainTest
from ..diagnosis.advise import advise, presented, slice_columns
from ..diagnosis.decompose import decompose
from ..diagnosis.job import Job, check
from ..diagnosis.measure import measure
from ..diagnosis.remedies import change_of
from ..diagnosis.scorers import own_measures, read_scorers
from ..diagnosis.simulation import draw_training_sets
from ..models.changes import changed
from ..models.messages import UNCHANGED
from ..options import Options
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis
from ..results.remedy import Remedy


def bias_variance(estimator: Any, arguments: Mapping[str, Any], options: Options) -> Decomposition:
    model = CallersModel(estimator)
    with _job(model, _rows(model, arguments, options), options) as job:
        return decompose(job)


def diagnose(estimator: Any, arguments: Mapping[str, Any], options: Options) -> Diagnosis:
    model = CallersModel(estimator)
    data = _rows(model, arguments, options)
    slices = slice_columns(data.test.X, options.report.slice_names)
    measures = own_measures(read_scorers(options.scoring.scorers), data)
    with _job(model, data, options) as job:
        measurement = measure(job)
        diagnosis = presented(
            advise(job, measurement, options.advice, own=measures[0] if measures else None),
            measurement,
            slices,
            measures,
            data.blocks,
        )
    diagnosis.rebuild_remedies_with(partial(_remedy_estimator, model.ask("build", UNCHANGED)))
    return diagnosis


def simulate(
    estimator: Any, draw: Callable[..., Any], n_train: int, n_test: int, n_sets: int, options: Options
) -> Decomposition:
    model = CallersModel(estimator)
    classify = bool(model.description.schema.classify)
    data, rows = draw_training_sets(draw, n_train, n_test, n_sets, classify, options.estimate.seed)
    with _job(model, data, replace(options, estimate=replace(options.estimate, resampler=rows))) as job:
        return decompose(job).model_copy(update={"resampler": "fresh training sets", "n_train": n_train})


def _rows(model: Model, arguments: Mapping[str, Any], options: Options) -> TrainTest:
    classify = bool(model.description.schema.classify)
    data = train_test_from(arguments["X"], arguments["y"], arguments, classify, options.table)
    data.notes[:0] = model.description.notes
    return data


@contextmanager
def _job(model: Model, data: TrainTest, options: Options) -> Iterator[Job]:
    check(model, data, options.estimate)
    with (
        Resources(options.compute) as resources,
        resources.pool(model, data.for_model, None, options.estimate.time_budget) as pool,
    ):
        yield Job(model, data, options.estimate, pool)


def _remedy_estimator(estimator: Any, remedy: Remedy) -> Any:
    return changed(estimator, change_of(remedy))
