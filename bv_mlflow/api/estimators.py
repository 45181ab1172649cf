"""The functions that take an estimator. They need no tracking server, and never import MLflow."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Never

from ..options import LossName, ResamplerName
from .arguments import Scoring, options_from

if TYPE_CHECKING:
    import numpy as np

    from ..results.decomposition import Decomposition
    from ..results.diagnosis import Diagnosis


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    X_test: Any = None,
    y_test: Any = None,
    true_values: Any = None,
    sample_weight: Any = None,
    sample_weight_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    time: Any = None,
    time_test: Any = None,
    test_size: float = 0.3,
    loss: LossName | str | None = None,
    resampler: ResamplerName | object = "disjoint",
    n_resamples: int | None = None,
    precision: float = 0.025,
    time_budget: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray_address: str | None = None,
    fit_timeout: float | None = None,
    cpus_per_fit: int = 1,
    gpus_per_fit: float = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> Decomposition:
    """Split an estimator's expected loss into bias² and variance, by refitting copies of it.

    Parameters
    ----------
    estimator : estimator
        A regressor or a classifier with scikit-learn's interface, fitted or not. It is left unchanged.
    X : DataFrame (pandas or polars), Arrow table, array, sparse matrix or list of documents
        The features.
    y : array-like or column name, optional
        The outcome. By default it is the last column of `X`.
    X_test, y_test : optional
        The test rows. By default `test_size` of the rows are held out.
    true_values : array-like, optional
        f(x), or the true probabilities, at `X_test`. With them, bias² and noise are given apart.
    sample_weight, groups, time : array-like or column name, optional
        A value for each row. Weights count in the fit and in the loss. A group stays whole in every resample. With
        times, the latest rows are held out. A column that is named here is not given to the model.
    sample_weight_test, groups_test, time_test : array-like, optional
        The same for `X_test`.
    test_size : float
        The share of the rows to hold out.
    loss : str, optional
        The loss to decompose: "squared", "absolute", "pinball:0.9", "poisson", "gamma", "tweedie:1.5", "log" or
        "zero_one". By default, the one that a regressor was trained for. For a classifier, "squared" is Brier's
        score, and the default.
    resampler : str, splitter or list of arrays of row positions
        How other training sets are imitated. Disjoint splits are the most accurate.
    n_resamples : int, optional
        The number of disjoint splits, or of other resamples. By default splits are added until `precision` is met.
    precision : float
        The resampling error of the variance at which to stop, as a share of the loss.
    time_budget : float, optional
        Seconds after which no new refits are planned.
    seed : int
        Seeds the hold-out, the resamples and the refits.
    workers : int, optional
        1 fits one at a time, and more fit on Ray. By default Ray starts if the work is seen to be worth it.
    ray_address : str, optional
        A Ray cluster to join. The default is the variable RAY_ADDRESS.
    fit_timeout : float, optional
        Seconds that one refit may take.
    cpus_per_fit, gpus_per_fit : number
        What Ray reserves for each refit.
    progress : bool, optional
        Whether to show progress. By default it shows on a terminal.

    Returns
    -------
    Decomposition
        The expected loss and its two terms, with intervals, in total and for each test row.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> result = bias_variance(DecisionTreeRegressor(), *load_diabetes(return_X_y=True))
    >>> result.variance_share > 0.3
    True
    """
    arguments = dict(locals())
    from ..steps import in_memory

    return in_memory.bias_variance(estimator, arguments, options_from(arguments))


def diagnose(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    X_test: Any = None,
    y_test: Any = None,
    true_values: Any = None,
    sample_weight: Any = None,
    sample_weight_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    time: Any = None,
    time_test: Any = None,
    test_size: float = 0.3,
    loss: LossName | str | None = None,
    resampler: ResamplerName | object = "disjoint",
    n_resamples: int | None = None,
    precision: float = 0.025,
    time_budget: float | None = None,
    seed: int = 0,
    noise_variance: float | None = None,
    target_loss: float | None = None,
    remedy_fits: int | None = None,
    slices: str | Iterable[Any] | None = (),
    scoring: Scoring = (),
    workers: int | None = None,
    ray_address: str | None = None,
    fit_timeout: float | None = None,
    cpus_per_fit: int = 1,
    gpus_per_fit: float = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> Diagnosis:
    """Decompose an estimator's loss, say whether it underfits or overfits, and try remedies.

    Parameters
    ----------
    estimator, X, y, X_test, y_test, true_values, test_size
        The model and its rows, as in `bias_variance`.
    sample_weight, sample_weight_test, groups, groups_test, time, time_test
        A value for each row, as in `bias_variance`.
    loss, resampler, n_resamples, precision, time_budget, seed
        How the terms are estimated, as in `bias_variance`.
    noise_variance : float, optional
        The noise, if it is known. It replaces the noise floor.
    target_loss : float, optional
        A loss at or under this is good enough, and so `balanced`.
    remedy_fits : int, optional
        The number of fits to spend on trying remedies. 0 tries none.
    slices : column name or names
        Columns to break the terms down by.
    scoring : scorer name, "module:function", scorer, or a list of them
        Measures of your own. They are reported beside the terms, and a gate or a comparison goes by them.
    workers, ray_address, fit_timeout, cpus_per_fit, gpus_per_fit, progress
        Where refits run, as in `bias_variance`.

    Returns
    -------
    Diagnosis
        The decomposition, the verdict with its reason, and the remedies that helped, best first.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> diagnosis = diagnose(DecisionTreeRegressor(), *load_diabetes(return_X_y=True))
    >>> print(diagnosis.verdict)
    overfit
    """
    arguments = dict(locals())
    from ..steps import in_memory

    return in_memory.diagnose(estimator, arguments, options_from(arguments))


def simulate(
    estimator: Any,
    draw: Callable[[int, np.random.Generator], tuple[Any, Any, Any]],
    *,
    n_train: int,
    n_test: int = 1000,
    n_training_sets: int = 200,
    loss: LossName | str | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray_address: str | None = None,
    fit_timeout: float | None = None,
    cpus_per_fit: int = 1,
    gpus_per_fit: float = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> Decomposition:
    """Measure bias², variance and noise on fresh training sets, with nothing imitated or extrapolated.

    Parameters
    ----------
    estimator : estimator
        A regressor or a classifier with scikit-learn's interface.
    draw : callable
        `draw(rows, rng)` returns X, y and the true values, which are f(X) or the true probabilities.
    n_train, n_test : int
        The number of rows in each training set, and in the test set.
    n_training_sets : int
        How many training sets to draw.
    loss, seed
        As in `bias_variance`.
    workers, ray_address, fit_timeout, cpus_per_fit, gpus_per_fit, progress
        Where refits run, as in `bias_variance`.

    Returns
    -------
    Decomposition
        The expected loss, split into bias², variance and noise.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> def draw(rows, rng):
    ...     X = rng.normal(size=(rows, 1))
    ...     return X, X[:, 0] + rng.normal(size=rows), X[:, 0]
    >>> simulate(LinearRegression(), draw, n_train=50).bias_squared < 0.01
    True
    """
    options = options_from(locals())
    from ..steps import in_memory

    return in_memory.simulate(estimator, draw, n_train, n_test, n_training_sets, options)
