"""A team's own measures, run on stored predictions. scikit-learn is imported only where one is asked for."""

import importlib
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.train_test import Outcomes, TrainTest
from ..errors import BadInput, describe, nearest
from ..models.messages import Served
from ..models.predictions import take
from ..results.record import Score
from ..stats.arrays import Array
from ..stats.uncertain import Blocks, Uncertain, mean_of
from .measures import Measure, constant_of

MOST_LEFT_OUT = 40
"""A scorer is run once for each block that is left out, so the blocks are pooled into this many."""
SCORE_ARGUMENT = re.compile(r"prob|score")
FORMS = "Give a scikit-learn scorer's name, or module:function for a scorer or for a metric(y_true, y_pred)."


@dataclass(frozen=True)
class Scorer:
    name: str
    call: Callable[..., float]
    """With scikit-learn's signature: (estimator, X, y)."""
    takes_weights: bool

    def score(self, served: Served, rows: Outcomes) -> Uncertain | None:
        """None for a model that does not give what the scorer needs."""
        has_weights = self.takes_weights and rows.sample.weights is not None

        def statistic(weights: Array) -> float:
            kept = np.flatnonzero(weights)
            given = {"sample_weight": weights[kept]} if has_weights else {}
            replay = _replay(served.take(kept), rows.classes)
            return float(self.call(replay, take(rows.sample.X, kept), rows.sample.y[kept], **given))

        try:
            with warnings.catch_warnings(action="ignore"):
                return Blocks(rows.blocks.of_row % MOST_LEFT_OUT, rows.blocks.weights).jackknife(statistic)
        except Exception as error:
            if isinstance(error, AttributeError) and rows.classes and not served.has_probabilities:
                return None
            raise BadInput(f"The measure {self.name!r} cannot score this model. {describe(error)}") from error

    def on(self, rows: Outcomes, constant: Served) -> "OwnMeasure":
        """Perfect predictions show which way is better, and what the best score is."""
        labels = rows.observed.argmax(axis=2) if rows.classes else None
        perfect = Served(rows.observed, labels, has_probabilities=bool(rows.classes))
        best, trivial = self.score(perfect, rows), self.score(constant, rows)
        assert best is not None and trivial is not None
        if not np.isfinite(best.value):
            raise BadInput(f"The measure {self.name!r} gives {best.value} for perfect predictions. Choose another.")

        # A constant may be perfect too, as for recall. Then labels that are all wrong tell.
        if trivial.value == best.value and labels is not None:
            wrong = np.roll(rows.observed, 1, axis=2)
            trivial = self.score(Served(wrong, wrong.argmax(axis=2), has_probabilities=True), rows) or trivial
        return OwnMeasure(self, rows, constant, best, greater_is_better=not trivial.value > best.value)


@dataclass(frozen=True)
class OwnMeasure:
    scorer: Scorer
    rows: Outcomes
    constant: Served
    best: Uncertain
    greater_is_better: bool

    @property
    def identity(self) -> tuple[str, float | None]:
        """What it says of a constant prediction tells apart two functions of one name."""
        score = self.scorer.score(self.constant, self.rows)
        return self.scorer.name, score.value if score else None

    def score(self, models: Sequence[Served]) -> Score | None:
        scores = [score for model in models if (score := self.scorer.score(model, self.rows))]
        if not scores or not np.isfinite((mean := mean_of(scores)).value + mean.error):
            return None
        low, high = mean.interval()
        if self.greater_is_better:
            high = min(high, max(self.best.value, mean.value))
        else:
            low = max(low, min(self.best.value, mean.value))
        return Score(value=mean.value, low=low, high=high, greater_is_better=self.greater_is_better)

    def shortfall(self, served: Served) -> Uncertain | None:
        """How far the score is from that of perfect predictions."""
        if (score := self.scorer.score(served, self.rows)) is None:
            return None
        return self.best - score if self.greater_is_better else score - self.best

    def as_measure(self) -> Measure:
        name = self.scorer.name if self.best.value == 0 else f"shortfall in {self.scorer.name}"
        return Measure(name, "own", self.shortfall, self.constant)


def read_scorers(given: Iterable[Any]) -> list[Scorer]:
    names = [name for each in given for name in (each.split(",") if isinstance(each, str) else [each])]
    return list({scorer.name: scorer for scorer in map(_scorer, names)}.values())


def own_measures(scorers: Sequence[Scorer], data: TrainTest) -> list[OwnMeasure]:
    return [scorer.on(data.test_outcomes, constant_of(data, len(data.test))) for scorer in scorers]


def scores_of(measures: Sequence[OwnMeasure], models: Sequence[Served]) -> dict[str, Score]:
    return {measure.scorer.name: score for measure in measures if (score := measure.score(models))}


def _scorer(given: Any) -> Scorer:
    from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

    if isinstance(given, str) and ":" not in given:
        if (name := given.strip()) not in get_scorer_names():
            raise BadInput(f"There is no scorer {name!r}. {nearest(name, get_scorer_names())} {FORMS}")
        return _from_scorer(name, get_scorer(name))
    function = _imported(given.strip()) if isinstance(given, str) else given
    if not callable(function):
        raise BadInput(f"{given!r:.60} is not a measure. {FORMS}")

    metric = getattr(function, "_score_func", function)
    name = given.strip().partition(":")[2] if isinstance(given, str) else getattr(metric, "__name__", "score")
    name = re.sub(r"[^\w.-]", "", name)
    required = [
        p.name
        for p in inspect.signature(function).parameters.values()
        if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
    ]
    if len(required) == 2:
        method = ("predict_proba", "decision_function") if SCORE_ARGUMENT.search(required[1]) else "predict"
        function = make_scorer(function, response_method=method)
    return _from_scorer(name, function)


def _from_scorer(name: str, scorer: Any) -> Scorer:
    return Scorer(name, scorer, "sample_weight" in inspect.signature(getattr(scorer, "_score_func", scorer)).parameters)


def _imported(name: str) -> Any:
    module, _, function = name.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module), function)
    except Exception as error:
        raise BadInput(f"The measure {name!r} cannot be imported. {describe(error)}. {FORMS}") from error
    finally:
        sys.path.remove(str(Path.cwd()))


def _replay(served: Served, classes: Sequence[NDArray[Any]] | None) -> Any:
    """An estimator that gives the stored predictions, whatever it is asked."""
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

    def giving(values: Any, method: str) -> Callable[..., Any]:
        def respond(self: Any, X: Any) -> Any:
            return values

        respond.__name__ = method  # scikit-learn goes by it
        return respond

    outputs: dict[str, Any]
    if classes is None:
        outputs = {"predict": served.values[:, 0, 0] if served.values.shape[1] == 1 else served.values[:, :, 0]}
    else:
        assert served.labels is not None
        labels = [known[served.labels[:, output]] for output, known in enumerate(classes)]
        outputs = {"predict": labels[0] if len(classes) == 1 else np.column_stack(labels)}
        if served.has_probabilities:
            outputs["predict_proba"] = served.values[:, 0] if len(classes) == 1 else list(served.values.swapaxes(0, 1))
        elif served.margins is not None:
            outputs["decision_function"] = served.margins[:, 0, 1] if len(classes[0]) == 2 else served.margins[:, 0]

    attributes: dict[str, Any] = {method: giving(values, method) for method, values in outputs.items()}
    if classes:
        attributes["classes_"] = classes[0] if len(classes) == 1 else list(classes)
    return type("StoredPredictions", (ClassifierMixin if classes else RegressorMixin, BaseEstimator), attributes)()
