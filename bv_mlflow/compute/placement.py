"""Choosing where a model's refits run: on Ray if that is asked for, and else on as much of this machine as pays."""

import math
from functools import cached_property

import joblib
import psutil

from ..data.sample import size_in_bytes
from ..data.train_test import COPIES_PER_FIT
from ..models.messages import Fit, FitData, Refit, Threads
from ..options import ComputeOptions
from .backend import Backend
from .local import LocalBackend
from .model import Model
from .ray_access import RayAccess

FORK_SECONDS, LAUNCH_SECONDS = 0.2, 0.8
"""What helpers must save. A logged model's are forked, and those of the caller's estimator import its libraries."""
WARM_UP_SECONDS = 0.15
"""Less fitting than this may be imports warming up, and says nothing of the model's speed."""
THREAD_YIELD = 0.6
"""What a further thread adds to a fit, since it spins much of the time."""
LARGE_BYTES = 150e6
"""Each helper holds the table several times over, so on a larger one they are left for the user to ask for."""
MOST_PROCESSES = 12
WORKER_BYTES = 300e6


class Placement:
    def __init__(self, model: Model, data: FitData, options: ComputeOptions, ray: RayAccess) -> None:
        self._model, self._data, self._options, self._ray = model, data, options, ray
        self._local = LocalBackend(model, data, options)
        self._on_ray: Backend | None = None
        self._may_widen = options.workers is None and not self._needs_ray and size_in_bytes(data.X) < LARGE_BYTES
        self._cores = joblib.cpu_count()
        self._seconds = self._cpu_seconds = 0.0
        self._rows = 0

    @property
    def backend(self) -> Backend:
        if self._needs_ray and self._on_ray is None:
            self._ray.connect(self._slots())
            from .on_ray import RayBackend

            room = math.inf if self._ray.is_given else room_for(self._data)
            most_slots = min(self._options.workers or math.inf, room)
            self._on_ray = RayBackend(self._model, self._data, self._options, self._ray, most_slots)
        return self._on_ray or self._local

    def note(self, refit: Refit, fit: Fit, rows_ahead: int, seconds_left: float) -> None:
        self._seconds += fit.seconds
        self._cpu_seconds += fit.cpu_seconds
        self._rows += len(refit.rows)
        if self._may_widen and self._helpers_would_pay(min(rows_ahead * self._seconds / self._rows, seconds_left)):
            self._may_widen, width = False, min(self._slots(), MOST_PROCESSES)
            if width > 1:
                self._local.widen(width, Threads(every_pool=self._cores // width))

    def close(self) -> None:
        self._local.close()
        if self._on_ray:
            self._on_ray.close()

    @cached_property
    def _needs_ray(self) -> bool:
        options = self._options
        cannot_be_stopped_here = options.fit_timeout and not self._model.is_isolated
        if options.gpus_per_fit or cannot_be_stopped_here:
            return True
        return options.workers != 1 and (options.workers is not None or self._ray.is_given)

    def _helpers_would_pay(self, seconds_ahead: float) -> bool:
        if self._seconds < WARM_UP_SECONDS:
            return False
        more_threads = max(self._cpu_seconds / self._seconds - 1, 0)
        saved = seconds_ahead * (1 - (1 + THREAD_YIELD * more_threads) / self._cores)
        return saved > (FORK_SECONDS if self._model.is_isolated else LAUNCH_SECONDS)

    def _slots(self) -> int:
        return max(min(self._cores // self._options.cpus_per_fit, room_for(self._data)), 1)


def room_for(data: FitData) -> int:
    """How many fits this machine's free memory holds at once."""
    each = COPIES_PER_FIT * size_in_bytes(data.X) + WORKER_BYTES
    return max(int(psutil.virtual_memory().available // each), 1)
