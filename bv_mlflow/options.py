"""Every option, declared once, in groups: each layer is handed only the group that it needs.

They are plain dataclasses, so that `--help` loads no library. pydantic checks their types and limits.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, get_args

from .errors import BadInput, nearest

LossName = Literal["squared", "absolute", "pinball", "poisson", "gamma", "tweedie", "log", "zero_one"]
ResamplerName = Literal["disjoint", "strat_boot", "bootstrap", "strat_sub", "kfold", "loo"]
ModelEnv = Literal["auto", "logged", "current"]
MAX_RESAMPLES = 100_000


def _option(default: Any, description: str, **limits: Any) -> Any:
    """The limits are those of pydantic's `Field`."""
    return field(default=default, metadata={"description": description, **limits})


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    __pydantic_config__ = {"allow_inf_nan": False}  # noqa: RUF012

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Takes this group's options from `given`, which may hold others."""
        from pydantic import TypeAdapter, ValidationError

        values = {option.name: _reusable(given[option.name]) for option in fields(cls) if option.name in given}
        try:
            return TypeAdapter(cls).validate_python(values)
        except ValidationError as error:
            raise BadInput(_explain(error.errors()[0])) from None


@dataclass(frozen=True, kw_only=True)
class EstimateOptions(OptionGroup):
    loss: str | None = _option(
        None, "The loss to decompose, such as absolute or pinball:0.9 (default: the model's objective, or Brier)."
    )
    resampler: ResamplerName | object = _option("disjoint", "How other training sets are imitated.")
    n_resamples: int | None = _option(
        None, "Splits for disjoint (default: until precise), else resamples.", ge=2, le=MAX_RESAMPLES
    )
    precision: float = _option(0.025, "Stop at this resampling error, as a share of the loss.", ge=0.001, le=1)
    time_budget: float | None = _option(None, "Seconds after which no new refits are planned.", gt=0)
    seed: int = _option(0, "Seeds the hold-out, the resamples and the refits.", ge=0)

    def __post_init__(self) -> None:
        names = get_args(ResamplerName)
        if isinstance(self.resampler, str) and self.resampler not in names:
            raise BadInput(f"There is no resampler {self.resampler!r}. {nearest(self.resampler, names)}")
        if self.loss is not None:
            _check_loss(self.loss)


def _check_loss(loss: str) -> None:
    name, colon, parameter = loss.partition(":")
    if name not in get_args(LossName):
        raise BadInput(f"There is no loss {name!r}. {nearest(name, get_args(LossName))}")
    if colon and not (name in ("pinball", "tweedie") and re.fullmatch(r"\d*\.?\d+(e-\d+)?", parameter)):
        raise BadInput(
            f"The loss {loss!r} cannot be read. Two losses take a number, as in pinball:0.9 and tweedie:1.5."
        )


@dataclass(frozen=True, kw_only=True)
class AdviceOptions(OptionGroup):
    noise_variance: float | None = _option(None, "The noise, if known: replaces the floor.", ge=0)
    target_loss: float | None = _option(None, "A loss at or under this is good enough.", ge=0)
    remedy_fits: int | None = _option(None, "Fits to spend on trying remedies; 0 for none.", ge=0)


@dataclass(frozen=True, kw_only=True)
class ReportOptions(OptionGroup):
    slices: tuple[Any, ...] | str | None = _option((), "Break the terms down by this column. Repeatable.")

    @property
    def slice_names(self) -> tuple[Any, ...]:
        return (self.slices,) if isinstance(self.slices, str) else self.slices or ()


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(OptionGroup):
    scoring: tuple[Any, ...] | str | Callable[..., Any] | None = _option(
        (), "A measure of your own: a scikit-learn scorer's name, or module:function. Repeatable."
    )

    @property
    def scorers(self) -> tuple[Any, ...]:
        if isinstance(self.scoring, str) or callable(self.scoring):
            return (self.scoring,)
        return self.scoring or ()


@dataclass(frozen=True, kw_only=True)
class ComputeOptions(OptionGroup):
    workers: int | None = _option(None, "1 fits one at a time, more use Ray (default: all of this machine).", ge=1)
    ray_address: str | None = _option(None, "Join this Ray cluster (default: RAY_ADDRESS).")
    fit_timeout: float | None = _option(None, "Seconds that one refit may take.", gt=0)
    cpus_per_fit: int = _option(1, "CPUs for each refit on Ray.", ge=1)
    gpus_per_fit: float = _option(0, "GPUs for each refit. Uses Ray.", ge=0)
    progress: bool | None = _option(None, "Show progress (default: on a terminal).")


@dataclass(frozen=True, kw_only=True)
class HoldOutOptions(OptionGroup):
    test_size: float = _option(0.3, "Share of the rows to hold out.", gt=0, lt=1)
    seed: int = _option(0, "Seeds the hold-out, the resamples and the refits.", ge=0)


@dataclass(frozen=True, kw_only=True)
class TableOptions(HoldOutOptions):
    target: str | tuple[Any, ...] | None = _option(None, "The outcome column; several as a,b.")
    features: str | tuple[Any, ...] | None = _option(None, "Input columns as a,b, if the model names none.")
    group_column: str | None = _option(None, "Rows that share a value here stay together; none: they need not.")
    time_column: str | None = _option(None, "Test on the latest rows; resample blocks of time.")
    weight_column: str | None = _option(None, "Sample weights, for fitting and for the loss.")
    true_values_column: str | tuple[Any, ...] | None = _option(None, "f(x) or true probabilities; several as a,b.")
    id_column: str | None = _option(None, "Recognise pinned rows by this column.")
    decimal: Literal[".", ","] | None = _option(None, "The decimal mark, where a file leaves it open.")
    date_format: str | None = _option(None, "How dates are written, such as %d/%m/%Y.")
    encoding: str | None = _option(None, "The text encoding, if not Unicode, such as cp1252.")

    @property
    def repeats_are_meant(self) -> bool:
        """Whether the model will serve the entities that it was trained on."""
        return (self.group_column or "").lower() == "none"


@dataclass(frozen=True, kw_only=True)
class ModelOptions(OptionGroup):
    params: Mapping[str, Any] | None = _option(None, "What if: NAME=VALUE or JSON. Tags no version.")
    factory: str | Callable[..., Any] | None = _option(None, "module:function, from params to estimator.")
    model_env: ModelEnv = _option("auto", "Run a model with its logged libraries or these; auto: these, if the same.")


@dataclass(frozen=True, kw_only=True)
class LoggingOptions(OptionGroup):
    reuse: bool = _option(True, "Reuse a stored analysis of the same inputs.", strict=True)
    log_to_source_run: bool = _option(False, "Also log the metrics to the model's training run.", strict=True)


@dataclass(frozen=True)
class Options:
    """All the groups of one command. Only `steps` sees them together."""

    estimate: EstimateOptions
    advice: AdviceOptions
    report: ReportOptions
    scoring: ScoringOptions
    compute: ComputeOptions
    table: TableOptions
    model: ModelOptions
    logging: LoggingOptions

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        return cls(*(group.parse(given) for group in GROUPS))


GROUPS: list[Any] = [group.type for group in fields(Options)]
DECLARED = {option.name: option for group in GROUPS for option in fields(group)}


def refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            raise BadInput(f"There is no option {name!r}. {nearest(name, known)}")


def _reusable(value: Any) -> Any:
    """Several values may come as an array, an index or a generator, and are read more than once."""
    if isinstance(value, set | frozenset):
        raise BadInput(f"A set has no order: {value!r:.60}. Give text or a list.")
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return tuple(value)
    return value


def _explain(error: Mapping[str, Any]) -> str:
    if isinstance(own := error.get("ctx", {}).get("error"), BadInput):
        return str(own)
    return f"{error['loc'][0]} cannot be {error['input']!r:.60}. {error['msg'].replace('Input', 'It', 1)}."
