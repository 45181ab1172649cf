"""What a candidate must meet. Increases are relative: 0.02 is 2%."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from ..errors import nearest
from .verdict import Verdict

METRICS = (
    "expected_loss", "bias_squared", "variance", "variance_share", "noise", "noise_floor", "bias_above_floor",
    "train_loss", "test_loss", "registered_loss",
)  # fmt: skip
AS_TYPED = "as typed"


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return float(value.removesuffix("%")) / 100 if isinstance(value, str) and value.endswith("%") else value


def _increase(value: Any, parse: Callable[[Any], float], info: ValidationInfo) -> float:
    """Someone who writes 5 may mean 5%, and would open the gate to 500%. A stored policy is past that doubt."""
    share = parse(value)
    if info.context == AS_TYPED and abs(share) >= 1 and not str(value).endswith("%"):
        raise ValueError(f"{share:g} could be a percentage or a factor. Write {share:g}% or {share:.0%}")
    return share


Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Increase = Annotated[Number, WrapValidator(_increase)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"there is no key {key!r}. {nearest(key, cls.model_fields)}")
        return given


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
    if (short := str(name).removeprefix("bv/")) not in METRICS:
        raise ValueError(f"there is no metric {name!r}. {nearest(short, METRICS)}")
    return short


class Policy(_Strict):
    """The limits that a candidate must meet at a gate. docs/gates.md explains each, with its default."""

    format_version: Literal[1] = 1
    max_loss_increase: Increase = 0.02
    max_variance_increase: Increase = 0.10
    """As a share of the champion's loss. Waived by a credible gain in loss."""
    large_regression: Increase = 0.25
    """The test set must be able to rule out an increase in loss this large."""
    prove_no_worse: bool = False
    """Limits must hold beyond chance, where by default they must be broken beyond chance."""
    refits_only: bool = False
    beat_constant: bool = True
    forbidden_verdicts: list[Verdict] = Field(default_factory=lambda: [Verdict.MISMATCH])
    metrics: dict[Annotated[str, BeforeValidator(_metric)], Limits] = Field(default_factory=dict)
    slices: list[SliceLimits] = Field(default_factory=list)
