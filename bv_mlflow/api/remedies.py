"""The function that acts on a remedy."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Never

from ..options import LossName, ModelEnv, ResamplerName
from ..steps.session import Session
from .arguments import Names, Scoring, options_from

if TYPE_CHECKING:
    from ..results.applied import Applied


def apply(
    model_uri: str,
    data: Any = None,
    *,
    remedy: int | None = None,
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
) -> Applied:
    """Fit a remedy on the training rows, and register it as a new version. No alias moves.

    With the options that `run` was given, the remedies are those that it showed, and are not looked for again.

    Parameters
    ----------
    model_uri : str
        A registered version, written as in `run`.
    data, test_data
        The training rows, and the test rows to pin, as in `run`. Pinned rows are never fitted on.
    remedy : int, optional
        Its number in the report. By default it is the first that can be fitted.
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
        As in `run`.

    Returns
    -------
    Applied
        The new version, with the remedy and the analysis that it came from.

    Examples
    --------
    >>> new = apply("models:/churn/3", "train.csv")  # doctest: +SKIP
    >>> gate(new.model_uri, "train.csv", promote="champion")  # doctest: +SKIP
    """
    with Session(options_from(locals())) as session:
        from ..steps.apply import apply

        return apply(session, model_uri, data, test_data, remedy)
