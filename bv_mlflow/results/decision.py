"""A gate's decision, as it is stored."""

from typing import Literal

from .policy import Policy
from .record import Interval, Record


class GateCheck(Record):
    name: str
    outcome: Literal["passed", "failed", "could not run"]
    value: float | str | None = None
    limit: float | str | None = None
    interval: Interval | None = None
    relative: bool = False
    detail: str = ""


class Decision(Record):
    checks: list[GateCheck]
    against: str | None
    """The champion's version, if there was one."""
    against_run_id: str | None = None
    note: str
    policy: Policy
    promoted: str | None = None
    """The alias that was moved. Set after the evidence is stored, so only the caller sees it."""

    @property
    def passed(self) -> bool:
        return all(check.outcome == "passed" for check in self.checks)
