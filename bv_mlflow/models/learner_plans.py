"""Which reference learners suit a table. A plan is plain data, from which `learners.build_learner` makes one."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .columns import MAX_CATEGORIES, as_frame, as_numbers, as_text, is_number, is_prose

MOST_ROWS = {
    "linear model": 30_000,
    "additive splines": 5000,
    "kernel model": 3000,
    "category effects": 30_000,
    "gradient boosting": 30_000,
    "extra trees": 10_000,
}
MAX_BOOSTED_OUTPUTS = 10
MAX_WORDS = 20_000
MAX_INSPECTED_ROWS = 10_000
MIN_CODES = 100
"""Fewer whole numbers than this are more likely ages or minutes, and trees can tell that many apart."""
ROWS_PER_LEVEL = 3
"""With fewer rows for each of its values, a column is an identifier."""
LEAST_RATE = 0.01
"""The lowest prediction of an outcome that starts at 0, as a share of its mean."""


def learner_plans(
    X: Any, classify: bool, n_outputs: int, y: Any = None, weights: Any = None
) -> dict[str, dict[str, Any]]:
    """A plan for each learner that suits the table. Without `y`, the outcome is taken to be one column."""
    table = _describe_sparse(X) if sparse.issparse(X) else _describe_dense(X)
    outcome = _describe_outcome(y, classify)
    mean_weight = 1.0 if weights is None else float(np.mean(weights))

    kinds = ["linear model"]
    if table["form"] != "sparse" and not table["prose"]:  # smooth learners have little to offer on sparse tables
        if table["continuous"]:
            kinds.append("additive splines")
        kinds.append("kernel model")
    if table["many_levels"]:
        kinds.append("category effects")
    if n_outputs <= MAX_BOOSTED_OUTPUTS:  # boosting fits each output on its own
        kinds.append("gradient boosting")
    # Trees alone can fit a resample in which one of several labels never occurs.
    if n_outputs > MAX_BOOSTED_OUTPUTS or (classify and outcome["multi_output"]):
        kinds.append("extra trees")

    return {
        kind: {
            "kind": kind,
            "most_rows": MOST_ROWS[kind],
            "n_rows": min(X.shape[0], MOST_ROWS[kind]),
            "n_outputs": n_outputs,
            "mean_weight": mean_weight,
            **table,
            **outcome,
        }
        for kind in kinds
    }


def _describe_outcome(y: Any, classify: bool) -> dict[str, Any]:
    outcome = {"classify": classify, "multi_output": np.ndim(y) > 1 and np.shape(y)[1] > 1, "least_prediction": None}
    if y is not None and not classify:
        values = np.asarray(y, float)
        if values.min() == 0:  # counts need a positive rate
            outcome["least_prediction"] = (LEAST_RATE * values.mean(axis=0)).tolist()
    return outcome


def _describe_sparse(X: Any) -> dict[str, Any]:
    return {"form": "sparse", "n_columns": X.shape[1], "n_encoded": X.shape[1], "many_levels": []}


def _describe_dense(X: Any) -> dict[str, Any]:
    """The positions of the columns of each type, and about how many columns they are once encoded."""
    frame = as_frame(X)
    frame = frame.iloc[:: max(len(frame) // MAX_INSPECTED_ROWS, 1)]
    types = ("numbers", "dates", "durations", "categories", "prose", "continuous", "many_levels")
    positions: dict[str, list[int]] = {name: [] for name in types}
    n_encoded = most_levels = 0

    for position, (_, column) in enumerate(frame.items()):
        column_type = _column_type(column)
        positions[column_type].append(position)
        if column_type == "prose":
            n_encoded += MAX_WORDS
            continue

        if column_type == "categories":
            n_levels = as_text(column).nunique()
            n_encoded += min(n_levels, MAX_CATEGORIES)
            most_levels = max(most_levels, n_levels)
            may_be_levels = True
        else:
            values = pd.unique(as_numbers(column))
            values = values[~np.isnan(values)]
            n_levels = len(values)
            n_encoded += 1
            may_be_levels = column_type == "numbers" and _are_codes(values)
            if n_levels > 2:
                positions["continuous"].append(position)
        if may_be_levels and MAX_CATEGORIES < n_levels <= len(frame) / ROWS_PER_LEVEL:
            positions["many_levels"].append(position)

    return {
        "form": _form(X),
        "n_columns": frame.shape[1],
        "n_encoded": n_encoded,
        "most_levels": most_levels,
        **positions,
    }


def _column_type(column: pd.Series) -> str:
    if is_number(column):
        return {"M": "dates", "m": "durations"}.get(column.dtype.kind, "numbers")
    return "prose" if is_prose(column) else "categories"


def _are_codes(values: Any) -> bool:
    """Whether distinct values may be numbered things, such as shops: many whole numbers, with few left out."""
    return len(values) >= MIN_CODES and bool(np.all(values % 1 == 0)) and bool(np.ptp(values) < 2 * len(values))


def _form(X: Any) -> str:
    if isinstance(X, np.ndarray):
        return "numeric array" if X.dtype.kind in "biuf" else "array"
    if isinstance(X, pd.DataFrame) and (X.columns.has_duplicates or len({type(label) for label in X.columns}) > 1):
        return "frame with irregular labels"
    return "frame"
