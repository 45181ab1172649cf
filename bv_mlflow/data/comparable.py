"""Rows in the form in which they are hashed and compared. What is stored or given to a model keeps its spelling."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from ..errors import BadInput
from ..models.messages import Column
from ..options import TableOptions
from .cells import conform
from .files import Table
from .text import as_text, is_text, matches

LOOKS_LIKE_A_DATE = r"\s*(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2}|\d{4}[-/.]\d|[A-Za-z]{3,9},? \d{1,2}\b.*\d{4}).*"
LOOKED_AT = 50


def comparable(options: TableOptions, *frames: pd.DataFrame) -> list[pd.DataFrame]:
    """Dates as dates, in each column that all the frames, which have the same columns, hold dates in."""
    result = [frame.copy(deep=False) for frame in frames]
    for name in frames[0]:
        if not any(is_text(frame[name]) for frame in frames):
            continue
        if all(_may_be_dates(frame[name]) for frame in frames):
            dates = [_dates(frame[[name]], options) for frame in frames]
            if all(each is not None for each in dates):
                for frame, each in zip(result, dates, strict=True):
                    frame[name] = each
    return result


def _may_be_dates(cells: pd.Series) -> bool:
    if not is_text(cells):
        return bool(cells.dtype.kind == "M")
    filled = as_text(cells.dropna().head(LOOKED_AT))
    return bool(filled.empty or matches(filled, LOOKS_LIKE_A_DATE).any())


def _dates(column: pd.DataFrame, options: TableOptions) -> pd.Series | None:
    """--date-format speaks of today's file, and the pin may be from one with another spelling."""
    [name] = column.columns
    for date_format in dict.fromkeys([options.date_format, None]):
        with suppress(BadInput):
            return conform(Table(column, ""), [Column(name, "date")], replace(options, date_format=date_format))[name]
    return None
