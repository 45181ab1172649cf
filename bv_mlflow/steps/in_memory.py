"""The steps on an estimator that the caller holds. They need no store."""

from collections.abc import Callable, Mapping
from typing import Any

from ..compute.pool import Pool
from ..data.arguments import train_test_from
from ..diagnosis import simulation
from ..diagnosis.decompose import decompose
from ..diagnosis.examine import examine, slice_columns
from ..diagnosis.job import Job
from ..models.estimators import is_classifier, unfitted
from ..options import Options
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis


def bias_variance(estimator: Any, arguments: Mapping[str, Any], options: Options) -> Decomposition:
    job, estimator = _job(estimator, arguments, options)
    with job.pool:
        return decompose(job, estimator)


def diagnose(estimator: Any, arguments: Mapping[str, Any], options: Options) -> Diagnosis:
    job, estimator = _job(estimator, arguments, options)
    with job.pool:
        return examine(job, estimator, options.advice, slice_columns(job.problem.test.X, options.report.slice_names))


def simulate(
    estimator: Any, draw: Callable[..., Any], n_train: int, n_test: int, n_sets: int, options: Options
) -> Decomposition:
    with Pool(options.compute, None) as pool:
        return simulation.simulate(unfitted(estimator)[0], draw, n_train, n_test, n_sets, options.estimate, pool)


def _job(estimator: Any, arguments: Mapping[str, Any], options: Options) -> tuple[Job, Any]:
    estimator, notes = unfitted(estimator)
    problem = train_test_from(arguments["X"], arguments["y"], arguments, is_classifier(estimator), options.table)
    problem.notes[:0] = notes
    return Job(problem, options.estimate, Pool(options.compute, options.estimate.time_budget)), estimator
