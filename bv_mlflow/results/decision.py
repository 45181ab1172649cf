"""A gate's decision, as it is stored."""

from typing import Literal

from .policy import Policy
from .record import Interval, Record

CheckOutcome = Literal["passed", "failed", "could not judge", "could not run"]
"""The last is found only in format 1, where it meant a rejection."""
GateOutcome = Literal["passed", "rejected", "could not judge"]


class GateCheck(Record):
    name: str
    outcome: CheckOutcome
    value: float | str | None = None
    limit: float | str | None = None
    interval: Interval | None = None
    relative: bool = False
    detail: str = ""
    """Where the gate could not judge: what would settle it."""
    against: str | None = None
    """The version that the candidate was compared with."""


class Decision(Record):
    checks: list[GateCheck]
    against: str | None
    """The champion's version, if there was one."""
    against_run_id: str | None = None
    note: str
    policy: Policy
    alias: str | None = None
    """The alias that the candidate was judged for."""
    promoted: str | None = None
    """The alias that was moved. Set after the evidence is stored, so only the caller sees it."""

    @property
    def outcome(self) -> GateOutcome:
        outcomes = {check.outcome for check in self.checks}
        if outcomes & {"failed", "could not run"}:
            return "rejected"
        return "could not judge" if "could not judge" in outcomes else "passed"

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def deciding(self) -> list[GateCheck]:
        """The checks that did not pass, those that failed first."""
        unmet = [check for check in self.checks if check.outcome != "passed"]
        return sorted(unmet, key=lambda check: check.outcome == "could not judge")
