"""Refits on this machine: in the model's own process at first, and also in helpers once the work is worth it."""

import pickle
import queue
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

import joblib

from ..data.sample import size_in_bytes
from ..models import wire
from ..models.messages import Failure, FitData, Threads
from ..options import ComputeOptions
from .backend import LOOK_AHEAD, Batch
from .helper import Ended, Helper
from .model import Model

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
