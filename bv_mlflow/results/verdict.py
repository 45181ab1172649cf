"""The verdicts, and the checks behind a mismatch."""

from enum import StrEnum
from typing import Literal

from .record import Record


class Verdict(StrEnum):
    """Which term is high. `mismatch` means that a check failed, and `inconclusive` that the intervals are too wide."""

    UNDERFIT = "underfit"
    OVERFIT = "overfit"
    BOTH = "both"
    BALANCED = "balanced"
    MISMATCH = "mismatch"
    INCONCLUSIVE = "inconclusive"


class Check(Record):
    code: str
    title: str
    state: Literal["passed", "failed", "not applicable"]
    detail: str
