"""Any table as numbers, for the reference learners. Every step is a library's own, so none needs this package."""

from __future__ import annotations

from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, OneHotEncoder, StandardScaler

from .columns import MAX_CATEGORIES
from .learner_plans import MAX_WORDS

LARGEST_NUMBER = 1e30
"""Stands for infinity in a sparse matrix. Trees work in single precision."""


def call(function: Any, **keywords: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=keywords)


def method(name: str, *arguments: Any, **keywords: Any) -> FunctionTransformer:
    """A step that calls a method of the table."""
    return FunctionTransformer(methodcaller(name, *arguments, **keywords))


def by_position(plan: dict[str, Any]) -> list[Any]:
    """Steps to a table of two dimensions, whose columns are known by position."""
    if plan["form"] == "sparse":
        return [call(sparse.csr_matrix, dtype=float)]
    if plan["form"] == "numeric array":
        return [method("reshape", -1, plan["n_columns"])]

    relabel = method("set_axis", range(plan["n_columns"]), axis="columns")
    if plan["form"] == "array":
        return [method("reshape", -1, plan["n_columns"]), call(pd.DataFrame)]
    if plan["form"] == "frame with irregular labels":
        return [_unchecked(relabel)]
    return [call(pd.DataFrame), relabel]


def _unchecked(step: FunctionTransformer) -> Any:
    """Fitting refuses labels that repeat or are of mixed types, and a frozen step is not fitted."""
    try:
        from sklearn.frozen import FrozenEstimator
    except ImportError:  # before scikit-learn 1.6
        return step
    return FrozenEstimator(step)


def encode(plan: dict[str, Any], *extra: tuple[str, Any, list[int]], keep_sparse: bool = False) -> Any:
    """Standardised numbers, flags for their gaps, one-hot categories, TF-IDF for prose, and any extra parts."""
    if plan["form"] == "sparse":
        return _sparse_numbers()

    standardised = [
        (name, make_pipeline(*steps, *_in_range(flag_gaps=True), StandardScaler()), positions)
        for name, steps, positions in _numeric_parts(plan)
    ]
    cap = MAX_CATEGORIES if plan["most_levels"] > MAX_CATEGORIES else None  # counting the levels is slow
    categories = ("categories", one_hot(cap), plan["categories"])
    prose = [(f"prose_{position}", _tf_idf(), [position]) for position in plan["prose"]]
    parts = [part for part in (*standardised, categories, *prose, *extra) if part[2]]
    return ColumnTransformer(parts, sparse_threshold=1 if keep_sparse or prose else 0)


def continuous(plan: dict[str, Any]) -> Any:
    """Only the numbers, dates and durations that have more than two values, each between 0 and 1."""
    chosen = set(plan["continuous"])
    parts = [
        (name, make_pipeline(*steps, *_in_range(flag_gaps=False)), sorted(chosen.intersection(positions)))
        for name, steps, positions in _numeric_parts(plan)
    ]
    return ColumnTransformer([part for part in parts if part[2]])


def one_hot(most_levels: int | None) -> Any:
    return make_pipeline(*_as_text(), OneHotEncoder(handle_unknown="ignore", max_categories=most_levels))


def levels(most_levels: int) -> Any:
    """One-hot columns for whole numbers, which are the same level whether they come as 7 or as 7.0."""
    numbers = [call(pd.DataFrame), method("apply", pd.to_numeric, errors="coerce"), *_finite()]
    return make_pipeline(*numbers, OneHotEncoder(handle_unknown="ignore", max_categories=most_levels))


def dense() -> Any:
    return ColumnTransformer([("all", "passthrough", slice(0, None))], sparse_threshold=0)


def _numeric_parts(plan: dict[str, Any]) -> list[tuple[str, list[Any], list[int]]]:
    """For each type of column, the steps that make floats of it. Times are in days, whatever their own unit."""
    day, epoch = pd.Timedelta(days=1), pd.Timestamp(0, tz="UTC")
    numbers = [] if plan["form"] == "numeric array" else [method("apply", pd.to_numeric, errors="coerce")]
    dates = [method("apply", pd.to_datetime, errors="coerce", utc=True), method("sub", epoch), method("div", day)]
    durations = [method("astype", "timedelta64[ns]"), method("div", day)]
    return [
        ("numbers", numbers, plan["numbers"]),
        ("dates", dates, plan["dates"]),
        ("durations", durations, plan["durations"]),
    ]


def _finite() -> list[Any]:
    """An infinity counts as a gap."""
    return [method("astype", float), call(np.nan_to_num, nan=np.nan, posinf=np.nan, neginf=np.nan)]


def _in_range(flag_gaps: bool) -> list[Any]:
    """One outlying row is enough to ruin an unclipped line, spline or kernel."""
    return [*_finite(), SimpleImputer(add_indicator=flag_gaps, keep_empty_features=True), MinMaxScaler(clip=True)]


def _sparse_numbers() -> Any:
    scaler = MaxAbsScaler()
    if "clip" in scaler.get_params():  # since scikit-learn 1.8
        scaler.set_params(clip=True)
    return make_pipeline(
        method("minimum", LARGEST_NUMBER),
        method("maximum", -LARGEST_NUMBER),
        SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True),
        scaler,
    )


def _as_text() -> list[Any]:
    """The steps of `columns.as_text`."""
    return [method("astype", object), method("astype", "string"), method("to_numpy", dtype=object, na_value="")]


def _tf_idf() -> Any:
    return make_pipeline(*_as_text(), call(np.ravel), TfidfVectorizer(max_features=MAX_WORDS, sublinear_tf=True))
