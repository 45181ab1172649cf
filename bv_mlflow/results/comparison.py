"""Several analyses side by side."""

from typing import Any

from .analysis import Analysis
from .formats import RESULT_FORMAT
from .record import Estimate, Printable, Record

TERMS = ("expected_loss", "bias_squared", "variance")


class Entry(Record):
    label: str
    analysis: Analysis
    behind: dict[str, Estimate]
    """Each term, less that of the best."""


class Comparison(Printable):
    format_version: int = RESULT_FORMAT
    entries: list[Entry]
    """Best first."""
    why: str
    differing: dict[str, list[str]]
    run_id: str | None = None
    url: str | None = None

    def summary(self) -> dict[str, Any]:
        models = [
            entry.analysis.summary() | entry.model_dump(mode="json", include={"behind"}) for entry in self.entries
        ]
        return {
            "run_id": self.run_id, "test_set": self.entries[0].analysis.pin.hash, "best": self.entries[0].label,
            "why": self.why, "models": models, "differing": self.differing, "url": self.url,
        }  # fmt: skip
