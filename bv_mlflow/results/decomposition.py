"""The result of a decomposition."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator

from ..errors import BadInput, nearest
from ..stats.disjoint import Evidence
from ..stats.losses import name_and_parameter, title_of
from .record import Interval, Printable, Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _read_evidence(stored: Any) -> Evidence:
    if isinstance(stored, Evidence):
        return stored
    return Evidence(**stored | {name: np.array(stored[name]) for name in ("parts", "shares")})


def _write_evidence(evidence: Evidence) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in vars(evidence).items()}


class CurvePoint(Record):
    rows: int
    expected_loss: float
    bias_squared: float
    variance: float


class Decomposition(Printable):
    """A model's expected loss, split into bias² and variance.

    Attributes
    ----------
    expected_loss, bias_squared, variance : float
        The terms, as means over the test rows. `bias_squared` includes the noise, unless true values were given.
    variance_share : float
        The variance, as a share of the expected loss.
    intervals : dict
        The 95% interval of each of those four.
    noise : float or None
        The third term, where true values were given.
    per_case : DataFrame
        The terms at each test row.
    learning_curve : list of CurvePoint
        The terms at a third of the training rows, at half, and at all of them.
    loss, resampler : str
        What was decomposed, as in "squared" or "pinball:0.9", and how other training sets were imitated.
    loss_parameter : float or None
        The quantile of the pinball loss, or Tweedie's power.
    n_refits, n_unconverged, n_train, n_test : int
        The numbers of refits, of those that did not converge, and of rows.
    cut_short : bool
        Whether the time budget ended the refits early.
    notes : list of str
        What a reader should know about these numbers.
    """

    loss: str
    resampler: str
    expected_loss: float
    bias_squared: float
    variance: float
    variance_share: float
    noise: float | None = None
    net_variance: float | None = None
    """For the 0-1 loss: the term with which bias adds up to the loss."""
    bias_inflation: float | None = None
    """For the classic estimate: variance / B, by which its bias² is too high."""
    intervals: dict[str, Interval]
    learning_curve: list[CurvePoint] = Field(default_factory=list)
    n_refits: int
    n_unconverged: int
    n_train: int
    n_test: int
    classify: bool = False
    positive_class: str | None = None
    cut_short: bool = False
    notes: list[str]
    evidence: Annotated[Evidence, PlainValidator(_read_evidence), PlainSerializer(_write_evidence)] | None = None
    per_case: pd.DataFrame = Field(default_factory=pd.DataFrame, exclude=True)

    def interval(self, term: str) -> Interval:
        """The 95% interval of expected_loss, bias_squared, variance or variance_share."""
        if term not in self.intervals:
            raise BadInput(f"There is no interval for {term!r}. {nearest(term, self.intervals)}")
        return self.intervals[term]

    @property
    def metrics(self) -> dict[str, float]:
        """Under their MLflow names."""
        values = {name: getattr(self, name) for name in (*self.intervals, "noise", "net_variance", "n_refits")}
        for name, (low, high) in self.intervals.items():
            values |= {f"{name}_low": low, f"{name}_high": high}
        return {f"bv/{name}": value for name, value in values.items() if value is not None}

    @property
    def loss_name(self) -> str:
        return name_and_parameter(self.loss)[0]

    @property
    def loss_parameter(self) -> float | None:
        return name_and_parameter(self.loss)[1]

    @property
    def loss_title(self) -> str:
        return title_of(self.loss_name, self.loss_parameter, self.classify or self.positive_class is not None)

    @property
    def bias_name(self) -> str:
        return "bias" if self.loss_name in ("zero_one", "absolute", "pinball") else "bias²"

    @property
    def bias_label(self) -> str:
        return self.bias_name + (" + noise" if self.noise is None else "")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The terms, with their intervals."""
        from ..report import charts, plots

        return plots.draw(charts.terms(self), ax)

    def plot_learning_curve(self, ax: "Axes | None" = None) -> "Axes":
        from ..report import charts, plots

        return plots.draw(charts.learning_curve(self), ax)
