"""Understanding what a pyfunc classifier serves: labels, probabilities, or columns of both."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .messages import FitData
from .predictions import take

SAMPLE_ROWS = 1000


class PyfuncClassifier:
    def __init__(self, model: Any) -> None:
        self._model = model

    def for_classes(self, data: FitData) -> Any:
        """With scikit-learn's interface. Its answer for some test rows shows which columns are which."""
        assert data.classes is not None
        classes = data.classes[0]
        sample = self._answer(take(data.X_test, np.arange(min(data.X_test.shape[0], SAMPLE_ROWS))))
        fractions = [name for name, column in sample.items() if column.dtype.kind == "f" and (column % 1 != 0).any()]
        labels = [name for name, column in sample.items() if name not in fractions and column.isin(classes).all()]
        if len(data.classes) > 1 or len(labels) > 1 or not (labels or fractions):
            raise ValueError("it serves neither one column of labels nor probabilities")

        meaning = "of the second class"
        if labels and len(fractions) == 1 and len(classes) == 2:
            meaning = _meaning(sample[fractions[0]].to_numpy(float), (sample[labels[0]] == classes[1]).to_numpy(bool))

        def probabilities(X: Any) -> Any:
            answer = self._answer(X)
            given = answer[fractions].to_numpy(float)
            if len(fractions) > 1:
                return given
            if meaning == "of its label":
                given = np.where(answer[labels].to_numpy() == classes[1], given, 1 - given)
            return np.column_stack([given, 1 - given] if meaning == "of the first class" else [1 - given, given])

        def margins(X: Any) -> Any:
            given = self._answer(X)[fractions].to_numpy(float)
            return given if len(fractions) > 1 else given[:, 0] * (-1 if meaning == "of the first class" else 1)

        def predict(X: Any) -> Any:
            return self._answer(X)[labels[0]].to_numpy() if labels else classes[probabilities(X).argmax(axis=1)]

        wrapped = SimpleNamespace(classes_=classes, predict=predict)
        if len(fractions) == len(classes) or (len(fractions), len(classes)) == (1, 2):
            given = sample[fractions].to_numpy(float)
            if given.min() >= 0 and given.max() <= 1:
                wrapped.predict_proba = probabilities
            elif labels:
                wrapped.decision_function = margins
        if not labels and not hasattr(wrapped, "predict_proba"):
            raise ValueError("it serves scores that are not probabilities, and no labels")
        return wrapped

    def _answer(self, X: Any) -> pd.DataFrame:
        return pd.DataFrame(self._model.predict(X)).infer_objects()


def _meaning(scores: Any, is_second: Any) -> str:
    """Which probability a lone score is, going by the labels that it comes with."""
    first, second = scores[~is_second], scores[is_second]
    if first.size and second.size and first.max() <= second.min():
        return "of the second class"
    if first.size and second.size and second.max() <= first.min():
        return "of the first class"
    # No threshold gives the labels, or all rows have one label. A confidence is never below a half.
    return "of its label" if scores.min() >= 0.5 else "of the second class"
