"""What runs on a Ray worker. Each serves one model: itself in the present environment, and else through a child."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from ..errors import BadInput
from ..models import wire
from ..models.messages import Failure
from .launcher import Launcher
from .process import POLL_SECONDS, IdleWatch, ModelProcess


class Worker:
    def start(self, environment: Sequence[Any], watch_for_hangs: bool, *requests: Sequence[Any]) -> Sequence[Any]:
        """Gives the first failure, or else None."""
        self._watch_for_hangs = watch_for_hangs
        self._process: ModelProcess | None = None
        if logged := wire.loads(environment):
            try:
                self._process = ModelProcess(Launcher(logged.python_path(), libraries=()))
            except BadInput as error:
                return wire.dumps(Failure(str(error)))
        else:
            from ..models.host import Host

            self._host = Host()

        for request in requests:
            answer = self.exchange(request)
            if wire.loads_data(answer) is not None:
                return answer
        return wire.dumps(None)

    def exchange(self, request: Sequence[Any]) -> Sequence[Any]:
        if self._process:
            return self._process.exchange(request, None if self._watch_for_hangs else math.inf)
        with _ending_if_hung() if self._watch_for_hangs else nullcontext():
            return wire.dumps(self._host.answer(*wire.loads(request)))


@contextmanager
def _ending_if_hung() -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        idle = IdleWatch(os.getpid())
        while not done.wait(POLL_SECONDS):
            if idle.has_hung():
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
