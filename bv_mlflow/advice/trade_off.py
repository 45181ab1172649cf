"""The two terms along one hyperparameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from ..errors import RefitFailed
from ..measure.decompose import decompose
from ..measure.job import Job
from ..measure.result import Decomposition, Printable, Record
from ..measure.validation import folds_needed, validate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1


class Point(Record):
    value: Any
    decomposition: Decomposition
    validation_loss: float
    run_id: str | None = None


class Sweep(Printable):
    format_version: int = FORMAT_VERSION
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


def trace(job: Job, estimator: Any, parameter: str, values: Sequence[Any]) -> list[Point]:
    """Every value gets the same resamples and seeds."""
    variants = {f"{parameter}={value!r}": clone(estimator).set_params(**{parameter: value}) for value in values}
    # Neighbouring values differ little, so they get more folds than remedies do.
    losses = validate(job, variants, folds_needed(len(job.problem.train) // 10))
    points = []
    for value, (name, variant) in zip(values, variants.items(), strict=True):
        if isinstance(loss := losses[name], RefitFailed):
            raise loss
        points.append(Point(value=value, decomposition=decompose(job, variant, name), validation_loss=loss.value))
    return points
