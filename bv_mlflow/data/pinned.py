"""A pinned test set: cutting one, and keeping it out of the training rows ever after."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BadInput
from ..results.pin import PinInfo
from .keys import first_copies, overlap, row_keys, without_each_column

CONTROLS = 200


def pinned_rows_in(
    info: PinInfo, data: pd.DataFrame, test: pd.DataFrame, controls: pd.DataFrame
) -> tuple[NDArray[np.bool_], str]:
    """Which rows of the data are the pinned ones, and a note. All three tables have the same columns."""
    keys, wanted = row_keys(data), row_keys(test)
    copies, nothing = first_copies(keys, wanted), np.zeros(len(data), bool)
    values_unchanged = 2 * np.isin(row_keys(controls), keys).sum() >= len(controls)
    if len(data) == info.n_remaining and values_unchanged and not overlap(wanted, keys)[1]:
        return nothing, ""
    if copies.sum() == len(test):
        return copies, ""

    is_there = overlap(wanted, keys)[1]
    names = list(data.columns)
    for name, mine, theirs in zip(
        names, without_each_column(data, names), without_each_column(test, names), strict=True
    ):
        if overlap(theirs, mine)[1]:
            is_there, matches = True, np.isin(mine, theirs)
            if first_copies(mine, theirs).sum() == len(test) and matches.sum() <= 1.1 * len(test):
                return (
                    matches,
                    f"Column {name!r} differs from the pinned values, so pinned rows were recognised by the others.",
                )
    if values_unchanged and not is_there:
        return (copies if info.origin == "cut" else nothing), ""
    raise BadInput(
        f"{len(test) - copies.sum():,} of the {len(test):,} pinned test rows are not in the data as they were pinned, "
        "and changed copies must not be trained on. Give --id-column to recognise them by, or pin again with "
        "`bv-mlflow pin --replace`."
    )
