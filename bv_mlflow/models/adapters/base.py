"""What an adapter can tell about its library. The defaults suit any estimator with scikit-learn's interface."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import BadInput
from ..knobs import Knob
from ..messages import Column, Logged, Objective
from ..parts import is_a, package_of

ColumnFacts = Iterator[tuple[str, dict[str, Any]]]
"""Column names, each with values for the fields of its `Column`."""


class Adapter:
    package = ""
    """The library's top module, which is also the name of its MLflow flavor."""
    distribution = ""
    version_key = ""
    """Where MLmodel records the library's version."""
    knobs: Sequence[Knob] = ()
    aliases: Mapping[str, str] = {}
    """The library's other names for a hyperparameter, each with that of its scikit-learn interface."""

    def owns(self, part: Any) -> bool:
        return any(package_of(base) == self.package for base in type(part).__mro__)

    def is_a(self, part: Any, *class_names: str) -> bool:
        return is_a(part, *class_names, package=self.package)

    def as_fitted(self, loaded: Any) -> Any:
        """What the flavor loads, with scikit-learn's interface for predicting."""
        return loaded

    def recover(self, fitted: Any, logged: Logged) -> tuple[Any, list[str]]:
        """An estimator with the hyperparameters that the model was trained with, and notes."""
        return fitted, []

    def restated(self, part: Any) -> Any:
        """Where `clone` would not do: an unfitted part whose parameters, each under one name, hold all that it was
        trained with, also what was given to `fit`. Otherwise None."""
        return None

    def fit_arguments(self, part: Any) -> dict[str, Any]:
        """Parameters of a restated part that count in full only when they are given to `fit`."""
        return {}

    def unrecorded(self, fitted: Any, logged: Logged) -> list[str]:
        """What may have gone into training that the flavor does not store, each with its remedy."""
        return []

    def for_resamples(self, part: Any) -> tuple[dict[str, Any], str]:
        """Settings without which a part that was fitted once could not be fitted on a resample, and a note."""
        return {}, ""

    def settled_at(self, part: Any, n_rows: int) -> dict[str, Any]:
        """Settings that go by the number of rows, and would make the halves another kind of model than the whole."""
        return {}

    def seed_names(self, part: Any) -> list[str]:
        return [name for name in part.get_params(deep=False) if f"_{name}".endswith(("random_state", "_seed"))]

    def thread_names(self, part: Any) -> list[str]:
        return ["n_jobs"] if "n_jobs" in part.get_params(deep=False) else []

    def knobs_of(self, part: Any) -> list[Knob]:
        return [knob for knob in self.knobs if self.is_a(part, *knob.owners)]

    def presets(self, part: Any, n_rows: int) -> list[dict[str, Any]]:
        """Settings that work well together. Where there are any, they are tried in place of the knobs."""
        return []

    def rounds_name(self, part: Any) -> str:
        """For a booster, whose presets leave the rounds to `fit_until_no_gain`."""
        return ""

    def fit_until_no_gain(self, booster: Any, X: Any, y: Any, weights: Any, X_left_out: Any, y_left_out: Any) -> int:
        """Leaves the booster predicting with its best number of rounds, and gives that number."""
        raise NotImplementedError

    def finishing(self, part: Any) -> dict[str, Any]:
        """Settings that help any of the presets, and cost too much to be in each."""
        return {}

    def has_class_weights(self, part: Any) -> bool:
        return getattr(part, "class_weight", None) is not None

    def is_constrained(self, part: Any) -> bool:
        return False

    def has_custom_objective(self, part: Any) -> bool:
        return any(callable(getattr(part, name, None)) for name in ("objective", "loss") if name in part.get_params())

    def is_worth_bagging(self, part: Any) -> bool:
        return False

    def objective(self, part: Any) -> Objective | None:
        """None for a part that is trained for no loss of its own, or for one that is not known here."""
        return None

    def recorded_size(self, fitted: Any) -> float | None:
        """Any number in a fitted part that is proportional to the rows that it was fitted on."""
        return None

    def feature_names(self, fitted: Any, signature: Sequence[Column]) -> list[str]:
        return [str(name) for name in getattr(fitted, "feature_names_in_", ())]

    def column_facts(self, fitted: Any, names: list[str]) -> ColumnFacts:
        """What a fitted part has learnt about the columns."""
        return iter(())


def levels(names: Any, categories: Any) -> ColumnFacts:
    for name, known in zip(names, categories):
        yield str(name), {"levels": tuple(map(_plain, np.asarray(known, object)))}


def _plain(level: Any) -> Any:
    """Only data may leave a model's process, and a level can be any object."""
    return level if level is None or isinstance(level, (str, int, float, np.generic)) else str(level)


def categorical(names: Iterable[Any]) -> ColumnFacts:
    return ((str(name), {"categorical": True}) for name in names)


def stopped_early(rounds: int) -> str:
    return f"The model stopped early, so refits use the {rounds} rounds it kept."


def custom_objective(library: str, or_else: str = "") -> BadInput:
    return BadInput(
        f"The model was trained with a custom objective, which {library} does not store, and refits with the stock "
        f"one would be another model. Give --factory, with a function that builds it with that objective.{or_else}"
    )
