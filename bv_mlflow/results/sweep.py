"""The two terms along one hyperparameter."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from .decomposition import Decomposition
from .formats import RESULT_FORMAT
from .record import Estimate, Printable, Record, Score

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Point(Record):
    value: Any
    decomposition: Decomposition
    validation_loss: float
    scores: dict[str, Score] = Field(default_factory=dict)
    change: Estimate | None = None
    """On the test rows, relative to the present value."""
    behind_best: Estimate | None = None
    """The same, relative to the value that was chosen."""
    run_id: str | None = None

    @property
    def metrics(self) -> dict[str, float]:
        scores = {f"bv/score/{name}": score.value for name, score in self.scores.items()}
        return self.decomposition.metrics | {"bv/validation_loss": self.validation_loss} | scores


class Sweep(Printable):
    format_version: int = RESULT_FORMAT
    model: str
    parameter: str
    points: list[Point]
    present: Point | None = None
    """The model as it is, whether or not its value is among the points."""
    measure: str = ""
    test_set: str
    run_id: str | None = None
    url: str | None = None

    @property
    def best(self) -> Point:
        """Chosen on the training rows."""
        return min(self.points, key=lambda point: point.validation_loss)

    @property
    def with_present(self) -> list[Point]:
        """In the order of their values, where those are numbers."""
        is_apart = self.present and all(point.value != self.present.value for point in self.points)
        points = [*self.points, self.present] if is_apart and self.present else self.points
        return sorted(points, key=lambda p: p.value) if all(type(p.value) in (int, float) for p in points) else points

    def summary(self) -> dict[str, Any]:
        points = [
            point.model_dump(mode="json", exclude={"decomposition"}) | {"metrics": point.metrics}
            for point in self.points
        ]
        return self.model_dump(mode="json", exclude={"points", "present", "format_version"}) | {
            "present": self.present and self.present.model_dump(mode="json", include={"value"})["value"],
            "best": self.best.model_dump(mode="json", include={"value"})["value"],
            "points": points,
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from ..report import charts, plots

        return plots.draw(charts.trade_off(self), ax)
