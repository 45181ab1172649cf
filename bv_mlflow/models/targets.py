"""The form in which `fit` is given the target."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from .adapters import is_foreign
from .parts import parts

TargetForm = Callable[[Any, Any, Sequence[str]], Any]
"""From the target as an array, the features and the target's names."""


def target_forms(estimator: Any, X: Any) -> list[TargetForm]:
    """The likeliest first. The known libraries treat both alike."""
    if not any(is_foreign(part) for _, part in parts(estimator)):
        return [_as_array]
    return [_as_pandas, _as_array] if isinstance(X, (pd.DataFrame, pd.Series)) else [_as_array, _as_pandas]


def _as_array(y: Any, X: Any, names: Sequence[str]) -> Any:
    return y


def _as_pandas(y: Any, X: Any, names: Sequence[str]) -> Any:
    """With the features' index, since pandas joins by it."""
    index = X.index if isinstance(X, (pd.DataFrame, pd.Series)) else None
    if y.ndim == 1:
        return pd.Series(y, index, name=names[0] if names else "target")
    return pd.DataFrame(y, index, list(names) or None)
