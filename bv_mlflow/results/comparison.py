"""Several analyses side by side."""

from typing import Any

from pydantic import Field

from .analysis import Analysis
from .formats import RESULT_FORMAT
from .record import Estimate, Printable, Record

TERMS = ("expected_loss", "bias_squared", "variance")


class Entry(Record):
    label: str
    analysis: Analysis
    behind: dict[str, Estimate]
    """Each term, less that of the best."""
    value: float | None = None
    """What it is ranked by."""
    changes: dict[str, Estimate] = Field(default_factory=dict)
    """The relative change from the baseline, as a gate finds it and under that check's name. The first ranks."""
    term_gaps: dict[str, Estimate] = Field(default_factory=dict)
    """How much higher each term is than the baseline's, as a share of the baseline's loss."""


class Comparison(Printable):
    format_version: int = RESULT_FORMAT
    entries: list[Entry]
    """Best first."""
    why: str
    measure: str = ""
    baseline: str = ""
    """The label of the oldest."""
    differing: dict[str, list[str]]
    run_id: str | None = None
    url: str | None = None

    def summary(self) -> dict[str, Any]:
        models = [
            entry.analysis.summary() | entry.model_dump(mode="json", include={"label", "behind", "changes"})
            for entry in self.entries
        ]
        return {
            "run_id": self.run_id, "test_set": self.entries[0].analysis.pin.hash, "best": self.entries[0].label,
            "baseline": self.baseline, "why": self.why, "models": models, "differing": self.differing, "url": self.url,
        }  # fmt: skip
