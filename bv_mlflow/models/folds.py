"""The folds of a cross-validation inside a model, where they depend on which rows it is given."""

from __future__ import annotations

from typing import Any

import numpy as np

from .parts import is_a, parts

BY_GROUP = ("GroupKFold", "StratifiedGroupKFold", "GroupShuffleSplit", "LeaveOneGroupOut", "LeavePGroupsOut")
FEWEST_FOLDS = 2


def needs_groups(estimator: Any) -> bool:
    return any(is_a(cv, *BY_GROUP) for cv in _splitters(estimator).values())


def notes_on(part: Any) -> list[str]:
    if not _is_fixed(getattr(part, "cv", None)):
        return []
    return [f"{type(part).__name__} was given fixed folds. Refits draw as many anew, and keep any groups whole."]


def drawn(estimator: Any, y: Any, groups: Any) -> dict[str, Any]:
    """Settings for these rows. Every part takes a list of folds, whereas few hand groups on to their splitter."""
    from sklearn.model_selection import GroupKFold

    settings = {}
    for name, cv in _splitters(estimator).items():
        if _is_fixed(cv):
            count = max(len(cv) if isinstance(cv, (list, tuple)) else cv.get_n_splits(), FEWEST_FOLDS)
            settings[name] = cv = count if groups is None else GroupKFold(min(count, len(np.unique(groups))))
        if is_a(cv, *BY_GROUP):
            settings[name] = list(cv.split(y, y, groups))
    return settings


def _splitters(estimator: Any) -> dict[str, Any]:
    params = estimator.get_params()
    return {name: params[name] for prefix, _ in parts(estimator) if (name := f"{prefix}cv") in params}


def _is_fixed(cv: Any) -> bool:
    """Whether it names rows by their positions in the table that the model was trained on."""
    return isinstance(cv, (list, tuple)) or is_a(cv, "PredefinedSplit")
