"""Keeping a pinned test set out of the training rows, while the table grows, slides and is corrected."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BadInput
from ..results.pin import PinInfo
from .keys import Keys, column_keys, first_copies, overlap, row_keys, without_each_column
from .near_copies import share_of_near_copies

CONTROLS = 200
MOST_MATCHES = 1.1
"""For each pinned row. With more, the other columns do not tell the rows apart."""


def pinned_rows_in(
    info: PinInfo, data: pd.DataFrame, test: pd.DataFrame, controls: pd.DataFrame
) -> tuple[NDArray[np.bool_], str]:
    """Which rows of the data are the pinned ones, and a note. All three tables have the same columns."""
    keys, wanted = row_keys(data), row_keys(test)
    copies, nothing = first_copies(keys, wanted), np.zeros(len(data), bool)
    controls_found = np.isin(row_keys(controls), keys).mean() if len(controls) else 1.0
    values_unchanged, is_there = controls_found >= 0.5, overlap(wanted, keys)[1]
    if len(data) == info.n_remaining and values_unchanged and not is_there:
        return nothing, ""
    if copies.sum() == len(test):
        return copies, ""

    is_corrected, names = False, list(data.columns)
    for name, mine, theirs in zip(
        names, without_each_column(data, names), without_each_column(test, names), strict=True
    ):
        if overlap(theirs[~np.isin(wanted, keys)], mine[~copies])[1]:
            is_corrected, matches = True, np.isin(mine, theirs)
            if first_copies(mine, theirs).sum() == len(test) and matches.sum() <= MOST_MATCHES * len(test):
                return (
                    matches,
                    f"Column {name!r} differs from the pinned values, so pinned rows were recognised by the others.",
                )
    if values_unchanged and not is_there and not is_corrected:
        return (copies if info.origin == "cut" else nothing), ""

    # A window that has moved on lacks other rows too, and holds nothing like the pinned rows that it lacks.
    has_slid = controls_found < 1 and not is_corrected
    if has_slid and not share_of_near_copies(data[~copies], test[~np.isin(wanted, keys)]):
        return copies, ""
    raise BadInput(
        f"{len(test) - copies.sum():,} of the {len(test):,} pinned test rows are not in the data as they were pinned, "
        "and changed copies must not be trained on. Give --id-column to recognise them by, if the pin holds one, "
        "or pin again with `bv-mlflow pin --replace`."
    )


def copies_of_test_file(data: pd.DataFrame, test: pd.DataFrame) -> NDArray[np.bool_]:
    """Which rows of the data are those of a test file of its own. Repeats that chance explains are not."""
    keys, wanted = row_keys(data), row_keys(test)
    copies = first_copies(keys, wanted)
    if copies.sum() == len(test) or overlap(wanted, keys)[1]:
        return copies
    return copies & ~pd.Series(keys).duplicated(keep=False).to_numpy()


def rows_of_pin(data: pd.DataFrame, test: pd.DataFrame) -> pd.Index | None:
    """For each pinned row, the label of a row of the data that has the same values. None if one is missing."""

    def numbered(keys: Keys) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])

    keys, wanted = row_keys(data), row_keys(test)
    copies = first_copies(keys, wanted)
    if copies.sum() < len(test):
        return None
    return data.index[copies][numbered(keys[copies]).get_indexer(numbered(wanted))]


def sharing_an_id(ids: pd.Series, pinned: pd.Series) -> NDArray[np.bool_]:
    """The rows that have a pinned id, beyond as many as are pinned with it."""
    return ids.isin(pinned).to_numpy() & ~first_copies(column_keys("id", ids), column_keys("id", pinned))
