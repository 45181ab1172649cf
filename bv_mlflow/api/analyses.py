"""The functions that analyse registered models."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Never

from ..errors import BadInput
from ..options import LossName, ModelEnv, ResamplerName
from ..steps.session import Session
from .arguments import FilePath, Names, Scoring, options_from

if TYPE_CHECKING:
    from ..results.analysis import Analysis
    from ..results.comparison import Comparison
    from ..results.sweep import Sweep
    from ..results.trials import TrialComparison
    from ..steps.demo import Demo


def run(
    model_uri: str,
    data: Any = None,
    *,
    test_data: Any = None,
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
    target: Names | None = None,
    features: Names | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    true_values_column: Names | None = None,
    id_column: str | None = None,
    test_size: float = 0.3,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    params: Mapping[str, Any] | None = None,
    factory: str | Callable[..., Any] | None = None,
    model_env: ModelEnv = "auto",
    reuse: bool = True,
    log_to_source_run: bool = False,
    **unknown: Never,
) -> Analysis:
    """Analyse a model on its pinned test set, and log the result to MLflow.

    Parameters
    ----------
    model_uri : str
        models:/NAME/VERSION, models:/NAME@ALIAS, models:/NAME/latest, a model id or runs:/RUN_ID/PATH.
    data : path, artifact URI, DataFrame or MLflow dataset, optional
        The training rows. By default they are the dataset that the model's run logged.
    test_data : path, artifact URI, DataFrame or MLflow dataset, optional
        The test rows, which the first run on a model pins. Without them, that run cuts the test set from `data`.
    loss, resampler, n_resamples, precision, time_budget, seed
        How the terms are estimated, as in `bias_variance`.
    noise_variance, target_loss, remedy_fits, slices, scoring
        What the verdict and the remedies rest on, as in `diagnose`.
    workers, ray_address, fit_timeout, cpus_per_fit, gpus_per_fit, progress
        Where refits run, as in `bias_variance`.
    target : column name or names, optional
        The outcome. By default it is the pinned one, or the one column that the model does not take.
    features : column names, optional
        The inputs, in order, for a model that names none.
    group_column, time_column, weight_column, true_values_column : column name, optional
        What `bias_variance` takes as `groups`, `time`, `sample_weight` and `true_values`. The pin remembers them.
    id_column : column name, optional
        Recognises pinned rows whose values have changed.
    test_size : float
        The share of the rows to pin, where the test set is cut from `data`.
    decimal, date_format, encoding : str, optional
        The decimal mark, the spelling of dates and the text encoding, for a file that can be read in two ways.
    params : dict, optional
        Hyperparameters to override, for a what-if. Such a run tags no version.
    factory : "module:function" or callable, optional
        Builds an estimator from the logged params, for a model that cannot be refitted by itself. It is remembered
        with the version.
    model_env : str
        "auto" runs the model with the present libraries if they are those that it logged, and otherwise in an
        environment built from its requirements. "logged" always builds one, and "current" never does.
    reuse : bool
        Whether a stored analysis of the same inputs may be reused.
    log_to_source_run : bool
        Whether to log the metrics to the model's training run as well.

    Returns
    -------
    Analysis
        The diagnosis, with the model, the pin and the run that it belongs to.

    Examples
    --------
    >>> analysis = run("models:/churn/3", "train.csv")  # doctest: +SKIP
    >>> analysis.verdict, analysis.metrics["bv/variance"]  # doctest: +SKIP
    """
    with Session(options_from(locals())) as session:
        from ..steps.run import run

        return run(session, model_uri, data, test_data)


def compare(
    model_uris: Sequence[str] = (),
    data: Any = None,
    *,
    experiment: str | None = None,
    filter: str | None = None,
    parent: str | None = None,
    base: str | None = None,
    ignore_params: Names = (),
    test_data: Any = None,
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
    target: Names | None = None,
    features: Names | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    true_values_column: Names | None = None,
    id_column: str | None = None,
    test_size: float = 0.3,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    factory: str | Callable[..., Any] | None = None,
    model_env: ModelEnv = "auto",
    reuse: bool = True,
    log_to_source_run: bool = False,
    **unknown: Never,
) -> Comparison | TrialComparison:
    """Analyse two or more models, or the runs of a search, on the same rows, and log one report that ranks them.

    Parameters
    ----------
    model_uris : list of str
        The models, each written as in `run`.
    data, test_data
        The training rows, and the test rows to pin, as in `run`.
    experiment, parent : str, optional
        In place of `model_uris`: the name of an experiment, or the id of a run with nested runs.
    filter : str, optional
        Chooses among those runs, as in MLflow's search box.
    base : str, optional
        The model on which a run's params are set, if the run logged none. By default it is that of the run's parent.
    ignore_params : names, optional
        Params in which the runs differ, and which have no effect on the model.
    loss, resampler, n_resamples, precision, time_budget, seed
        How the terms are estimated, as in `bias_variance`.
    noise_variance, target_loss, remedy_fits, slices, scoring
        What the verdict and the remedies rest on, as in `diagnose`.
    workers, ray_address, fit_timeout, cpus_per_fit, gpus_per_fit, progress
        Where refits run, as in `bias_variance`.
    target, features, group_column, time_column, weight_column, true_values_column, id_column, test_size
        The parts that columns play, as in `run`.
    decimal, date_format, encoding
        How to read a file that can be read in two ways, as in `run`.
    factory, model_env, reuse, log_to_source_run
        As in `run`. The factory serves only the models that need one and remember none.

    Returns
    -------
    Comparison or TrialComparison
        The models' analyses, best first, with their paired differences. For runs, the trials, best first.

    Examples
    --------
    >>> compare(["models:/churn/2", "models:/churn/3"], "train.csv").why  # doctest: +SKIP
    >>> compare(data="train.csv", experiment="churn search").best.hyperparameters  # doctest: +SKIP
    """
    if sum(map(bool, (model_uris, experiment, parent))) != 1:
        raise BadInput("Say what to compare in one way: by model URIs, by --experiment NAME, or by --parent RUN_ID.")
    if not (experiment or parent) and (filter or base or ignore_params):
        raise BadInput("--filter, --base and --ignore-param are for runs. Give --experiment or --parent with them.")
    with Session(options_from(locals())) as session:
        from ..steps.compare import compare
        from ..steps.compare_trials import RunChoice, compare_trials

        if not (experiment or parent):
            return compare(session, model_uris, data, test_data)
        ignored = [ignore_params] if isinstance(ignore_params, str) else list(ignore_params)
        return compare_trials(session, RunChoice(experiment, parent, filter, base, ignored), data, test_data)


def sweep(
    model_uri: str,
    data: Any = None,
    *,
    param: str | Mapping[str, Iterable[Any]],
    test_data: Any = None,
    loss: LossName | str | None = None,
    resampler: ResamplerName | object = "disjoint",
    n_resamples: int | None = None,
    precision: float = 0.025,
    time_budget: float | None = None,
    seed: int = 0,
    scoring: Scoring = (),
    workers: int | None = None,
    ray_address: str | None = None,
    fit_timeout: float | None = None,
    cpus_per_fit: int = 1,
    gpus_per_fit: float = 0,
    progress: bool | None = None,
    target: Names | None = None,
    features: Names | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    true_values_column: Names | None = None,
    id_column: str | None = None,
    test_size: float = 0.3,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    params: Mapping[str, Any] | None = None,
    factory: str | Callable[..., Any] | None = None,
    model_env: ModelEnv = "auto",
    **unknown: Never,
) -> Sweep:
    """Trace bias² and variance along one hyperparameter.

    Parameters
    ----------
    model_uri : str
        The model, written as in `run`.
    param : "NAME=V1,V2" or {NAME: values}
        The hyperparameter, with at least two values.
    data, test_data
        The training rows, and the test rows to pin, as in `run`.
    loss, resampler, n_resamples, precision, time_budget, seed
        How the terms are estimated, as in `bias_variance`.
    scoring
        Measures of your own, as in `diagnose`. The best value is chosen by the first.
    workers, ray_address, fit_timeout, cpus_per_fit, gpus_per_fit, progress
        Where refits run, as in `bias_variance`.
    target, features, group_column, time_column, weight_column, true_values_column, id_column, test_size
        The parts that columns play, as in `run`.
    decimal, date_format, encoding
        How to read a file that can be read in two ways, as in `run`.
    params, factory, model_env
        As in `run`.

    Returns
    -------
    Sweep
        A decomposition for each value. The best value is chosen on left-out training rows.

    Examples
    --------
    >>> sweep("models:/churn/3", "train.csv", param="max_depth=2,4,8").best.value  # doctest: +SKIP
    """
    with Session(options_from(locals())) as session:
        from ..steps.sweep import sweep

        return sweep(session, model_uri, data, test_data, param)


def demo(
    folder: FilePath = "bv-demo",
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    fit_timeout: float | None = None,
    cpus_per_fit: int = 1,
    gpus_per_fit: float = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> Demo:
    """Analyse a model on real data, apply its remedy and gate the result, in a store of the demo's own.

    Parameters
    ----------
    folder : path
        Where to keep the store.
    workers, ray_address, fit_timeout, cpus_per_fit, gpus_per_fit, progress
        Where refits run, as in `bias_variance`.

    Returns
    -------
    Demo
        The store's URI, the remedy that was applied, and the analyses of an underfit champion, a rejected version and
        the remedy, which is promoted.

    Examples
    --------
    >>> demo("bv-demo").tracking_uri  # doctest: +SKIP
    """
    options = options_from(locals() | {"workers": workers or 2})
    from ..steps.demo import demo

    return demo(folder, options)
