"""What a candidate must meet. Increases are relative: 0.02 is 2%."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    WrapValidator,
    model_serializer,
    model_validator,
)

from ..errors import nearest
from .verdict import Verdict

METRICS = (
    "expected_loss", "bias_squared", "variance", "variance_share", "noise", "noise_floor", "bias_above_floor",
    "train_loss", "test_loss", "registered_loss",
)  # fmt: skip
STORED = "stored"
"""The context in which a stored policy is read. It was checked when it was written, by the rules of that day."""
Waivable = Literal["BV001", "BV002", "BV003", "BV004", "earlier champion", "frozen parts"]


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return float(value.removesuffix("%")) / 100 if isinstance(value, str) and value.endswith("%") else value


def _increase(value: Any, parse: Callable[[Any], float], info: ValidationInfo) -> float:
    """Someone who writes 5 may mean 5%, and would open the gate to 500%."""
    share = parse(value)
    if info.context != STORED and abs(share) >= 1 and not str(value).endswith("%"):
        raise ValueError(f"{share:g} could be a percentage or a factor. Write {share:g}% or {share:.0%}")
    return share


Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Increase = Annotated[
    Number, WrapValidator(_increase), PlainSerializer(lambda share: share if abs(share) < 1 else f"{100 * share:g}%")
]


class _Strict(BaseModel):
    """No slip of the pen may switch a check off."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_and_blank(cls, given: Any, info: ValidationInfo) -> Any:
        for key, value in given.items() if isinstance(given, Mapping) and info.context != STORED else ():
            if key not in cls.model_fields:
                raise ValueError(f"there is no key {key!r}. {nearest(key, cls.model_fields)}")
            if value is None:
                raise ValueError(f"{key!r} is blank. Give it a value, or leave it out")
        return given

    @model_serializer(mode="wrap")
    def _without_blanks(self, serialise: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in serialise(self).items() if value is not None}


class Limits(_Strict):
    min: Number | None = None
    max: Number | None = None
    max_increase: Increase | None = None


class SliceLimits(_Strict):
    column: str
    value: Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))] = None
    """Every slice of the column, if omitted."""
    max_loss: Number | None = None
    max_increase: Increase | None = None


def _metric(name: Any) -> Any:
    short = str(name).removeprefix("bv/")
    if short not in METRICS and not short.startswith("score/"):
        raise ValueError(f"there is no metric {name!r}. {nearest(short, METRICS)}")
    return short


class Policy(_Strict):
    """The limits that a candidate must meet at a gate. docs/gates.md explains each, with its default."""

    format_version: Literal[1, 2] = 2
    scoring: Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)] = Field(
        default_factory=list
    )
    max_loss_increase: Increase = 0.02
    max_variance_increase: Increase | None = None
    """As a share of the champion's loss. Waived by a credible gain in loss."""
    large_regression: Increase = 0.25
    """The test set must rule out an increase in loss this large."""
    prove_no_worse: bool = False
    """Limits must hold beyond chance, where by default they must be broken beyond chance."""
    refits_only: bool = False
    beat_constant: bool = True
    forbidden_verdicts: list[Verdict] = Field(default_factory=list)
    trusted_columns: list[str] = Field(default_factory=list)
    """Columns that give the outcome away, and are known when the model serves."""
    waive: list[Waivable] = Field(default_factory=list)
    metrics: dict[Annotated[str, BeforeValidator(_metric)], Limits] = Field(default_factory=dict)
    slices: list[SliceLimits] = Field(default_factory=list)

    @model_validator(mode="after")
    def _refuse_limits_that_limit_nothing(self, info: ValidationInfo) -> Self:
        if info.context == STORED:
            return self
        for name, limits in self.metrics.items():
            if limits == Limits():
                raise ValueError(f"the metric {name!r} has no limit. Give min, max or max_increase")
            if name == "variance_share" and (limit := max(limits.max or 0, limits.min or 0)) >= 1:
                raise ValueError(
                    f"variance_share is a share from 0 to 1, so {limit:g} limits nothing. Write {limit:g}%"
                )
        for sliced in self.slices:
            if sliced.max_loss is None and sliced.max_increase is None:
                raise ValueError(f"the slices of {sliced.column!r} have no limit. Give max_loss or max_increase")
        return self
