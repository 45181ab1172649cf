"""A time column as values that sort in the order of time."""

import numpy as np
import pandas as pd

from ..errors import BadInput
from ..models.messages import Column
from ..options import TableOptions
from .cells import conform
from .files import Table

SORTING_FORMATS = ("%Y%m%d", "%Y%m")
OTHER_FORMATS = ("%d%m%Y", "%m%d%Y", "%m%Y", "%d%m%y", "%m%d%y")
YEARS = (1900, 2100)
LEAST_EPOCH = 1e8
WEEKS = 53


def sortable(times: pd.Series, source: str, options: TableOptions, check: bool) -> pd.Series:
    """`check` refuses numbers that seem to be written dates. A few rows are too little to tell that by."""
    if times.dtype.kind not in "iuf":
        name = str(times.name)
        dates = conform(Table(times.to_frame(), source), [Column(name, "date")], options)[name]
        return dates.dt.tz_convert(None) if dates.dt.tz else dates
    distinct = np.unique(times.dropna().to_numpy(float))
    if options.date_format and (read := _as_dates(distinct, options.date_format)) is not None:
        return times.astype(float).map(pd.Series(read, distinct))
    if check and len(distinct) > 1 and (doubt := _doubt(distinct)):
        raise BadInput(f"The time column {times.name!r} of {source} holds {doubt}")
    return times


def _doubt(distinct: np.ndarray) -> str | None:
    epochs = distinct[distinct >= LEAST_EPOCH]
    if (jumps := np.flatnonzero(epochs[1:] > 100 * epochs[:-1])).size:
        low, high = epochs[jumps[0] : jumps[0] + 2]
        return f"{low:.0f} and {high:.0f}, which look like times in different units. Write them all in one."
    if _are_unpadded_periods(distinct):
        return (
            f"numbers from {distinct[0]:g} to {distinct[-1]:g}, which look like years with a month or a week. As "
            "numbers, the 10th comes before the 2nd. Write them as dates, or with two digits after the point."
        )
    if any(_as_dates(distinct, form) is not None for form in SORTING_FORMATS):
        return None
    readings = {form: dates for form in OTHER_FORMATS if (dates := _as_dates(distinct, form)) is not None}
    if all(dates.is_monotonic_increasing for dates in readings.values()):
        return None
    forms = [*readings, *(["%y%m%d"] if _as_dates(distinct, "%y%m%d") is not None else [])]
    choices = " or ".join(f"--date-format '{form}'" for form in forms)
    return f"numbers such as {distinct[-1]:.0f}, which look like dates that may not sort as numbers. Give {choices}."


def _are_unpadded_periods(distinct: np.ndarray) -> bool:
    """2023.9 beside 2023.11, as against 2023.09, or the fractions of a year."""
    if distinct[0] < YEARS[0] or distinct[-1] > YEARS[1]:
        return False
    hundredths = np.round(distinct % 1 * 100, 6)
    one_digit, two_digits = hundredths[hundredths % 10 == 0], hundredths[hundredths % 10 != 0]
    if not (one_digit.size and two_digits.size and np.isin(two_digits, range(11, WEEKS + 1)).all()):
        return False
    return bool(one_digit.max() > (12 if two_digits.max() <= 12 else WEEKS))


def _as_dates(distinct: np.ndarray, form: str) -> pd.DatetimeIndex | None:
    """If every number is a date in this format, once it has its leading zero back."""
    width = len(pd.Timestamp("2000-01-01").strftime(form))
    if not distinct.size or distinct[0] < 10 ** (width - 2) or distinct[-1] >= 10**width or (distinct % 1).any():
        return None
    text = pd.Index(distinct.astype(np.int64)).astype(str).str.zfill(width)
    try:
        dates = pd.to_datetime(text, format=form)
    except ValueError:
        return None
    return dates if YEARS[0] <= dates.year.min() and dates.year.max() <= YEARS[1] else None
