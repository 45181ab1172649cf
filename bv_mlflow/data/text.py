"""Text that behaves alike under pandas 2 and 3: held by Arrow, with NaN for a gap, as in pandas 3's "str"."""

import numpy as np
import pandas as pd

try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:  # pandas 2.2 has it under another name
    TEXT = pd.StringDtype("pyarrow_numpy")


def as_text(cells: pd.Series) -> pd.Series:
    """Gaps stay gaps, where pandas 2's `astype(str)` would spell them "nan"."""
    try:
        return cells.astype(TEXT)
    except (ValueError, NotImplementedError):  # bytes that are not text, or nested values
        return cells.astype(object).map(repr, na_action="ignore").astype(TEXT)


def is_text(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return pd.api.types.infer_dtype(cells.dropna()) in ("string", "empty")
    return cells.dtype == TEXT


def matches(cells: pd.Series, pattern: str) -> pd.Series:
    """Whether each whole cell matches. pandas 2 would anchor only the outer alternatives, and give NaN for a gap."""
    return cells.str.fullmatch(f"(?:{pattern})", na=False)


def as_default(cells: pd.Series) -> pd.Series:
    """Text in the type that this pandas reads it as, and so the one that models expect: objects before pandas 3."""
    return cells.astype(pd.Series([""]).dtype) if cells.dtype == TEXT else cells
