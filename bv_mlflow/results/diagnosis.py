"""The result of a diagnosis."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ..errors import BadInput, nearest
from .decomposition import Decomposition
from .record import Estimate, Printable, Record, Score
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
    loss: Estimate | None = None


class Profile(Record):
    column: str
    regions: list[Region]


class UnstableRow(Record):
    row: str
    bias_squared: float
    variance: float
    features: dict[str, str]


def is_mostly(part: float | None, whole: float) -> bool:
    return part is not None and part > whole / 2


class Diagnosis(Printable):
    """Why a model errs, and what to change.

    Attributes
    ----------
    decomposition : Decomposition
        The loss and its two terms.
    verdict, reason : Verdict, str
        Whether the model underfits or overfits, and why, in a sentence.
    noise_floor, floor_source, bias_above_floor : float, str, float
        The lowest bias² + noise that any learner showed, which learner that was, and the bias² that stands above it.
    references : dict
        The bias² + noise of each reference learner.
    train_loss, test_loss, constant_loss, registered_loss : float
        The loss of one refit on its own rows and on the test rows, of a constant, and of the registered weights.
    checks, findings : list of Check, list of str
        Signs that the numbers do not describe what they should.
    remedies, tried : list of Remedy
        The changes that helped, best first, and all that were tried.
    more_data : Remedy
        The forecast for twice the rows.
    features, slices : list of Profile
        The terms along the main features, and along the columns that were asked for.
    unstable_rows : list of UnstableRow
        The test rows with the most variance.
    n_refits : int
        All the fits that this took.
    miscalibration : float or None
        For a classifier: the part of the removable bias that a recalibration takes away.
    share_of_total : float or None
        For a regressor whose predictions add up to the wrong total: their share of the real one.
    scores : dict
        The measures that `scoring` asked for: of the registered weights, or of the refits where those stand in.
    """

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
    miscalibration: float | None = None
    share_of_total: float | None = None
    scores: dict[str, Score] = Field(default_factory=dict)

    @property
    def basis(self) -> Decomposition:
        return self.disjoint or self.decomposition

    @property
    def metrics(self) -> dict[str, float]:
        """Under their MLflow names."""
        names = (
            "noise_floor",
            "bias_above_floor",
            "miscalibration",
            "train_loss",
            "test_loss",
            "constant_loss",
            "registered_loss",
            "n_refits",
        )
        values = {f"bv/{name}": getattr(self, name) for name in names}
        values |= {f"bv/score/{name}": score.value for name, score in self.scores.items()}
        return self.decomposition.metrics | {name: value for name, value in values.items() if value is not None}

    def rebuild_remedies_with(self, build: Callable[[Remedy], Any]) -> None:
        for remedy in (*self.remedies, *self.tried):
            remedy._build = build

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The terms, with the noise floor."""
        from ..report import charts, plots

        return plots.draw(charts.terms_with_floor(self), ax)

    def plot_learning_curve(self, ax: "Axes | None" = None) -> "Axes":
        return self.basis.plot_learning_curve(ax)

    def plot_regions(self, column: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """The terms along one of `slices` or `features`; by default the first."""
        from ..report import charts, plots

        profiles = {profile.column: profile for profile in (*self.slices, *self.features)}
        if (column := column or next(iter(profiles), None)) not in profiles:
            raise BadInput(f"There are no regions for {column!r}: name it in `slices`. {nearest(column, profiles)}")
        return plots.draw(charts.regions(profiles[column], self.basis), ax)
