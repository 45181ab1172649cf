"""Refits on this machine: in the model's own process at first, and also in helpers once the work is worth it."""

import pickle
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import joblib

from ..data.sample import size_in_bytes
from ..errors import describe
from ..models import wire
from ..models.messages import Failure, FitData, Threads
from ..options import ComputeOptions
from .backend import LOOK_AHEAD, Batch, Outcome
from .launcher import Launcher
from .model import Model
from .process import ModelProcess

Ended = tuple[Batch, list[Outcome]]
BLAS_THREADS_FROM_BYTES = 50e6
"""On smaller tables BLAS threads mostly spin, which gains nothing and makes idle cores look busy."""


class LocalBackend:
    def __init__(self, model: Model, data: FitData, options: ComputeOptions) -> None:
        self._model, self._data, self._timeout = model, data, options.fit_timeout
        self._helpers: list[Helper] = []
        self._waiting, self._ended = queue.SimpleQueue[Batch | None](), queue.SimpleQueue[Ended]()
        threads = Threads()
        if options.workers is None:
            # A forest shares its trees among threads at no cost, so it needs no second process.
            is_small = size_in_bytes(data.X) < BLAS_THREADS_FROM_BYTES
            threads = Threads(blas=1 if is_small else None, forests=joblib.cpu_count())
        self._alone = self._shared = threads
        model.use(data, threads)

    @property
    def width(self) -> int:
        return 1 + len(self._helpers)

    def widen(self, width: int, threads: Threads) -> None:
        """Helpers start while the model's own process goes on. A model that cannot be sent stays alone."""
        packed = self._model.answer("pack")
        if isinstance(packed, Failure):
            return
        with suppress(TypeError, pickle.PicklingError):
            setup = wire.dumps(("unpack", packed)), wire.dumps(("use", self._data, threads), self._model.is_isolated)
            launcher = self._model.launcher()
            self._helpers = [
                Helper(launcher, setup, self._waiting, self._ended, self._timeout) for _ in range(width - 1)
            ]
            self._shared = threads

    def run(self, batches: Iterator[Batch], done: Callable[[Batch], None]) -> Generator[Batch, None, None]:
        in_order: deque[Batch] = deque()
        try:
            while True:
                while len(in_order) < (LOOK_AHEAD * self.width if self._helpers else 1) and (
                    batch := next(batches, None)
                ):
                    in_order.append(batch)
                    if batch.outcomes is None:
                        self._waiting.put(batch)
                if not in_order:
                    return
                if in_order[0].outcomes is not None:
                    yield in_order.popleft()
                else:
                    ended, outcomes = self._work_or_wait(is_alone=len(in_order) == 1)
                    ended.outcomes = outcomes
                    done(ended)
        finally:
            while self._next_waiting():
                pass

    def close(self) -> None:
        for helper in self._helpers:
            self._waiting.put(None)
            helper.stop()
        self._model.release()

    def _work_or_wait(self, is_alone: bool) -> Ended:
        if not self._ended.empty() or (batch := self._next_waiting()) is None:
            return self._ended.get()
        self._model.limit(self._alone if is_alone else self._shared)
        return batch, [self._model.answer("refit", refit, timeout=self._timeout) for refit in batch.refits]

    def _next_waiting(self) -> Batch | None:
        with suppress(queue.Empty):
            return self._waiting.get_nowait()
        return None


class Helper:
    """One more process for a model, with a thread that feeds it. If it ends, the others do the rest."""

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
