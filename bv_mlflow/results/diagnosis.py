"""The result of a diagnosis."""

from typing import TYPE_CHECKING

from .decomposition import Decomposition
from .record import Printable, Record
from .remedy import Remedy
from .verdict import Check, Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Region(Record):
    label: str
    rows: int
    bias_squared: float
    variance: float
    stands_out: list[str]
    """The terms that are higher here than overall, beyond chance."""


class Profile(Record):
    column: str
    regions: list[Region]


class UnstableRow(Record):
    row: str
    bias_squared: float
    variance: float
    features: dict[str, str]


class Diagnosis(Printable):
    decomposition: Decomposition
    disjoint: Decomposition | None
    """Where another estimate was asked for: the one that everything below rests on."""
    verdict: Verdict
    reason: str
    noise_floor: float
    floor_source: str
    bias_above_floor: float
    references: dict[str, float]
    train_loss: float
    test_loss: float
    constant_loss: float
    registered_loss: float | None
    checks: list[Check]
    findings: list[str]
    remedies: list[Remedy]
    tried: list[Remedy]
    more_data: Remedy
    features: list[Profile]
    slices: list[Profile]
    unstable_rows: list[UnstableRow]
    n_refits: int

    @property
    def basis(self) -> Decomposition:
        return self.disjoint or self.decomposition

    @property
    def metrics(self) -> dict[str, float]:
        """Under their MLflow names."""
        names = (
            "noise_floor",
            "bias_above_floor",
            "train_loss",
            "test_loss",
            "constant_loss",
            "registered_loss",
            "n_refits",
        )
        values = {f"bv/{name}": getattr(self, name) for name in names}
        return self.decomposition.metrics | {name: value for name, value in values.items() if value is not None}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The terms, with the noise floor."""
        from ..report import plots

        return plots.diagnosis(self, ax)

    def plot_learning_curve(self, ax: "Axes | None" = None) -> "Axes":
        return self.basis.plot_learning_curve(ax)

    def plot_regions(self, column: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """The terms along one of `slices` or `features`; by default the first."""
        from ..report import plots

        return plots.regions_of(self, column, ax)
