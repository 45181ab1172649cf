"""A change to a model, with what it was measured to do."""

from collections.abc import Callable
from typing import Any

from pydantic import Field, PrivateAttr

from ..values import percent
from .record import Record


class Remedy(Record):
    """Changes are relative: −0.31 is 31% less."""

    kind: str
    """hyperparameter, bagging, calibration, reference, blend or more data."""
    change: str
    params: dict[str, Any] = Field(default_factory=dict)
    plan: dict[str, Any] = Field(default_factory=dict)
    """What a reference learner, a blend or a recalibration is built from."""
    validation_change: float | None = None
    loss_change: float | None = None
    loss_interval: tuple[float, float] | None = None
    variance_change: float | None = None
    bias_change: float | None = None
    variance_part: float | None = None
    bias_part: float | None = None
    """The same two changes as shares of the present loss, so that they add up to its change."""
    correlation: float | None = None
    """For bagging: the ρ between members that the measured variance implies."""
    note: str = ""
    measure: str = ""
    """The team's own measure, where `loss_change` is in that and not in the loss."""
    fit_cost: float | None = None
    serve_cost: float | None = None
    """The time to fit and to predict, each as a multiple of the model's own."""
    code: str = ""
    """Python that makes `remedy` from the estimator `model`."""
    _build: Callable[["Remedy"], Any] | None = PrivateAttr(None)

    @property
    def estimator(self) -> Any:
        """The changed, unfitted model; None for more data. For a logged model, its code is loaded here."""
        return self._build(self) if self._build and self.kind != "more data" else None

    @property
    def effect(self) -> str:
        if self.loss_change is None:
            return "not measured" if self.validation_change is not None else "could not be fitted"
        if self.loss_interval is None:
            return f"loss {percent(self.loss_change)} (forecast)"
        low, high = map(percent, self.loss_interval)
        effect = f"{self.measure or 'loss'} {percent(self.loss_change)} ({low} to {high})"
        if self.bias_part is None or self.variance_part is None:
            return effect
        terms = f"bias {percent(self.bias_part)} and variance {percent(self.variance_part)}"
        return f"{effect}; as shares of the loss, {terms}"

    def __str__(self) -> str:
        return f"{self.change}: {self.effect}"
