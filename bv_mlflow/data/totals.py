"""Recognising the totals that a spreadsheet keeps at its foot."""

import numpy as np
import pandas as pd

from ..errors import BadInput
from .files import Table

FOOT = 3
FEWEST_TERMS = 5
LABEL = r"(?i)\s*(grand |sub-?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt\w*|average|mean)\b.{0,20}"


def refuse_totals(numbers: pd.DataFrame, table: Table) -> None:
    """A row is a total if most of its numbers are the sums of those above, or if one is and a cell says so."""
    numbers = numbers.select_dtypes("number")
    with np.errstate(all="ignore"):
        foot = numbers.tail(FOOT).to_numpy(float, na_value=np.nan)
        sums, counts = numbers.sum().to_numpy(float), numbers.count().to_numpy()
        for back, row in enumerate(foot[::-1], start=1):
            is_filled = ~np.isnan(row)
            sums, counts = sums - np.nan_to_num(row), counts - is_filled
            is_sum, is_mean = (np.isclose(row, of, rtol=1e-3, atol=0) & (row != 0) for of in (sums, sums / counts))
            label = numbers.index[-back]
            if (is_sum | is_mean).any() and (
                _is_labelled(table.frame, label)
                or (2 * is_sum.sum() >= is_filled.sum() and _has_terms(numbers.iloc[:-back, is_sum]))
            ):
                raise BadInput(
                    f"Data row {label + 1:,} of {table.source} holds the totals or averages of the rows above it, as "
                    f"in {numbers.columns[np.argmax(is_sum | is_mean)]!r}. Delete that row."
                )


def _is_labelled(frame: pd.DataFrame, row: int) -> bool:
    """A category that is called "total" is in other rows too."""
    named = frame.loc[row].astype(str).str.fullmatch(LABEL, na=False).to_numpy(bool)
    return any((cells == cells[row]).sum() == 1 for _, cells in frame.loc[:, named].items())


def _has_terms(above: pd.DataFrame) -> bool:
    """One column, or one of rare events, can add up by chance."""
    return int(((above.fillna(0) != 0).sum() >= FEWEST_TERMS).sum()) >= 2
