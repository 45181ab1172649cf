"""Refits one at a time, in the model's own process."""

from collections.abc import Callable, Generator, Iterator

import joblib

from ..data.sample import size_in_bytes
from ..models.messages import FitData, Threads
from ..options import ComputeOptions
from .backend import Batch
from .model import Model

BLAS_THREADS_FROM_BYTES = 50e6
"""On smaller tables BLAS threads mostly spin, which gains nothing and makes idle cores look busy."""


class LocalBackend:
    width = 1

    def __init__(self, model: Model, data: FitData, options: ComputeOptions) -> None:
        self._model, self._timeout = model, options.fit_timeout
        threads = Threads()
        if options.workers is None:
            # A forest shares its trees among threads at no cost, so it needs no second process.
            is_small = size_in_bytes(data.X) < BLAS_THREADS_FROM_BYTES
            threads = Threads(blas=1 if is_small else None, forests=joblib.cpu_count())
        model.use(data, threads)

    def run(self, batches: Iterator[Batch], done: Callable[[Batch], None]) -> Generator[Batch, None, None]:
        for batch in batches:
            if batch.outcomes is None:
                batch.outcomes = [self._model.answer("refit", refit, timeout=self._timeout) for refit in batch.refits]
                done(batch)
            yield batch

    def close(self) -> None:
        self._model.release()
