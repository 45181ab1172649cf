"""What a place to run refits must do."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..models.messages import Failure, Fit, Refit

Outcome = Fit | Failure
LOOK_AHEAD = 4
"""Batches held for each slot while an earlier one is still running."""


@dataclass
class Batch:
    """Refits that travel together, because each is tiny."""

    refits: list[Refit]
    outcomes: Sequence[Outcome] | None = None
    attempts: int = 0


class Backend(Protocol):
    @property
    def width(self) -> int:
        """How many batches run at once."""

    def run(self, batches: Iterator[Batch], done: Callable[[Batch], None]) -> Generator[Batch, None, None]:
        """Gives the batches in order, with their outcomes. `done` hears of each as it ends, whatever its turn."""

    def close(self) -> None: ...
