"""Matching a file's headers to the names that a model or a user gives."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..errors import BadInput, listing

_INDEX = re.compile(r"(unnamed: \d+(\.\d+)?|__index_level_\d+__)", re.IGNORECASE)


def fold(name: object) -> str:
    """Letter case, the encoding of accents, and spaces for underscores do not make another name."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", str(name))).strip().casefold()


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(name))


def find(name: str, headers: Sequence[str]) -> str | None:
    matches = [h for h in headers if h == name] or [h for h in headers if fold(h) == fold(name)]
    if len(matches) > 1:
        raise BadInput(f"The columns {listing(matches)} could each be {name!r}. Rename or drop all but one.")
    return matches[0] if matches else None


def as_names(given: str | Iterable[str] | None, headers: Sequence[str] = ()) -> list[str]:
    """`a,b` is two columns, unless one is called just that."""
    if isinstance(given, str):
        return [given] if find(given, headers) else [name.strip() for name in given.split(",")]
    return [str(name) for name in given or ()]
