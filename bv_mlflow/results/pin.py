"""The record of a pinned test set."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ..values import day
from .record import Record

PIN_FORMAT = 2
"""2 added pins of the newest rows, and `repeats_are_meant`."""
ORIGINS = {
    "test-data": "given as",
    "split": "cut before training from",
    "cut": "cut by a first run from",
    "newest": "the newest of",
}


class Roles(Record):
    """Column names, under the names of the options that set them."""

    target: list[str] = []  # noqa: RUF012
    group_column: list[str] = []  # noqa: RUF012
    time_column: list[str] = []  # noqa: RUF012
    weight_column: list[str] = []  # noqa: RUF012
    true_values_column: list[str] = []  # noqa: RUF012
    id_column: list[str] = []  # noqa: RUF012

    def names(self, *roles: str) -> list[str]:
        return list(dict.fromkeys(name for role in roles or type(self).model_fields for name in getattr(self, role)))


class PinInfo(Record):
    format_version: int = PIN_FORMAT
    hash: str
    origin: Literal["test-data", "split", "cut", "newest"]
    """A file of its own, cut by `pin`, cut by a first run, or the newest rows at a gate."""
    source: str
    roles: Roles
    features: list[str]
    n_rows: int
    n_remaining: int | None = None
    cut_off: str | None = None
    repeats_are_meant: bool = False
    created_ms: int = 0
    run_id: str | None = None

    @property
    def in_words(self) -> str:
        when = f" on {day(self.created_ms)}" if self.created_ms else ""
        return f"{self.n_rows:,} rows, {ORIGINS[self.origin]} {self.source}{when}"


@dataclass(frozen=True)
class Pin:
    info: PinInfo
    rows: pd.DataFrame
    controls: pd.DataFrame
    """Some of the rows that were left. Finding them in a file shows that its values are as they were."""
