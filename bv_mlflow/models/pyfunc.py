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

        def probabilities(X: Any) -> Any:
            given = self._answer(X)[fractions].to_numpy(float)
            return np.column_stack([1 - given, given]) if len(fractions) == 1 else given

        def predict(X: Any) -> Any:
            return self._answer(X)[labels[0]].to_numpy() if labels else classes[probabilities(X).argmax(axis=1)]

        wrapped = SimpleNamespace(classes_=classes, predict=predict)
        if len(fractions) == len(classes) or (len(fractions), len(classes)) == (1, 2):
            given = sample[fractions].to_numpy(float)
            if given.min() >= 0 and given.max() <= 1:
                wrapped.predict_proba = probabilities
            elif labels:
                wrapped.decision_function = lambda X: self._answer(X)[fractions].to_numpy(float).squeeze()
        if not labels and not hasattr(wrapped, "predict_proba"):
            raise ValueError("it serves scores that are not probabilities, and no labels")
        return wrapped

    def _answer(self, X: Any) -> pd.DataFrame:
        return pd.DataFrame(self._model.predict(X)).infer_objects()
