"""A registered model's versions over time."""

from typing import Any

from .decision import DecisionEntry
from .formats import RESULT_FORMAT
from .pin import PinInfo
from .record import Printable, Record


class Figures(Record):
    """What one stored analysis found."""

    run_id: str
    url: str
    verdict: str
    loss: str
    loss_title: str
    test_set: str
    expected_loss: float
    bias_squared: float
    variance: float


class Version(Record):
    version: str
    created_ms: int
    aliases: list[str]
    figures: Figures | None
    """None for a version that was never analysed."""
    decisions: list[DecisionEntry]
    """Oldest first."""


class History(Printable):
    """All the versions of one registered model, from stored results alone.

    Attributes
    ----------
    name : str
        The registered model.
    versions : list of Version
        Oldest first, each with its figures and its gate decisions.
    pins : list of PinInfo
        The test sets, in the order in which they were pinned.
    run_id, url : str or None
        The run that holds the page, and the link to it.
    """

    format_version: int = RESULT_FORMAT
    name: str
    versions: list[Version]
    pins: list[PinInfo]
    run_id: str | None = None
    url: str | None = None

    def summary(self) -> dict[str, Any]:
        return {"model": self.name} | self.model_dump(mode="json", exclude={"name", "format_version"})
