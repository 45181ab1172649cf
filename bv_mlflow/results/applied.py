"""A remedy that has become a version."""

from typing import Any

from .analysis import Analysis
from .record import Printable
from .remedy import Remedy


class Applied(Printable):
    """A new version that was fitted from a remedy.

    Attributes
    ----------
    name, version, model_uri : str
        The new version.
    remedy : Remedy
        What was changed, and what that was measured to do.
    analysis : Analysis
        That of the version which it came from.
    run_id : str
        The run that holds the new version's hyperparameters.
    """

    name: str
    version: str
    remedy: Remedy
    analysis: Analysis
    run_id: str

    @property
    def model_uri(self) -> str:
        return f"models:/{self.name}/{self.version}"

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "version": self.version,
            "model_uri": self.model_uri,
            "run_id": self.run_id,
            "from_version": self.analysis.model.version,
            "analysis_run_id": self.analysis.run_id,
            "remedy": self.remedy.model_dump(mode="json", exclude={"plan"}),
        }
