"""The model's copy of a column. It may hold what a pin cannot store or hash: None beside NaN, or intervals."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..models.messages import Column
from .cells import is_ordered

INTERVAL = re.compile(r"([(\[])(-?(?:inf|\d+\.?\d*(?:e[-+]\d+)?)), ?(-?(?:inf|\d+\.?\d*(?:e[-+]\d+)?))([)\]])")
CLOSED: dict[str, Any] = {"(]": "right", "[)": "left", "[]": "both", "()": "neither"}


def as_trained(cells: pd.Series, column: Column) -> pd.Series:
    if column.dtype == "interval" or is_ordered(cells):
        cells = _with_intervals(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    gaps = [level for level in column.levels if pd.isna(level)]
    if gaps == [None]:  # an encoder tells None from NaN
        return cells.astype(object).where(cells.notna(), None)
    if cells.dtype == "Int64" and any(isinstance(level, int) for level in column.levels):
        return cells.astype(object).where(cells.notna(), np.nan)  # an encoder would round them to floats
    if cells.dtype == object and not column.levels and pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype(float)  # what learners make of nullable booleans, where boosters refuse objects
    return cells


def _with_intervals(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.map(_interval, na_action="ignore")
    intervals = {cell: _interval(cell) for cell in cells.dropna().unique()}
    return cells.map(intervals).astype(object)


def _interval(cell: Any) -> Any:
    if not isinstance(cell, str) or not (found := INTERVAL.fullmatch(cell)):
        return cell
    return pd.Interval(float(found[2]), float(found[3]), CLOSED[found[1] + found[4]])


def alike(cells: pd.Series, like: pd.Series) -> pd.Series:
    """Test rows with the training rows' time zone and order of categories, which their own file may not hold."""
    if cells.dtype.kind == like.dtype.kind == "M" and cells.dt.tz != like.dt.tz:
        return (cells if cells.dt.tz else cells.dt.tz_localize("UTC")).dt.tz_convert(like.dt.tz)
    if is_ordered(like) and cells.dropna().isin(like.cat.categories).all():
        return cells.astype(like.dtype)
    return cells.astype(float) if cells.dtype == "Int64" and like.dtype.kind == "f" else cells
