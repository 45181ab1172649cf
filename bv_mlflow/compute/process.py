"""The driver's end of one model's process."""

import os
import re
import signal
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import IO, Any

import psutil

from ..models import wire
from ..models.code import is_installed
from ..models.messages import Failure
from .launcher import Launcher, search_path

POLL_SECONDS = 1
IDLE_SECONDS = 300
IDLE_CPU_SHARE = 0.02
HUNG = f"It hung: it did no work for {IDLE_SECONDS} s. If it waits on purpose, give --fit-timeout."
LAST_WORDS_BYTES = 50_000


def too_slow(timeout: float) -> str:
    return f"It took more than {timeout:g} s. Raise --fit-timeout, or make the model cheaper."


class IdleWatch:
    """Tells a process that hangs from one that is slow, by the CPU time of it and its children."""

    def __init__(self, pid: int) -> None:
        self._pid, self._since = pid, time.monotonic()
        self._cpu: float | None = None

    def has_hung(self) -> bool:
        if self._cpu is not None and time.monotonic() - self._since < IDLE_SECONDS:
            return False
        before, self._cpu, self._since = self._cpu, self._cpu_seconds(), time.monotonic()
        return before is not None and abs(self._cpu - before) < IDLE_CPU_SHARE * IDLE_SECONDS

    def _cpu_seconds(self) -> float:
        total = 0.0
        with suppress(psutil.Error):
            process = psutil.Process(self._pid)
            for member in (process, *process.children(recursive=True)):
                total += sum(member.cpu_times()[:4])
        return total


class ModelProcess:
    """Whatever ends the process, even with exit code 0, is the answer `Failure(kind="ended")`."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._pid = launcher, 0
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._connection, theirs = Pipe()
        with theirs:
            launcher.fork(theirs.fileno(), self._output.fileno())
        path = [entry for entry in search_path() if not is_installed(entry)]
        self.send(wire.dumps((str(Path.cwd()), path, launcher.variables())))

    @property
    def has_ended(self) -> bool:
        return self._connection.closed

    def exchange(self, request: Sequence[Any], timeout: float | None = None) -> Sequence[Any]:
        self.send(request)
        return self.receive(timeout)

    def send(self, request: Sequence[Any]) -> None:
        with suppress(OSError):  # `receive` says why
            wire.send(self._connection, request)

    def receive(self, timeout: float | None = None) -> Sequence[Any]:
        try:
            self._pid = self._pid or wire.loads_data(wire.receive(self._connection))
            if (cause := self._wait(timeout)) is None:
                return wire.receive(self._connection)
        except (EOFError, OSError):
            cause = self._why_it_ended()
        self.close()
        return wire.dumps(Failure(cause, kind="ended"))

    def kill(self) -> None:
        if self._pid and not self.has_ended:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._connection.close()
        self._output.close()

    def _wait(self, timeout: float | None) -> str | None:
        """None once there is an answer, and else why there will be none."""
        started, watch = time.monotonic(), IdleWatch(self._pid)
        while not self._connection.poll(min(POLL_SECONDS, timeout or POLL_SECONDS)):
            if not psutil.pid_exists(self._pid):  # a child of its own still holds the pipe
                return self._why_it_ended()
            if timeout and time.monotonic() - started >= timeout:
                return too_slow(timeout)
            if not timeout and watch.has_hung():
                return HUNG
        return None

    def _why_it_ended(self) -> str:
        if not self._pid:
            last_line = _last_words(self._launcher.output).strip().rpartition("\n")[2]
            return f"Its process could not start ({last_line}). Try another --model-env."
        # What a model prints may hold its secrets, so only the interpreter's own line is shown.
        fatal = re.search(r"Fatal Python error: (.*)", _last_words(self._output))
        how = f"crashed ({fatal[1]})" if fatal else "exited, or was killed for its memory"
        return f"Its process {how}. Try the model on its own, and with more memory."


def _last_words(output: IO[bytes]) -> str:
    size = os.fstat(output.fileno()).st_size
    return os.pread(output.fileno(), LAST_WORDS_BYTES, max(size - LAST_WORDS_BYTES, 0)).decode(errors="replace")
