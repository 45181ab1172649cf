"""From cells as people write them to the types that the model was trained on."""

import contextlib
import re
import warnings
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ..errors import BadInput
from ..models.messages import Column
from ..options import TableOptions
from .files import Table
from .frames import EXACT_FLOATS
from .names import fold
from .text import as_default, as_text, is_text, matches

GAPS = ["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None"]
BOOLEANS = {"true": True, "false": False}
DECLARED_BOOLEANS = BOOLEANS | {
    "1": True,
    "0": False,
    "1.0": True,
    "0.0": False,
    "yes": True,
    "no": False,
    "t": True,
    "f": False,
}
LOOKS_NUMERIC = r"[-+−]?(\d[\d.,' " + "\xa0\u202f" + r"]*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"
FAR_YEAR = r"(.*\D)?(0\d|1[0-6]|2[2-9]|[3-9]\d)\d\d(\D.*)?"
TWO_DIGIT_YEARS = ("%d_%m_%y", "%m_%d_%y", "%d_%b_%y", "%y_%m_%d")
MOST_VERSIONS = 50
THOUSANDS = r"[-+−]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"


def conform(table: Table, columns: Sequence[Column], options: TableOptions, strict: bool = True) -> pd.DataFrame:
    """`strict` is for columns that a model takes: where nothing says otherwise, mostly numbers means all numbers."""
    reader = _Reader(table, options, strict)
    kinds = {column.name: reader.kind(column) for column in columns}
    reader.number_columns = [name for name, kind in kinds.items() if kind == "number"]
    return pd.DataFrame(
        {c.name: as_default(reader.convert(c, kinds[c.name])) for c in columns}, index=table.frame.index, copy=False
    )


def _plain(cells: pd.Series) -> pd.Series:
    """Numbers, booleans and dates in NumPy's types, unless that loses digits, and anything else as text."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = _with_intervals_as_text(cells).astype(object).infer_objects()
    if cells.dtype == "Int64" and _would_lose_digits(cells):
        return cells
    if cells.dtype.kind in "biuf" and not isinstance(cells.dtype, np.dtype):
        return cells.astype(float if cells.hasnans else cells.dtype.numpy_dtype)
    return cells if cells.dtype.kind in "biufmM" else as_text(cells)


def _would_lose_digits(numbers: pd.Series) -> bool:
    """Gaps make NumPy's integers floats."""
    return numbers.hasnans and bool((numbers.abs() >= EXACT_FLOATS).any())


def is_ordered(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.dtype.ordered)


def _with_intervals_as_text(cells: pd.Series) -> pd.Series:
    return cells.cat.rename_categories(str) if isinstance(cells.cat.categories, pd.IntervalIndex) else cells


def _filled(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    return cells.mask(cells.isin(GAPS))


def _are_codes(cells: pd.Series, has_gaps: bool) -> bool:
    """Whether cells that look like numbers would lose something as numbers: 00501, +15550100, 12E3, 1.1 and 1.10."""
    too_many_digits = 16 if has_gaps else 19  # gaps make the column floating-point
    if matches(cells, rf"0\d.*|-?\d{{{too_many_digits},}}|\+[\d ]{{7,}}").any():
        return True
    if matches(cells, r"\d+([eE]\d+)?").all():
        return not matches(cells, r"\d+").all()
    if cells.head(2000).nunique() > MOST_VERSIONS:
        return False
    versions = cells[matches(cells, r"\d+\.[1-9]\d*")].drop_duplicates()
    return bool(versions.str.rstrip("0").duplicated().any())


class _Reader:
    def __init__(self, table: Table, options: TableOptions, strict: bool) -> None:
        self._table, self._options, self._strict = table, options, strict
        self.number_columns: list[str] = []
        self._decimal: str | None = options.decimal

    def kind(self, column: Column) -> str | None:
        cells = _plain(self._table.frame[column.name])
        if column.kind:
            return column.kind
        if not is_text(cells):
            return None
        if column.levels and cells.str.strip().isin([level for level in column.levels if isinstance(level, str)]).any():
            return "text"
        sample = _filled(cells.iloc[:: max(len(cells) // 2000, 1)] if self._strict else cells).dropna()
        if len(sample) and sample.str.lower().isin(list(BOOLEANS)).all():
            return "boolean"
        numeric = matches(sample, LOOKS_NUMERIC) & ~matches(sample, r"\d\d?\.\d\d?\.\d+")
        if self._strict:
            return "number" if numeric.sum() >= len(sample) / 2 else "text"
        is_number = len(sample) and numeric.all() and not _are_codes(sample, has_gaps=len(sample) < len(cells))
        return "number" if is_number else "text"

    def convert(self, column: Column, kind: str | None) -> pd.Series:
        given = self._table.frame[column.name]
        cells = _plain(given)
        if kind == "text":
            cells = self._text(cells, column)
        elif kind == "date":
            cells = self._dates(cells)
        elif kind == "boolean" and cells.dtype != bool:
            cells = self._booleans(as_text(cells))
        elif kind == "number":
            try:
                cells = self._numbers(cells, column)
            except BadInput:  # a column that no model takes may stay text: it is read again if one ever does
                if self._strict:
                    raise
        if self._strict and is_ordered(given) and not column.levels:  # nothing else says what the order is
            ordered = _with_intervals_as_text(given)
            if ordered.astype(object).equals(cells.astype(object)):
                return ordered
        if not column.categorical:
            return cells
        known = [level for level in column.levels if pd.notna(level)]
        return cells.astype(pd.CategoricalDtype([*known, *sorted(set(cells.dropna().unique()) - set(known))]))

    def _refuse(self, cells: pd.Series, bad: pd.Series, problem: str) -> BadInput:
        row = bad.idxmax()
        place = f"Column {cells.name!r} of {self._table.source}"
        return BadInput(f"{place} holds {str(cells[row])[:60]!r} in data row {row + 1:,}, {problem}")

    def _text(self, cells: pd.Series, column: Column) -> pd.Series:
        levels = [level for level in column.levels if isinstance(level, str)]
        if not is_text(cells):  # another reader took these codes for numbers
            as_numbers = dict(zip(pd.to_numeric(pd.Series(levels), errors="coerce"), levels, strict=True))
            spelt = {
                v: as_numbers.get(v, f"{v:.15g}" if isinstance(v, float) else str(v)) for v in cells.dropna().unique()
            }
            cells = as_text(cells.astype(object).map(spelt))
        if not levels:
            if column.has_gaps is False:
                return cells.fillna("")
            return cells.mask(cells.str.strip().isin(GAPS if column.has_gaps else [""]))
        folded = pd.Series(levels, [fold(level) for level in levels])
        unambiguous = folded[~folded.index.duplicated(keep=False)].to_dict()
        unknown = set(cells.dropna().unique()) - set(levels)
        respelt = {
            v: np.nan if v.strip() in GAPS and v.strip() not in levels else unambiguous.get(fold(v), v) for v in unknown
        }
        return cells.mask(cells.isin(unknown), as_text(cells.map(respelt))) if unknown else cells

    def _booleans(self, cells: pd.Series) -> pd.Series:
        cells = _filled(cells)
        values = cells.str.lower().map(DECLARED_BOOLEANS)
        if (bad := cells.notna() & values.isna()).any():
            raise self._refuse(cells, bad, "which is neither true nor false. Correct that cell.")
        return values.astype(object if values.hasnans else bool)

    def _numbers(self, cells: pd.Series, column: Column) -> pd.Series:
        dtype = np.dtype(column.dtype) if column.dtype and column.dtype != "interval" else None
        if is_text(cells):
            text = _filled(cells)
            cells = self._parse_numbers(text)
            is_whole = dtype == np.int64 or any(isinstance(level, int) for level in column.levels)
            if is_whole and _would_lose_digits(cells) and cells.abs().max() < 2**63:
                with contextlib.suppress(ValueError):  # not all are plain integers
                    cells = text.astype(pd.ArrowDtype(pa.string())).astype("int64[pyarrow]").astype("Int64")
        elif cells.dtype.kind in "mM":
            raise self._refuse(cells, cells.notna(), "but the model takes a number there. Convert the column.")
        elif cells.dtype == bool and column.levels:
            cells = cells.astype(int)
        if dtype is None:
            return cells
        if dtype.kind == "f":
            return cells.astype(dtype)
        fits = not cells.hasnans and (cells.abs() <= np.iinfo(dtype).max).all() and (cells % 1 == 0).all()
        return cells.astype(dtype) if fits else cells

    def _parse_numbers(self, cells: pd.Series) -> pd.Series:
        dots_may_group = self._table.separator not in (",", None) or self._decimal == ","
        is_open = dots_may_group and matches(cells, THOUSANDS.format(".")).any()
        if not is_open and (values := _cast(cells)) is not None:
            return values
        if matches(cells.dropna(), "(?i:true|false)|[01]").all():
            return cells.str.lower().map(DECLARED_BOOLEANS).astype(float if cells.hasnans else int)
        decimal = self._decimal = self._decimal or self._decimal_mark()
        marks = (".", ",")[decimal == "."] + "' \xa0\u202f"
        grouped = matches(cells, THOUSANDS.format(marks) + rf"(?:[{decimal}]\d*)?")
        plain = cells.mask(grouped, cells.str.replace(f"[{marks}]", "", regex=True))
        plain = plain.str.replace(decimal, ".").str.replace("−", "-").str.removeprefix("+")
        if (values := _cast(plain)) is not None:
            return values
        bad = cells.notna() & pd.to_numeric(plain.astype(object), errors="coerce").isna()
        raise self._refuse(
            cells,
            bad,
            "which is not a number. Correct or empty that cell; if the decimal mark is at fault, give --decimal.",
        )

    def _decimal_mark(self) -> str:
        """One mark for the whole file, from the cells that can be read in one way only."""
        votes, open_cells = {".": 0, ",": 0}, dict[str, tuple[pd.Series, pd.Series]]()
        for name in self.number_columns:
            if not is_text(cells := _plain(self._table.frame[name])):
                continue
            cells = cells.str.strip()
            for mark, other in (".,", ",."):
                either = matches(cells, rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
                votes[mark] += (matches(cells, rf"[^{mark}]*[{mark}]\d+([eE][-+]?\d+)?") & ~either).sum()
                votes[other] += (matches(cells, THOUSANDS.format(mark)) & ~either).sum()
                if either.any() and (mark == "," or self._table.separator == ";"):
                    open_cells.setdefault(mark, (cells, either))
        if open_cells and not any(votes.values()):
            cells, either = open_cells.get(",") or open_cells["."]
            raise self._refuse(cells, either, "which could be a fraction or thousands. Give --decimal , or --decimal .")
        return "," if votes[","] > votes["."] else "."

    def _dates(self, cells: pd.Series) -> pd.Series:
        if cells.dtype.kind == "M":
            return cells
        text = _filled(as_text(cells))
        dates = self._parse_dates(text)
        offsets = text.dropna().str[-6:].unique()
        if len(offsets) == 1 and re.fullmatch(r"[-+]\d\d:\d\d", offsets[0]):  # a model may take the local hour
            return dates.dt.tz_localize("UTC").dt.tz_convert(datetime.strptime(offsets[0], "%z").tzinfo)
        return dates

    def _parse_dates(self, cells: pd.Series) -> pd.Series:
        if self._options.date_format:
            return self._read_dates(cells, [self._options.date_format])
        iso = _to_dates(cells, "ISO8601")
        if iso.count() == cells.count():
            return iso
        with warnings.catch_warnings(action="ignore"):
            examples = cells.dropna().drop_duplicates().head(20)
            formats = {guess_datetime_format(cell, dayfirst=first) for cell in examples for first in (False, True)}
        short = {order.replace("_", mark) for order in TWO_DIGIT_YEARS for mark in "/.-"}
        return self._read_dates(
            cells,
            [
                "ISO8601",
                *sorted(f for f in (formats | short) - {None} if not f.startswith("%Y") or f.find("%m") < f.find("%d")),
            ],
        )

    def _read_dates(self, cells: pd.Series, formats: Sequence[str]) -> pd.Series:
        readings = {form: _to_dates(cells, form) for form in formats}
        best = max(readings.values(), key=pd.Series.count)
        if best.count() < cells.count():
            raise self._refuse(
                cells,
                cells.notna() & best.isna(),
                "which is not a date like the others. Correct that cell, or give --date-format.",
            )
        whole = {form: dates for form, dates in readings.items() if dates.count() == cells.count()}
        for dates in whole.values():
            if (differs := (dates != best) & cells.notna()).any():
                choices = " or ".join(f"--date-format '{form}'" for form in whole)
                raise self._refuse(cells, differs, f"which can be read in two ways. Give {choices}.")
        return best


def _to_dates(cells: pd.Series, form: str) -> pd.Series:
    try:
        dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")
    except ValueError as error:
        raise BadInput(f"The date format is not valid: {error}. Write it like %d/%m/%Y.") from None
    if (far := dates.isna() & matches(cells, FAR_YEAR)).any():
        dates = dates.copy()  # pandas 2 warns of writing to what `.dt` gave
        dates[far] = np.array([_far_date(cell, form) for cell in cells[far]], dates.dtype)
    return dates


def _far_date(cell: str, form: str) -> np.datetime64:
    """pandas 2 reads only the years 1678 to 2261, and 9999-12-31 is a common way to say "never"."""
    try:
        date = datetime.fromisoformat(cell) if form == "ISO8601" else datetime.strptime(cell, form)
    except ValueError:
        return np.datetime64("NaT")
    return np.datetime64(date.replace(tzinfo=None)) - np.timedelta64(date.utcoffset() or 0, "us")


def _cast(cells: pd.Series) -> pd.Series | None:
    """Exactly rounded, unlike pandas' own parser."""
    text: Any = pa.array(cells)
    try:
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if (values == np.trunc(values)).all() and matches(cells, r"-?\d{1,18}").all():
        values = text.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return pd.Series(values, cells.index, name=cells.name)
