"""Recognising a row by its content, whichever file format or column order it came in."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import bdtrc

from .names import fold
from .text import as_default, as_text

Keys = NDArray[np.uint64]

MISSING = np.uint64(0x9E3779B97F4A7C15)
CHANCE = 0.001


def column_keys(name: object, column: pd.Series, exact: bool = False) -> Keys:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan) + 0.0  # -0.0 is 0.0
        whole = values == np.trunc(values)
        with np.errstate(over="ignore"):
            # Single precision is what every writer and reader of a fraction agrees on.
            keys = pd.util.hash_array(values if exact else np.where(whole, values, values.astype(np.float32)))
        if column.dtype.kind in "iu" and (large := np.abs(values) >= 2**53).any():
            keys[large] = pd.util.hash_array(column[large].to_numpy(np.int64))
    elif column.dtype.kind in "mM":
        keys = pd.util.hash_array(column.dt.as_unit("us").array.asi8)
    else:
        codes, distinct = pd.factorize(as_text(column))
        keys = np.append(pd.util.hash_array(distinct.to_numpy(object), categorize=False), MISSING)[codes]
    keys[column.isna().to_numpy()] = MISSING
    salt = np.frombuffer(hashlib.sha256(fold(name).encode()).digest()[:8], np.uint64)
    return pd.util.hash_array(keys ^ salt)


def row_keys(table: pd.DataFrame, exact: bool = False) -> Keys:
    keys = np.zeros(len(table), np.uint64)
    for name, column in table.items():
        keys += column_keys(name, column, exact)
    return keys


def sample_keys(X: Any, y: NDArray[Any]) -> Keys:
    if sparse.issparse(X):
        X = X @ np.random.default_rng(0).normal(size=X.shape[1])
    features = pd.DataFrame(X.reshape(len(X), -1), copy=False) if isinstance(X, np.ndarray) else pd.DataFrame(X)
    return row_keys(features) + row_keys(pd.DataFrame(y).add_prefix("target "))


def identifiers(column: pd.Series) -> pd.Series:
    """Groups and ids in one spelling, as one file may hold 007 or 7.0 where another holds the number 7."""
    return as_default(as_text(column).str.strip().str.replace(r"^0*(\d+)(?:\.0*)?$", r"\1", regex=True))


def digest(keys: Keys) -> str:
    return hashlib.sha256(keys.tobytes()).hexdigest()[:32]


def content_hash(table: pd.DataFrame) -> str:
    """Covers every cell, and not the order of rows or columns."""
    return digest(np.sort(row_keys(table)))


def first_copies(keys: Keys, wanted: Keys) -> NDArray[np.bool_]:
    """Marks each wanted row as many times as it is wanted, so that honest duplicates stay unmarked."""
    times_wanted = pd.Series(wanted).value_counts().reindex(keys, fill_value=0).to_numpy()
    marked = times_wanted > 0
    candidates = pd.Series(keys[marked])
    marked[marked] = candidates.groupby(candidates).cumcount().to_numpy() < times_wanted[marked]
    return marked


def overlap(test: Keys, train: Keys) -> tuple[int, bool]:
    """How many test rows are in the training data, and whether that is more than its own duplicates explain."""
    codes, _ = pd.factorize(np.concatenate([test, train]))
    copies = np.bincount(codes)
    in_test = np.bincount(codes[: len(test)], minlength=len(copies))
    on_both_sides = (in_test > 0) & (in_test < copies)
    # If the split was fair, the copies of a repeated row fall on either side by chance.
    share, repeated = len(test) / len(codes), copies[copies > 1]
    chance = np.sum(1 - share**repeated - (1 - share) ** repeated) / max(len(repeated), 1)
    return int(in_test[on_both_sides].sum()), bool(bdtrc(on_both_sides.sum() - 1, len(repeated), chance) < CHANCE)


def without_each_column(table: pd.DataFrame, names: Iterable[str]) -> Iterator[Keys]:
    keys = row_keys(table)
    return (keys - column_keys(name, table[name]) for name in names)
