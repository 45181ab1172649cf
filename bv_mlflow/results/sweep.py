"""The two terms along one hyperparameter."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from .decomposition import Decomposition
from .formats import RESULT_FORMAT
from .record import Printable, Record, Score

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Point(Record):
    value: Any
    decomposition: Decomposition
    validation_loss: float
    scores: dict[str, Score] = Field(default_factory=dict)
    run_id: str | None = None


class Sweep(Printable):
    format_version: int = RESULT_FORMAT
    model: str
    parameter: str
    points: list[Point]
    test_set: str
    run_id: str | None = None
    url: str | None = None

    @property
    def best(self) -> Point:
        """Chosen on the training rows."""
        return min(self.points, key=lambda point: point.validation_loss)

    def summary(self) -> dict[str, Any]:
        points = [
            point.model_dump(mode="json", exclude={"decomposition"}) | {"metrics": point.decomposition.metrics}
            for point in self.points
        ]
        return self.model_dump(mode="json", exclude={"points", "format_version"}) | {
            "best": self.best.model_dump(mode="json", include={"value"})["value"],
            "points": points,
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from ..report import plots

        return plots.trade_off(self, ax)
