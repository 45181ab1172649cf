"""What the driver and a model's process say to each other. It is all plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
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
class Description:
    """All that the driver knows of a model. Secrets are masked."""

    estimator: str
    schema: Schema
    gives_probabilities: bool
    takes_weights: bool
    hyperparameters: dict[str, str]
    parameter_names: Sequence[str]
    notes: Sequence[str]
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
    kind: Literal["hyperparameter", "bagging", "reference"] = "hyperparameter"
    params: dict[str, Any] = field(default_factory=dict)
    plan: dict[str, Any] = field(default_factory=dict)
    """For a reference learner: what `learners.build_learner` takes."""
    cost: int = 1
    """In fits of the model as it is."""


UNCHANGED = Change()


@dataclass(frozen=True)
class FitData:
    X: Any
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    X_test: Any
    classes: Sequence[NDArray[Any]] | None
    """The labels of each output; None for regression."""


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


@dataclass(frozen=True)
class Fit:
    """A refit's predictions, with the shape (rows, outputs, width)."""

    test: NDArray[np.float64]
    train: NDArray[np.float64]
    converged: bool
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Failure:
    """An error inside the model's process."""

    cause: str
    traceback: str = ""
    kind: Literal["raised", "bad input", "exited", "ended"] = "raised"
    """The model raised, cannot be used as given, called sys.exit, or crashed or hung and so ended its process."""


BAGGED_MEMBERS = 5
