"""What all records share."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from ..stats.uncertain import Uncertain

Interval = tuple[float, float]
LARGEST_LOG = 50


class Record(BaseModel):
    """Something that is stored as JSON."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, defer_build=True, protected_namespaces=())


class Printable(Record):
    """A result that shows as its report does, in a terminal and in a notebook."""

    def __repr__(self) -> str:
        from ..report import terminal

        return terminal.as_text(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from ..report import pages

        return pages.notebook(self)


class Estimate(Record):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, number: Uncertain) -> "Estimate":
        low, high = number.interval()
        return cls(value=number.value, low=low, high=high)

    @classmethod
    def of_change(cls, log_ratio: Uncertain) -> "Estimate":
        """A relative change, which cannot fall under −100%."""
        value, low, high = np.expm1(np.minimum([log_ratio.value, *log_ratio.interval()], LARGEST_LOG)).tolist()
        return cls(value=value, low=low, high=high)

    @property
    def is_beyond_chance(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def chance(self) -> str:
        return "beyond chance" if self.is_beyond_chance else "within chance"


class Score(Estimate):
    """One of a team's own measures, with its 95% interval."""

    greater_is_better: bool
