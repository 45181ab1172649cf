"""The errors that users see. Each message names the cause and the remedy."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

_USER_INFO = re.compile(r"(?<=://)([^/\s:]*:(?!\d+/)\S*|[^/\s]*)@")
_QUERY = re.compile(r"\?[\w.%-]+=[^\s'\"]*")


def redact(text: str) -> str:
    """Drop the parts of any URI that can hold a password or a token."""
    return _QUERY.sub("", _USER_INFO.sub("", text))


def nearest(word: object, valid: Iterable[object]) -> str:
    """A hint for a name that was not found."""
    names = [str(name) for name in valid]
    if close := get_close_matches(str(word), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {listing(names)}."


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


class Error(Exception):
    exit_code: int

    def __init__(self, message: str, done: Sequence[Any] = ()) -> None:
        """`done` holds the results of the parts that succeeded."""
        super().__init__(redact(message))
        self.done = done


class BadInput(Error, ValueError):
    """The model, the data or an option cannot be used as given."""

    exit_code = 2


class CouldNotFinish(Error, RuntimeError):
    """The input was accepted, but the work failed."""

    exit_code = 1


class RefitFailed(CouldNotFinish):
    """The model raised, crashed, hung, or predicted something unusable."""

    n_rows: int | None = None
    """The size of the resample, if the model raised: too few rows may be the cause."""


def describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"It called sys.exit({'' if error.code is None else repr(error.code)})"
    return f"{type(error).__name__}: {error}".strip()
