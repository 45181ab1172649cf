"""Telling numbers, categories and prose apart, in a table of any form."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

MAX_CATEGORIES = 30
LARGEST = 1e30
"""Trees work in single precision, and scaling takes squares."""


def as_frame(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X.reshape(len(X), -1) if isinstance(X, np.ndarray) else X).infer_objects()


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "biufmM"


def as_numbers(column: pd.Series) -> Any:
    if column.dtype.kind in "mM":
        origin = pd.Timedelta(0) if column.dtype.kind == "m" else pd.Timestamp(0, tz=column.dt.tz)
        column = (column - origin).dt.total_seconds()
    values = column.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values.clip(-LARGEST, LARGEST), np.nan)


def as_text(column: pd.Series) -> pd.Series:
    """A gap is the empty string, whichever way this version of pandas writes it."""
    return column.astype(object).astype("string").fillna("").astype(object)


def is_prose(column: pd.Series) -> bool:
    if is_number(column):
        return False
    sample = as_text(column.iloc[:: max(len(column) // 500, 1)])
    return sample.nunique() > min(MAX_CATEGORIES, len(sample) / 2) and sample.str.count(r"\w\w+").mean() >= 3
