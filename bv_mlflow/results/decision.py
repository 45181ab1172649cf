"""A gate's decision, as it is stored."""

from typing import Literal

from pydantic import Field

from .formats import RESULT_FORMAT
from .policy import Policy
from .record import Estimate, Interval, Record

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
    rule: Literal["rival", "recall", "constant", "variance", "slice", "metric", "verdict", "evidence"] = "evidence"
    subject: str = ""
    """The measure, for a check against a rival or a constant."""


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
    """The alias that was moved."""
    term_gaps: dict[str, Estimate] = Field(default_factory=dict)
    """How much higher each term is than the champion's, as a share of the champion's loss."""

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


class DecisionEntry(Record):
    """One line of the gate's lasting record. Its fields are the tags of a run."""

    format_version: int = RESULT_FORMAT
    model: str
    version: str
    version_created: int
    """A copy of a version has another time, and so none of its decisions."""
    alias: str | None
    outcome: GateOutcome
    reason: str = ""
    against: str | None = None
    """The version that held the alias."""
    rivals: str | None = None
    best: str | None = None
    """The best version to have held the alias, once this decision is carried out."""
    test_set: str | None = None
    pinned: str | None = None
    """The model's pin at the time, where `test_set` was one of newer rows."""
    run_id: str | None = None
    promoted: bool = False
    time: int = 0
