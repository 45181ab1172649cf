"""One more process for a model on this machine."""

import queue
import threading
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ..errors import describe
from ..models import wire
from ..models.messages import Failure
from .backend import Batch, Outcome
from .launcher import Launcher
from .process import ModelProcess

Ended = tuple[Batch, list[Outcome]]


class Helper:
    """A thread feeds it the batches that wait. If it ends, the others do the rest."""

    def __init__(
        self,
        launcher: Launcher,
        setup: Sequence[Any],
        waiting: "queue.SimpleQueue[Batch | None]",
        ended: "queue.SimpleQueue[Ended]",
        timeout: float | None,
    ) -> None:
        self._process, self._timeout = ModelProcess(launcher), timeout
        threading.Thread(target=self._serve, args=(setup, waiting, ended), daemon=True).start()

    def stop(self) -> None:
        self._process.kill()

    def _serve(self, setup: Sequence[Any], waiting: Any, ended: Any) -> None:
        with closing(self._process):
            if any(self._answer(request) is not None for request in setup):
                return
            while not self._process.has_ended and (batch := waiting.get()):
                outcomes: list[Any] = []
                for refit in batch.refits:
                    request = wire.dumps(("refit", refit))
                    outcomes.append(outcomes[-1] if self._process.has_ended else self._answer(request, self._timeout))
                ended.put((batch, outcomes))

    def _answer(self, request: Sequence[Any], timeout: float | None = None) -> Any:
        try:
            return wire.loads_data(self._process.exchange(request, timeout))
        except Exception as error:  # or the batch would be waited for without end
            return Failure(describe(error))
