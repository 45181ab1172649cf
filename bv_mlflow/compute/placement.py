"""Choosing where a model's refits run: in its own process at first, and on Ray once that is asked for or worth it."""

import math

import joblib
import psutil

from ..data.sample import size_in_bytes
from ..data.train_test import COPIES_PER_FIT
from ..models.messages import Fit, FitData, Refit
from ..options import ComputeOptions
from .backend import Backend
from .local import LocalBackend
from .model import Model
from .ray_access import RayAccess

RAY_PAYS_FROM_SECONDS = 5
"""What Ray must save to be worth starting and stopping."""
WARM_UP_SECONDS = 0.5
"""Less fitting than this may be imports warming up, and says nothing of the model's speed."""
WORKER_BYTES = 300e6


class Placement:
    def __init__(self, model: Model, data: FitData, options: ComputeOptions, ray: RayAccess) -> None:
        self._model, self._data, self._options, self._ray = model, data, options, ray
        self.local = LocalBackend(model, data, options)
        self._on_ray: Backend | None = None
        self._cores = joblib.cpu_count()
        self._seconds = self._cpu_seconds = 0.0
        self._rows = 0

    def note(self, refit: Refit, fit: Fit) -> None:
        self._seconds += fit.seconds
        self._cpu_seconds += fit.cpu_seconds
        self._rows += len(refit.rows)

    def backend(self, rows_ahead: int, seconds_left: float) -> Backend:
        if self._on_ray is None and (self._needs_ray() or self._ray_would_pay(rows_ahead, seconds_left)):
            self._ray.connect(self._local_slots())
            from .on_ray import RayBackend

            most_slots = min(
                self._options.workers or math.inf, math.inf if self._ray.is_given else room_for(self._data)
            )
            self._on_ray = RayBackend(self._model, self._data, self._options, self._ray, most_slots)
        return self._on_ray or self.local

    def close(self) -> None:
        self.local.close()
        if self._on_ray:
            self._on_ray.close()

    def _needs_ray(self) -> bool:
        options = self._options
        cannot_be_stopped_here = options.fit_timeout and not self._model.is_isolated
        if options.gpus_per_fit or cannot_be_stopped_here:
            return True
        return options.workers != 1 and (options.workers is not None or self._ray.is_given)

    def _ray_would_pay(self, rows_ahead: int, seconds_left: float) -> bool:
        if self._options.workers == 1 or self._seconds < WARM_UP_SECONDS:
            return False
        seconds_ahead = min(rows_ahead * self._seconds / self._rows, seconds_left)
        busy_cores = max(self._cpu_seconds / self._seconds, 1)
        return (
            seconds_ahead > RAY_PAYS_FROM_SECONDS
            and seconds_ahead * (1 - busy_cores / self._local_slots()) > RAY_PAYS_FROM_SECONDS
        )

    def _local_slots(self) -> int:
        return max(min(self._cores // self._options.cpus_per_fit, room_for(self._data)), 1)


def room_for(data: FitData) -> int:
    """How many fits this machine's free memory holds at once."""
    each = COPIES_PER_FIT * size_in_bytes(data.X) + WORKER_BYTES
    return max(int(psutil.virtual_memory().available // each), 1)
