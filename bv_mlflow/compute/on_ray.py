"""Refits as Ray tasks: the data is put once, results come back in order, and retries are bounded."""

import site
import sys
import sysconfig
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError
from sklearn import get_config

from ..errors import BadInput, CouldNotFinish, RefitFailed
from ..models import fit
from ..models.fit import Data, Fit, Refit
from ..options import ComputeOptions

ATTEMPTS = 3
LOOK_AHEAD = 4
"""Batches held for each slot while an earlier one is still running."""


@dataclass
class Batch:
    refits: list[Refit]
    results: Sequence[Fit | RefitFailed] | None = None
    attempts: int = 0
    sent_at: float = 0


class RayRunner:
    def __init__(self, options: ComputeOptions, head_answers: Callable[[], bool]) -> None:
        self._options, self._head_answers = options, head_answers
        self._stored: dict[int, tuple[object, Any]] = {}
        resources = {"num_cpus": options.cpus_per_fit, "num_gpus": options.gpus_per_fit}
        self._task = ray.remote(**resources, max_retries=0)(fit.run_on_worker)

    def slots(self) -> int:
        cpus, gpus = self._options.cpus_per_fit, self._options.gpus_per_fit
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        slots = sum(int(min(n.get("CPU", 0) // cpus, n.get("GPU", 0) / gpus if gpus else 1e9)) for n in nodes)
        if not slots:
            raise BadInput(
                f"No Ray node has {cpus} CPUs and {gpus:g} GPUs for a refit. Lower --cpus-per-fit or "
                "--gpus-per-fit, or add a node."
            )
        return min(slots, self._options.workers or slots)

    def run(
        self, data: Data, batches: Iterator[Batch], slots: int, done: Callable[[Batch], None]
    ) -> Generator[Batch, None, None]:
        """`done` hears of each batch as it ends, whatever its turn.

        Batches that are no longer wanted run out, or end with the session: `ray.cancel` can abort the driver.
        """
        in_order: deque[Batch] = deque()
        running: dict[Any, Batch] = {}
        while True:
            while len(running) < slots and len(in_order) < LOOK_AHEAD * slots and (batch := next(batches, None)):
                in_order.append(batch)
                if batch.results is None:
                    running[self._send(batch, data)] = batch
            if not in_order:
                return
            if in_order[0].results is not None:
                yield in_order.popleft()
                continue
            for task in self._finished(list(running)):
                batch = running.pop(task)
                batch.results = self._receive(task, batch)
                if batch.results is None:
                    running[self._send(batch, data)] = batch
                else:
                    done(batch)

    def _send(self, batch: Batch, data: Data) -> Any:
        options = self._options
        batch.attempts, batch.sent_at = batch.attempts + 1, time.monotonic()
        fields = [{name: value for name, value in vars(refit).items() if name != "recipe"} for refit in batch.refits]
        recipes = [self._once(refit.recipe) for refit in batch.refits]
        return self._task.remote(
            fields, self._once(data), get_config(), options.cpus_per_fit, options.fit_timeout, *recipes
        )

    def _once(self, thing: object) -> Any:
        """Its place in the object store. The thing is held too, so that no other gets its id."""
        if id(thing) not in self._stored:
            try:
                self._stored[id(thing)] = thing, ray.put(thing)
            except TypeError as error:
                cause = str(error.__cause__ or error).splitlines()[0]
                raise BadInput(f"The model or the data cannot be sent to Ray ({cause}). Use workers=1.") from error
        return self._stored[id(thing)][1]

    def _finished(self, tasks: list[Any]) -> list[Any]:
        ready, _ = ray.wait(tasks, timeout=1)
        if not ready and not self._head_answers():
            raise CouldNotFinish("The Ray cluster's head node went away. Start it, and run the same command again.")
        return ready

    def _receive(self, task: Any, batch: Batch) -> Sequence[Fit | RefitFailed] | None:
        """None asks for another attempt."""
        try:
            return [
                RefitFailed.of(refit.recipe.name, len(refit.rows), result) if isinstance(result, str) else Fit(*result)
                for refit, result in zip(batch.refits, ray.get(task), strict=True)
            ]
        except RayTaskError as error:
            cause = str(error).strip().splitlines()[-1]
            raise CouldNotFinish(
                f"A Ray worker could not load the job ({cause}). Install the model's libraries on every node."
            ) from error
        except RayError as error:
            timeout = self._options.fit_timeout
            if timeout and time.monotonic() - batch.sent_at >= timeout:
                cause = f"took more than {timeout:g} s. Raise --fit-timeout, or make the model cheaper"
            elif isinstance(error, OutOfMemoryError):
                cause = "ran out of memory. Use fewer --workers, or a machine with more memory"
            else:
                cause = "ended its worker process. The model crashes or runs out of memory: try it on its own"
            if batch.attempts < ATTEMPTS:
                return None
            return [
                RefitFailed(f"A refit of {r.recipe.name} failed {ATTEMPTS} times: it {cause}.") for r in batch.refits
            ]


@contextmanager
def code_by_value() -> Iterator[None]:
    """Send this package, and modules that are not installed, with the tasks: workers may not have them."""
    installed = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    files = {
        name: vars(module).get("__file__") for name, module in list(sys.modules.items()) if hasattr(module, "__dict__")
    }
    local = {name: file for name, file in files.items() if isinstance(file, str) and not file.startswith(installed)}
    compiled = {name.partition(".")[0] for name, file in local.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    names = {name for name in local if name.partition(".")[0] not in compiled} | {__name__.partition(".")[0]}
    names -= {"__main__", *cloudpickle.cloudpickle.list_registry_pickle_by_value()}
    modules = [sys.modules[name] for name in names if sys.modules[name].__name__ == name]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
