"""The functions that judge versions against the champion."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Never

from ..options import LossName, ModelEnv, ResamplerName
from ..steps.session import Session
from .arguments import FilePath, Names, Scoring, options_from

if TYPE_CHECKING:
    from ..results.analysis import Analysis
    from ..results.policy import Policy


def gate(
    model_uri: str,
    data: Any = None,
    *,
    test_data: Any = None,
    against: str | int | None = None,
    policy: Policy | Mapping[str, Any] | FilePath | None = None,
    promote: str | None = None,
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
    """Judge a version against the champion, record the decision, and promote the version if it passes.

    Parameters
    ----------
    model_uri : str
        The candidate, written as in `run`.
    data, test_data
        The training rows, and the test rows to pin, as in `run`.
    against : str, optional
        An alias, a version number, a stage or a model URI to beat. The holder of the alias `promote` is always judged
        against. With neither, the rival is the "champion", or else the version in the Production stage.
    policy : Policy, dict or path of a YAML file, optional
        The limits that the candidate must meet.
    promote : str, optional
        The alias to move to the candidate if it passes.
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
    params, factory, model_env, reuse, log_to_source_run
        As in `run`. The params and the factory are the candidate's alone.

    Returns
    -------
    Analysis
        The candidate's analysis. A rejection raises nothing: see `.passed`, `.gate.outcome` and `.gate.checks`.

    Examples
    --------
    >>> gate("models:/churn/4", "train.csv", promote="champion").passed  # doctest: +SKIP
    """
    with Session(options_from(locals())) as session:
        from ..steps.gate import GateRequest, gate

        return gate(session, model_uri, GateRequest.of(data, test_data, against, policy, promote))


def gate_pending(
    model_name: str,
    data: Any = None,
    *,
    test_data: Any = None,
    against: str | int | None = None,
    policy: Policy | Mapping[str, Any] | FilePath | None = None,
    promote: str | None = None,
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
) -> list[Analysis]:
    """Gate, oldest first, every version that is newer than the champion and waits for a decision.

    A version that cannot be gated does not hold up later ones: its error is raised after they are done.

    Parameters
    ----------
    model_name : str
        The registered model.
    data, test_data
        The training rows, and the test rows to pin, as in `run`.
    against, policy, promote
        As in `gate`.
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
    params, factory, model_env, reuse, log_to_source_run
        As in `run`. The params and the factory are the candidate's alone.

    Returns
    -------
    list of Analysis
        One for each version that was gated.

    Examples
    --------
    >>> [analysis.passed for analysis in gate_pending("churn", "train.csv", promote="champion")]  # doctest: +SKIP
    """
    with Session(options_from(locals())) as session:
        from ..steps.gate import GateRequest, gate_pending

        return gate_pending(session, model_name, GateRequest.of(data, test_data, against, policy, promote))
