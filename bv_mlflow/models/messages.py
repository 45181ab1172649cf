"""What the driver and a model's process say to each other. It is all plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "boolean", "text", "date"]
NO_ROWS = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind | None = None
    dtype: str | None = None
    levels: tuple[Any, ...] = ()
    """The categories that the model was trained on."""
    has_gaps: bool | None = None
    categorical: bool = False
    """Whether the model tells categories by pandas' dtype."""


@dataclass(frozen=True)
class Schema:
    """What a model expects of a table."""

    columns: Sequence[Column] = ()
    """Empty where the model knows no names."""
    n_columns: int | None = None
    form: Literal["frame", "array", "column"] = "frame"
    classify: bool | None = None
    classes: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Factory:
    """A user's function from logged params to an estimator."""

    name: str
    sources: dict[str, str] = field(default_factory=dict)
    """Its modules by their relative paths, where they are remembered. Otherwise it is looked up by its name."""
    pickled: bytes | None = None
    """Where the function itself was given."""


@dataclass(frozen=True)
class Logged:
    """A model's files on this machine, and what the registry and the user say about it."""

    folder: str
    flavor: str
    signature: Sequence[Column] = ()
    params: dict[str, Any] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    factory: Factory | None = None
    sklearn_config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Objective:
    """The loss that a regressor was trained for."""

    loss: Literal["squared", "absolute", "pinball", "poisson", "gamma", "tweedie"] = "squared"
    parameter: float | None = None
    """The quantile of the pinball loss, or Tweedie's power."""

    @classmethod
    def quantile(cls, level: Any) -> Objective:
        if np.ndim(level) > 0 and len(level) > 1:
            return cls()  # several quantiles at once have no single loss
        level = float(np.ravel(level)[0])
        return cls("absolute") if level == 0.5 else cls("pinball", level)

    @classmethod
    def tweedie(cls, power: float) -> Objective:
        named = {0.0: cls(), 1.0: cls("poisson"), 2.0: cls("gamma")}
        return named.get(float(power), cls("tweedie", float(power)))

    @property
    def estimates(self) -> str:
        if self.loss == "pinball":
            return f"the {self.parameter:g} quantile"
        return "the median" if self.loss == "absolute" else "the mean"


@dataclass(frozen=True)
class Description:
    """All that the driver knows of a model. Secrets are masked."""

    estimator: str
    schema: Schema
    gives_probabilities: bool
    takes_weights: bool
    hyperparameters: dict[str, str]
    parameter_names: Sequence[str]
    notes: Sequence[str]
    aliases: dict[str, str] = field(default_factory=dict)
    objective: Objective = Objective()
    has_frozen_parts: bool = False
    has_class_weights: bool = False
    is_worth_bagging: bool = False
    is_constrained: bool = False
    """Whether it is monotone, positive or trained for a custom objective, as another learner would not be."""
    needs_groups: bool = False
    """Whether a cross-validation inside it splits by group."""
    unrecorded: Sequence[str] = ()
    """What may have gone into its training without reaching the refits, each with its remedy."""
    libraries: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)
    """The hash of each module that it runs, other than its own artifacts and the libraries."""
    code_files: dict[str, str] = field(default_factory=dict)
    factory: Factory | None = None
    """In the form in which it can be remembered."""


@dataclass(frozen=True)
class Change:
    """What to fit in place of the model as it is."""

    name: str = ""
    kind: Literal["hyperparameter", "trial", "bagging", "calibration", "reference", "blend", "thawed"] = (
        "hyperparameter"
    )
    params: dict[str, Any] = field(default_factory=dict)
    plan: dict[str, Any] = field(default_factory=dict)
    """A reference learner's plan, a blend's members and weights, or a recalibration's threshold."""
    cost: int = 1
    """In fits of the model as it is."""
    stops_early: str = ""
    """The name of a booster's rounds, if a refit is to end them once its left-out rows show no more gain."""


UNCHANGED = Change()


@dataclass(frozen=True)
class FitData:
    X: Any
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    X_test: Any
    classes: Sequence[NDArray[Any]] | None
    """The labels of each output; None for regression."""
    y_test: NDArray[Any] | None = None
    weights_test: NDArray[np.float64] | None = None
    groups: NDArray[np.intp] | None = None
    groups_test: NDArray[np.intp] | None = None
    """Each as codes from 0."""
    target_names: Sequence[str] = ()


@dataclass(frozen=True)
class Threads:
    """Limits on a fit's threads. None leaves them as the model has them."""

    every_pool: int | None = None
    blas: int | None = None
    forests: int | None = None


@dataclass(frozen=True)
class Refit:
    change: Change
    rows: NDArray[np.intp]
    seed: int
    test_rows: NDArray[np.intp] | None = None
    """The test rows to predict; None for all."""
    train_rows: NDArray[np.intp] = field(default_factory=NO_ROWS.copy)
    """Training rows to predict as well."""
    hard_labels: bool = False
    with_test_rows: bool = False
    """Whether to fit on the test rows too, which shows what a model looks like that has seen them."""
    serve: Literal["test", "train"] | None = None
    """The rows for which to give all that the refit would serve."""


@dataclass(frozen=True)
class Served:
    """All that a fitted model says about some rows."""

    values: NDArray[np.float64]
    """Shape (rows, outputs, width): predictions, probabilities, or else a classifier's labels as 0 and 1."""
    labels: NDArray[np.intp] | None = None
    """Shape (rows, outputs): the position of each served label among the classes."""
    margins: NDArray[np.float64] | None = None
    """The decision function of a classifier without probabilities, in the shape of `values`."""
    has_probabilities: bool = False
    size: float | None = None
    """What the model records of how many rows it was fitted on, in units of its own."""

    @property
    def scores(self) -> NDArray[np.float64] | None:
        """What ranks the rows."""
        return self.values if self.has_probabilities else self.margins

    @classmethod
    def joined(cls, parts: Sequence[Served]) -> Served:
        names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
        arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **arrays)

    def take(self, rows: NDArray[np.intp]) -> Served:
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)


@dataclass(frozen=True)
class Fit:
    """A refit's predictions, with the shape (rows, outputs, width)."""

    test: NDArray[np.float64]
    train: NDArray[np.float64]
    converged: bool
    seconds: float
    cpu_seconds: float
    served: Served | None = None
    fit_seconds: float = 0
    """The part of `seconds` that was not spent on predicting."""
    rounds: int | None = None


@dataclass(frozen=True)
class Saving:
    """Where to save a changed model, and what it takes over from the registered one."""

    folder: str
    signature: dict[str, Any] | None
    requirements: Sequence[str]
    code_paths: Sequence[str]
    predict_method: str
    seed: int


@dataclass(frozen=True)
class Failure:
    """An error inside the model's process."""

    cause: str
    traceback: str = ""
    kind: Literal["raised", "bad input", "exited", "ended"] = "raised"
    """The model raised, cannot be used as given, called sys.exit, or crashed or hung and so ended its process."""


BAGGED_MEMBERS = 5
