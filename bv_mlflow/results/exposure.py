"""Whether a version's registered weights were trained on the test rows."""

from typing import Literal

from .record import Record


class Exposure(Record):
    state: Literal["unseen", "seen", "unknown"] = "unknown"
    has_more_rows: bool = False
    """Whether it was trained on more rows than its refits can be."""
    has_frozen_parts: bool = False
    why_no_stand_in: str = ""
    """For a version that has seen them: why its refits cannot answer for its weights."""

    @property
    def refits_stand_in(self) -> bool:
        return self.state == "seen" and not self.why_no_stand_in

    @property
    def note(self) -> str:
        if self.refits_stand_in:
            return "The registered model was trained on the test rows, so its refits without them stand in for it."
        return (
            f"The registered model was trained on the test rows, and {self.why_no_stand_in}."
            if self.state == "seen"
            else ""
        )
