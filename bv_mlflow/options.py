"""Every option, declared once. Python's keywords and the command line's flags both come from here."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from .errors import BadInput, nearest

LOSSES = ("squared", "zero_one", "log", "poisson")
RESAMPLERS = ("disjoint", "strat_boot", "bootstrap", "strat_sub", "kfold", "loo")
MAX_RESAMPLES = 100_000

ESTIMATE, ADVICE, COMPUTE, COLUMNS, FILES, MODEL, LOGGING = GROUPS = (
    "estimate", "advice", "compute", "columns", "files", "model", "logging",
)  # fmt: skip
COMPARE = (ESTIMATE, ADVICE, COMPUTE, COLUMNS, FILES, "factory", LOGGING)
SWEEP = (ESTIMATE, COMPUTE, COLUMNS, FILES, MODEL)
PIN = (COLUMNS, FILES, "seed")


KINDS: dict[Any, tuple[Any, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    bool: (bool, "True or False"),
    list: (tuple, "a list of column names"),
    dict: (Mapping, "a dict"),
}


def _option(group: str, kind: Any, default: Any, text: str, **rules: Any) -> Any:
    """`kind` is what the command line takes. The rules are limits, and a type that Python may `also` give."""
    return field(default=default, metadata={"group": group, "kind": kind, "help": text, **rules})


@dataclass(frozen=True, kw_only=True)
class Options:
    loss: str = _option(ESTIMATE, LOSSES, "squared", "The loss to decompose; squared is Brier for classifiers.")
    resampler: Any = _option(ESTIMATE, RESAMPLERS, "disjoint", "How other training sets are imitated.", also=object)
    n_resamples: int | None = _option(
        ESTIMATE,
        int,
        None,
        "Splits for disjoint (default: until precise), else resamples.",
        least=2,
        most=MAX_RESAMPLES,
    )
    precision: float = _option(
        ESTIMATE, float, 0.025, "Stop at this resampling error, as a share of the loss.", least=0.001, most=1
    )
    time_budget: float | None = _option(
        ESTIMATE, float, None, "Seconds after which no new refits are planned.", above=0
    )
    seed: int = _option(ESTIMATE, int, 0, "Seeds the resamples and the refits.", least=0)
    test_size: float = _option(COLUMNS, float, 0.3, "Share of the rows to hold out.", above=0, below=1)

    noise_variance: float | None = _option(ADVICE, float, None, "The noise, if known: replaces the floor.", least=0)
    target_loss: float | None = _option(ADVICE, float, None, "A loss at or under this is good enough.", least=0)
    remedy_fits: int | None = _option(ADVICE, int, None, "Fits to spend on trying remedies; 0 for none.", least=0)
    slices: Sequence[Any] = _option(ADVICE, list, (), "Break the terms down by this column. Repeatable.")

    workers: int | None = _option(
        COMPUTE, int, None, "1 stays in process, more use Ray (default: the faster).", least=1
    )
    ray_address: str | None = _option(COMPUTE, str, None, "Join this Ray cluster (default: RAY_ADDRESS).")
    fit_timeout: float | None = _option(COMPUTE, float, None, "Seconds that one refit may take. Uses Ray.", above=0)
    cpus_per_fit: int = _option(COMPUTE, int, 1, "CPUs for each refit on Ray.", least=1)
    gpus_per_fit: float = _option(COMPUTE, float, 0, "GPUs for each refit. Uses Ray.", least=0)
    progress: bool | None = _option(COMPUTE, None, None, "Show progress (default: on a terminal).")

    target: str | Sequence[str] | None = _option(COLUMNS, str, None, "The outcome column; several as a,b.", also=tuple)
    features: str | Sequence[str] | None = _option(
        COLUMNS, str, None, "Input columns as a,b, if the model names none.", also=tuple
    )
    group_column: str | None = _option(COLUMNS, str, None, "Rows that share a value here stay together.")
    time_column: str | None = _option(COLUMNS, str, None, "Test on the latest rows; resample blocks of time.")
    weight_column: str | None = _option(COLUMNS, str, None, "Sample weights, for fitting and for the loss.")
    true_values_column: str | Sequence[str] | None = _option(
        COLUMNS, str, None, "f(x) or true probabilities; several as a,b.", also=tuple
    )
    id_column: str | None = _option(COLUMNS, str, None, "Recognise pinned rows by this column.")

    decimal: str | None = _option(FILES, (".", ","), None, "The decimal mark, where a file leaves it open.")
    date_format: str | None = _option(FILES, str, None, "How dates are written, such as %d/%m/%Y.")
    encoding: str | None = _option(FILES, str, None, "The text encoding, if not Unicode, such as cp1252.")

    params: Mapping[str, Any] | None = _option(MODEL, dict, None, "What if: NAME=VALUE or JSON. Tags no version.")
    factory: str | Callable[..., Any] | None = _option(
        MODEL, str, None, "module:function, from params to estimator.", also=Callable
    )

    reuse: bool = _option(LOGGING, bool, True, "Reuse a stored analysis of the same inputs.")
    log_to_source_run: bool = _option(LOGGING, bool, False, "Also log the metrics to the model's training run.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value = _listed(option, getattr(self, option.name))
            object.__setattr__(self, option.name, value)
            if value is not None or option.default is not None:
                _validate(option, value)

    @classmethod
    def parse(cls, given: Mapping[str, Any], *names: str) -> "Options":
        known = [option.name for option in declared(*names)]
        for name in given:
            if name not in known:
                raise BadInput(f"There is no option {name!r}. {nearest(name, known)}")
        return cls(**given)

    def of(self, *groups: str) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in declared(*groups)}


def declared(*names: str) -> list[Field[Any]]:
    """The options that are named, or whose group is."""
    return [option for option in fields(Options) if option.metadata["group"] in names or option.name in names]


def _listed(option: Field[Any], value: Any) -> Any:
    """Several values come as an array, an index or a generator, and are read more than once."""
    kind, also = option.metadata["kind"], option.metadata.get("also")
    if kind is list and isinstance(value, str | None):
        return () if value is None else (value,)
    takes_several = kind is list or also in (tuple, object)
    in_order = isinstance(value, Iterable) and not isinstance(value, str | set | frozenset)
    return tuple(value) if takes_several and in_order else value


def _validate(option: Field[Any], value: Any) -> None:
    rules, kind = option.metadata, option.metadata["kind"]
    if kind is None or (not isinstance(value, str | None) and isinstance(value, rules.get("also", ()))):
        return
    if isinstance(kind, tuple):
        if not isinstance(value, str) or value not in kind:
            raise BadInput(f"{option.name} cannot be {value!r:.60}. {nearest(value, kind)}")
        return
    accepted, words = KINDS[kind]
    if not isinstance(value, accepted) or (kind is float and not math.isfinite(value)):
        words += " or a list" * (rules.get("also") is tuple)
        raise BadInput(f"{option.name} must be {words}, not {value!r:.60}.")
    limits = {"least": "at least", "most": "at most", "above": "above", "below": "below"}
    holds = {"least": float.__ge__, "most": float.__le__, "above": float.__gt__, "below": float.__lt__}
    for limit, words in limits.items():
        if limit in rules and not holds[limit](float(value), float(rules[limit])):
            raise BadInput(f"{option.name} must be {words} {rules[limit]:,}, not {value}.")


Function = TypeVar("Function", bound=Callable[..., Any])


def takes(*names: str, rows: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and docstring, for `help()` and editors."""

    def document(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        defaults = dict.fromkeys(rows) | {option.name: option.default for option in declared(*names)}
        added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=d) for name, d in defaults.items()]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        lines = "".join(f"\n    {o.name}: {o.metadata['help']}" for o in declared(*names))
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{lines}"
        return function

    return document
