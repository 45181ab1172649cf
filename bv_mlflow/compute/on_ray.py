"""Refits on Ray workers that each serve one model. The data is put once, and retries are bounded."""

import logging
import math
import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from ..errors import BadInput, CouldNotFinish
from ..models import wire
from ..models.messages import Failure, FitData, Threads
from ..options import ComputeOptions
from . import bootstrap
from .backend import LOOK_AHEAD, Batch
from .launcher import package_sources
from .model import Model
from .process import too_slow
from .ray_access import RayAccess

ATTEMPTS = 3
WAIT_SECONDS = 0.25
ASKED_OF_AN_AUTOSCALER = 12
SAY_WAITING_SECONDS, NO_WORKER_SECONDS = 10, 1800

log = logging.getLogger(__name__)


@dataclass
class _Call:
    """A call that a worker has not answered yet. Without a batch, the worker is starting."""

    worker: Any
    batch: Batch | None = None
    sent_at: float = field(default_factory=time.monotonic)


class RayBackend:
    def __init__(
        self, model: Model, data: FitData, options: ComputeOptions, access: RayAccess, most_slots: float
    ) -> None:
        self._model, self._options, self._access, self._most_slots = model, options, access, most_slots
        self._idle: list[Any] = []
        self._calls: dict[Any, _Call] = {}
        self._waiting: deque[Batch] = deque()
        self._failed_starts, self._has_said_waiting = 0, False

        try:
            rows = wire.dumps(("use", data, Threads(every_pool=options.cpus_per_fit)), portable=model.is_isolated)
        except (TypeError, pickle.PicklingError) as error:
            raise BadInput(f"The data cannot be sent to Ray ({error}). Use workers=1.") from error
        setup = package_sources(), wire.dumps(model.environment), not options.fit_timeout
        self._start_arguments = [ray.put(part) for part in (*setup, wire.dumps(("unpack", model.ask("pack"))), rows)]

        cloudpickle.register_pickle_by_value(bootstrap)  # a node need not have this package
        resources = {"num_cpus": options.cpus_per_fit, "num_gpus": options.gpus_per_fit}
        self._actor = ray.remote(**resources)(bootstrap.RayActor)

    @property
    def width(self) -> int:
        """On a cluster that can grow, more workers are asked for than it has room for, so that it does."""
        cpus, gpus = self._options.cpus_per_fit, self._options.gpus_per_fit
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        slots = sum(int(min(n.get("CPU", 0) // cpus, n.get("GPU", 0) / gpus if gpus else math.inf)) for n in nodes)
        if not any(node.get("CPU") for node in nodes) or self._access.may_grow():
            slots = max(slots, self._options.workers or ASKED_OF_AN_AUTOSCALER)
        if not slots:
            raise BadInput(self._no_room)
        return int(min(slots, self._most_slots))

    @property
    def _no_room(self) -> str:
        return (
            f"No Ray node has {self._options.cpus_per_fit} CPUs and {self._options.gpus_per_fit:g} GPUs for a refit. "
            "Lower --cpus-per-fit or --gpus-per-fit, or add a node."
        )

    def run(self, batches: Iterator[Batch], done: Callable[[Batch], None]) -> Generator[Batch, None, None]:
        in_order: deque[Batch] = deque()
        slots = self.width
        self._waiting.clear()  # left by a run that was given up
        while True:
            while len(in_order) < LOOK_AHEAD * slots and (batch := next(batches, None)):
                in_order.append(batch)
                if batch.outcomes is None:
                    self._waiting.append(batch)
            if not in_order:
                return
            self._dispatch(slots)
            if in_order[0].outcomes is not None:
                yield in_order.popleft()
            else:
                for ended in self._collect():
                    done(ended)

    def close(self) -> None:
        cloudpickle.unregister_pickle_by_value(bootstrap)
        if self._access.head_answers():
            for worker in (*self._idle, *(call.worker for call in self._calls.values())):
                ray.kill(worker)

    def _dispatch(self, slots: int) -> None:
        """Only a worker that has started gets a batch, since another may wait long for a place."""
        while self._idle and self._waiting:
            worker, batch = self._idle.pop(), self._waiting.popleft()
            batch.attempts += 1
            self._calls[worker.exchange.remote(wire.dumps(("refit_each", batch.refits)))] = _Call(worker, batch)

        starting = sum(call.batch is None for call in self._calls.values())
        for _ in range(min(len(self._waiting) - starting, slots - len(self._calls))):
            worker = self._actor.remote()
            self._calls[worker.start.remote(*self._start_arguments)] = _Call(worker)

    def _collect(self) -> Iterator[Batch]:
        ready, _ = ray.wait(list(self._calls), timeout=WAIT_SECONDS)
        if not ready and not self._access.head_answers():
            raise CouldNotFinish("The Ray cluster's head node went away. Start it, and run the same command again.")

        if not ready:
            self._watch_for_a_first_worker()
        answers = {reference: _answer(reference) for reference in ready}
        timeout = self._options.fit_timeout
        for reference, call in self._calls.items():
            if timeout and call.batch and not ready and time.monotonic() - call.sent_at > timeout:
                answers[reference] = Failure(too_slow(timeout), kind="ended")

        for reference, answer in answers.items():
            call = self._calls.pop(reference)
            if isinstance(answer, Failure):
                ray.kill(call.worker)
                self._try_again(call.batch, answer)
            else:
                self._idle.append(call.worker)
                if call.batch:
                    call.batch.outcomes = answer
            if call.batch and call.batch.outcomes is not None:
                yield call.batch

    def _watch_for_a_first_worker(self) -> None:
        if any(call.batch for call in self._calls.values()):
            return
        waited = time.monotonic() - max(call.sent_at for call in self._calls.values())
        if waited > NO_WORKER_SECONDS:
            raise CouldNotFinish(f"No Ray worker started in {NO_WORKER_SECONDS // 60} minutes. {self._no_room}")
        if waited > SAY_WAITING_SECONDS and not self._has_said_waiting:
            self._has_said_waiting = True
            log.info("Waiting for Ray to start a worker, or a node for one")

    def _try_again(self, batch: Batch | None, failure: Failure) -> None:
        """The fault may have been the node's."""
        if batch is None:
            self._failed_starts += 1
            if failure.kind != "ended" or self._failed_starts >= ATTEMPTS * self.width:
                raise CouldNotFinish(
                    f"A Ray worker could not load {self._model.label}. {failure.cause.rstrip('.')}. "
                    "Check that every node has the model's libraries, and enough memory."
                )
        elif batch.attempts < ATTEMPTS:
            self._waiting.appendleft(batch)
        else:
            batch.outcomes = [replace(failure, cause=f"{failure.cause} It was tried {ATTEMPTS} times.")] * len(
                batch.refits
            )


def _answer(reference: Any) -> Any:
    try:
        return wire.loads_data(ray.get(reference))
    except RayTaskError as error:
        return Failure(str(error).strip().splitlines()[-1])
    except OutOfMemoryError:
        return Failure("It ran out of memory. Use fewer --workers, or a machine with more memory.", kind="ended")
    except RayError:
        return Failure(
            "Its worker process ended: it crashes, hangs or runs out of memory. Try it on its own.", kind="ended"
        )
