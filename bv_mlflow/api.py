"""The Python calls that need no tracking server. They never import MLflow."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .compute.pool import Pool
from .data.arguments import problem_from
from .diagnosis import simulation
from .diagnosis.decompose import decompose
from .diagnosis.job import Job
from .models.estimators import is_classifier, unfitted
from .options import ADVICE, COMPUTE, ESTIMATE, Options, takes
from .results.decomposition import Decomposition

if TYPE_CHECKING:
    from .results.diagnosis import Diagnosis

ROWS = (
    "X_test", "y_test", "true_values", "sample_weight", "sample_weight_test",
    "groups", "groups_test", "time", "time_test",
)  # fmt: skip


@takes(ESTIMATE, "test_size", COMPUTE, rows=ROWS)
def bias_variance(estimator: Any, X: Any, y: Any = None, **options: Any) -> Decomposition:
    """Split an estimator's expected loss into bias² and variance, by refitting copies of it.

    y is the outcome or the name of a column of X; if omitted, X's last column. Without X_test, test_size of the rows
    are held out. true_values are f(x), or the true probabilities, at X_test. sample_weight, groups and time are
    arrays, with their *_test twins for X_test, or names of columns, which the model is then not given.
    """
    job, estimator = _job(estimator, X, y, options, ESTIMATE, "test_size", COMPUTE)
    with job.pool:
        return decompose(job, estimator)


@takes(ESTIMATE, "test_size", ADVICE, COMPUTE, rows=ROWS)
def diagnose(estimator: Any, X: Any, y: Any = None, **options: Any) -> "Diagnosis":
    """Decompose as `bias_variance` does, give a verdict, and try remedies."""
    from .diagnosis.examine import examine, slice_columns

    job, estimator = _job(estimator, X, y, options, ESTIMATE, "test_size", ADVICE, COMPUTE)
    with job.pool:
        return examine(job, estimator, slice_columns(job.problem.test.X, job.options.slices))


@takes("loss", "seed", COMPUTE)
def simulate(
    estimator: Any,
    draw: Callable[[int, np.random.Generator], tuple[Any, Any, Any]],
    *,
    n_train: int,
    n_test: int = 1000,
    n_training_sets: int = 200,
    **options: Any,
) -> Decomposition:
    """Bias², variance and noise from fresh training sets, with nothing imitated or extrapolated.

    `draw(rows, rng)` returns X, y and the true values: f(X), or the true probabilities.
    """
    settings = Options.parse(options, "loss", "seed", COMPUTE)
    with Pool(settings) as pool:
        return simulation.simulate(unfitted(estimator)[0], draw, n_train, n_test, n_training_sets, settings, pool)


def _job(estimator: Any, X: Any, y: Any, options: dict[str, Any], *accepted: str) -> tuple[Job, Any]:
    rows = {name: options.pop(name, None) for name in ROWS}
    settings = Options.parse(options, *accepted)
    estimator, notes = unfitted(estimator)
    problem = problem_from(X, y, rows, is_classifier(estimator), settings)
    problem.notes[:0] = notes
    return Job(problem, settings, Pool(settings)), estimator
