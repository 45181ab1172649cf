"""Where refits run. Every feature hands a list of refits to a pool, and gets predictions back in order."""

import logging
import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import TYPE_CHECKING, Self

import psutil
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from ..data.sample import size_in_bytes
from ..data.train_test import COPIES_PER_FIT
from ..errors import RefitFailed, redact
from ..models import fit
from ..models.estimators import no_autolog
from ..models.fit import Data, Fit, Refit
from ..options import ComputeOptions
from .cache import Cache
from .progress import Progress
from .ray_session import RaySession, caller_started_ray

if TYPE_CHECKING:
    from .on_ray import Batch, RayRunner

RAY_PAYS_FROM_SECONDS = 5
"""What Ray must save to be worth starting and stopping."""
BLAS_THREADS_FROM_BYTES = 50e6
"""On smaller tables BLAS threads mostly spin, which gains nothing and makes idle cores look busy."""
FOREST_THREADS_FROM_ROWS = 1000
BATCH_SECONDS = 0.05
WORKER_BYTES = 300e6

log = logging.getLogger(__name__)


class Pool:
    """Starts in this process, and moves to Ray if told to, or once the work ahead is seen to be worth it."""

    def __init__(self, options: ComputeOptions, time_budget: float | None) -> None:
        self._time_budget = time_budget
        self.cache: Cache | None = None
        self.progress = Progress(options.progress)
        self._options, self._cores = options, cpu_count()
        self._undo = ExitStack()
        self._session: RaySession | None = None
        self._runner: RayRunner | None = None
        self._seconds_per_row: dict[str, float] = {}
        self._wall = self._cpu = 0.0
        self._rows = 0
        self.start_clock()

        address = options.ray_address or os.environ.get("RAY_ADDRESS")
        self._address = None if address == "local" else address
        self._borrowed = caller_started_ray()
        self._must_use_ray = bool(options.fit_timeout or options.gpus_per_fit) or (
            options.workers != 1 and bool(options.workers or self._address or self._borrowed)
        )

    def __enter__(self) -> Self:
        self._undo.enter_context(no_autolog())
        self._undo.callback(self.progress.close)
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def start_clock(self) -> None:
        self._deadline = time.monotonic() + (self._time_budget or float("inf"))

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def width(self, data: Data) -> int:
        """How many refits run at once."""
        runner = self._ray(data)
        if runner is None:
            return 1
        return runner.slots() if self._address or self._borrowed else min(runner.slots(), self._room_for(data))

    def run(self, data: Data, refits: Iterable[Refit]) -> Generator[Fit, None, None]:
        """Stops at the first refit that fails."""
        with closing(self.attempt(data, refits)) as results:
            for result in results:
                if isinstance(result, RefitFailed):
                    raise result
                yield result

    def attempt(self, data: Data, refits: Iterable[Refit]) -> Generator[Fit | RefitFailed, None, None]:
        refits = iter(refits)
        for refit in refits:
            if runner := self._ray(data):
                yield from self._run_on_ray(runner, data, chain([refit], refits))
                return
            result = self._cached(refit) or self._run_here(refit, data)
            self.progress.advance(len(refit.rows))
            yield result

    def _run_here(self, refit: Refit, data: Data) -> Fit | RefitFailed:
        if not self._rows and self._options.workers is None and size_in_bytes(data.X) < BLAS_THREADS_FROM_BYTES:
            self._undo.enter_context(threadpool_limits(1, "blas"))
        # A forest shares its trees among threads at no cost, so it needs no second process.
        threaded = self._options.workers is None and len(refit.rows) >= FOREST_THREADS_FROM_ROWS
        cpu_before = time.process_time()
        try:
            result = fit.run(refit, data, dict.fromkeys(refit.recipe.forest_jobs if threaded else (), self._cores))
        except Exception as error:
            failure = RefitFailed.of(refit.recipe.name, len(refit.rows), fit.describe(error))
            failure.__cause__ = error
            return failure
        self._wall += result.seconds
        self._cpu += time.process_time() - cpu_before
        self._rows += len(refit.rows)
        self._keep(refit, result)
        return result

    def _run_on_ray(self, runner: "RayRunner", data: Data, refits: Iterator[Refit]) -> Iterator[Fit | RefitFailed]:
        def keep(batch: "Batch") -> None:
            for refit, result in zip(batch.refits, batch.results or (), strict=True):
                if isinstance(result, Fit):
                    self._keep(refit, result)

        with closing(runner.run(data, self._batches(refits), self.width(data), keep)) as batches:
            for batch in batches:
                for refit, result in zip(batch.refits, batch.results or (), strict=True):
                    self.progress.advance(len(refit.rows))
                    yield result

    def _batches(self, refits: Iterator[Refit]) -> Iterator["Batch"]:
        """Tiny fits travel together."""
        from .on_ray import Batch

        waiting: list[Refit] = []
        seconds = 0.0
        for refit in refits:
            cached = self._cached(refit)
            if not cached:
                waiting.append(refit)
                seconds += len(refit.rows) * self._seconds_per_row.get(refit.recipe.name, BATCH_SECONDS)
            if waiting and (cached or seconds >= BATCH_SECONDS):
                yield Batch(waiting)
                waiting, seconds = [], 0.0
            if cached:
                yield Batch([refit], [cached])
        if waiting:
            yield Batch(waiting)

    def _cached(self, refit: Refit) -> Fit | None:
        return self.cache.get(refit) if self.cache else None

    def _keep(self, refit: Refit, result: Fit) -> None:
        self._seconds_per_row[refit.recipe.name] = result.seconds / len(refit.rows)
        if self.cache:
            self.cache.put(refit, result)

    def _ray(self, data: Data) -> "RayRunner | None":
        if self._runner or not (self._must_use_ray or self._ray_would_pay(data)):
            return self._runner
        if not self._borrowed:
            log.info(f"Joining Ray at {redact(self._address)}" if self._address else "Starting Ray on this machine")
            cpus = (self._options.workers or self._local_slots(data)) * self._options.cpus_per_fit
            self._session = RaySession(self._address, cpus, wants_gpus=self._options.gpus_per_fit > 0)
            self._undo.callback(self._session.close)
            self._session.wait()
        from .on_ray import RayRunner, code_by_value

        self._undo.enter_context(code_by_value())
        self._runner = RayRunner(self._options, self._session.answers if self._session else lambda: True)
        return self._runner

    def _ray_would_pay(self, data: Data) -> bool:
        if self._options.workers == 1 or self._wall < 0.5:  # less than that may be imports warming up
            return False
        ahead = min(self.progress.rows_left * self._wall / self._rows, self._deadline - time.monotonic())
        busy_cores = max(self._cpu / self._wall, 1)
        return (
            ahead > RAY_PAYS_FROM_SECONDS and ahead * (1 - busy_cores / self._local_slots(data)) > RAY_PAYS_FROM_SECONDS
        )

    def _local_slots(self, data: Data) -> int:
        return max(min(self._cores // self._options.cpus_per_fit, self._room_for(data)), 1)

    def _room_for(self, data: Data) -> int:
        return max(int(psutil.virtual_memory().available // (COPIES_PER_FIT * size_in_bytes(data.X) + WORKER_BYTES)), 1)
