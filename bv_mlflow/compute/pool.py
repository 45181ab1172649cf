"""Every feature hands a list of refits to a model's pool, and gets predictions back in order."""

import hashlib
import logging
import math
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager

from ..errors import RefitFailed
from ..models.messages import UNCHANGED, Failure, Fit, Refit
from .backend import Batch, Outcome
from .cache import Cache
from .placement import Placement
from .progress import Progress

BATCH_SECONDS = 0.05
WORTH_KEEPING_SECONDS = 0.01

log = logging.getLogger(__name__)


class Pool:
    def __init__(
        self, label: str, placement: Placement, progress: Progress, cache: Cache | None, time_budget: float | None
    ) -> None:
        self.progress = progress
        self._label, self._placement, self._cache = label, placement, cache
        self._deadline = time.monotonic() + (time_budget or math.inf)
        self._seconds_per_row: dict[str, float] = {}
        self._held: dict[str, Fit] = {}
        self._validated: dict[str, Fit] = {}
        """The model's own fits that predict training rows: its measurement and its remedies both ask for them."""

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    @property
    def width(self) -> int:
        """How many refits run at once."""
        return self._placement.backend.width

    def run(self, refits: Iterable[Refit]) -> Generator[Fit, None, None]:
        """Stops at the first refit that fails."""
        with closing(self.attempt(refits)) as results:
            for result in results:
                if isinstance(result, RefitFailed):
                    raise result
                yield result

    def attempt(self, refits: Iterable[Refit]) -> Generator[Fit | RefitFailed, None, None]:
        with closing(self._outcomes(refits)) as outcomes:
            for refit, outcome in outcomes:
                yield outcome if isinstance(outcome, Fit) else self._failed(refit, outcome)

    @contextmanager
    def holding(self, refits: Iterable[Refit]) -> Iterator[None]:
        """Fits all of these side by side, and keeps them for callers that ask for a few at a time."""
        self._held = {_cache_name(refit): fit for refit, fit in self._outcomes(refits) if isinstance(fit, Fit)}
        try:
            yield
        finally:
            self._held = {}

    def _outcomes(self, refits: Iterable[Refit]) -> Generator[tuple[Refit, Outcome], None, None]:
        with closing(self._placement.backend.run(self._batches(refits), self._keep)) as batches:
            for batch in batches:
                for refit, outcome in zip(batch.refits, batch.outcomes or (), strict=True):
                    if not (self._held and _cache_name(refit) in self._held):
                        self.progress.advance(len(refit.rows))
                    yield refit, outcome

    def _batches(self, refits: Iterable[Refit]) -> Iterator[Batch]:
        waiting: list[Refit] = []
        seconds = 0.0
        for refit in refits:
            cached = self._known(refit)
            if not cached:
                waiting.append(refit)
                seconds += len(refit.rows) * self._seconds_per_row.get(refit.change.name, BATCH_SECONDS)
            if waiting and (cached or seconds >= BATCH_SECONDS):
                yield Batch(waiting)
                waiting, seconds = [], 0.0
            if cached:
                yield Batch([refit], [cached])
        if waiting:
            yield Batch(waiting)

    def _known(self, refit: Refit) -> Fit | None:
        if not (self._held or self._cache or _is_validated(refit)):
            return None
        name = _cache_name(refit)
        return self._held.get(name) or self._validated.get(name) or (self._cache.get(name) if self._cache else None)

    def _keep(self, batch: Batch) -> None:
        for refit, fit in zip(batch.refits, batch.outcomes or (), strict=True):
            if isinstance(fit, Fit):
                self._placement.note(refit, fit, self.progress.rows_left, self._deadline - time.monotonic())
                self._seconds_per_row[refit.change.name] = fit.seconds / len(refit.rows)
                if _is_validated(refit):
                    self._validated[_cache_name(refit)] = fit
                if self._cache and fit.seconds >= WORTH_KEEPING_SECONDS:
                    self._cache.put(_cache_name(refit), fit)

    def _failed(self, refit: Refit, failure: Failure) -> RefitFailed:
        log.debug(failure.traceback)
        model = f"{self._label} ({refit.change.name})" if refit.change.name else self._label
        error = RefitFailed(f"A refit of {model} on {len(refit.rows):,} rows failed. {failure.cause}")
        if failure.kind == "raised":
            error.n_rows = len(refit.rows)
        return error


def _is_validated(refit: Refit) -> bool:
    return refit.change == UNCHANGED and len(refit.train_rows) > 0


def _cache_name(refit: Refit) -> str:
    digest = hashlib.sha256(
        repr((refit.change, refit.seed, refit.hard_labels, refit.with_test_rows, refit.serve)).encode()
    )
    for rows in (refit.rows, refit.test_rows, refit.train_rows):
        digest.update(b"all" if rows is None else b"rows" + rows.tobytes())
    return digest.hexdigest()[:32]
