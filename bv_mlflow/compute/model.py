"""A model as the driver sees it: a description, and something that answers requests."""

import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import BadInput, CouldNotFinish
from ..models import code, wire
from ..models.messages import Description, Failure, FitData, Logged, Threads
from .cache import Cache, fingerprint
from .environments import Environment
from .launcher import Launcher, search_path
from .process import ModelProcess
from .requirements import installed_versions

log = logging.getLogger(__name__)


class Model(ABC):
    label: str
    description: Description
    environment: Environment | None = None
    """None is the present one."""
    is_isolated: bool

    @abstractmethod
    def answer(self, request: str, *arguments: Any, timeout: float | None = None) -> Any:
        """What that method of `Host` gives, or a `Failure`."""

    @abstractmethod
    def use(self, data: FitData, threads: Threads) -> None:
        """Sets the rows that later requests refer to."""

    @abstractmethod
    def limit(self, threads: Threads) -> None:
        """Changes the threads alone."""

    @abstractmethod
    def launcher(self) -> Launcher:
        """From which more processes for this model are forked."""

    @abstractmethod
    def release(self) -> None:
        """Frees the rows and the process. A later request starts another."""

    def ask(self, request: str, *arguments: Any) -> Any:
        return self.checked(self.answer(request, *arguments))

    def checked(self, answer: Any) -> Any:
        if not isinstance(answer, Failure):
            return answer
        log.debug(answer.traceback)
        message = f"{self.label}: {answer.cause}" if self.is_isolated else answer.cause
        raise BadInput(message) if answer.kind == "bad input" else CouldNotFinish(message)


class CallersModel(Model):
    """An estimator that the caller holds, and so is in this process already."""

    is_isolated = False

    def __init__(self, estimator: Any) -> None:
        from ..models.host import Host

        self.label, self._host = f"the {type(estimator).__name__}", Host()
        self._launcher: Launcher | None = None
        self.description = self.ask("adopt", estimator)

    def answer(self, request: str, *arguments: Any, timeout: float | None = None) -> Any:
        return self._host.answer(request, *arguments)

    def use(self, data: FitData, threads: Threads) -> None:
        self._host.use(data, threads)

    def limit(self, threads: Threads) -> None:
        self._host.limit(threads)

    def launcher(self) -> Launcher:
        self._launcher = self._launcher or Launcher(libraries=())
        return self._launcher

    def release(self) -> None:
        self._host.release()
        if self._launcher:
            self._launcher.close()
        self._launcher = None


class IsolatedModel(Model):
    """A logged model. It is loaded only in a process of its own, and only once something is asked of it."""

    is_isolated = True

    def __init__(
        self,
        label: str,
        logged: Logged,
        identity: str,
        environment: Environment | None,
        launcher: Callable[[], Launcher],
    ) -> None:
        """`identity` covers all that `logged` holds."""
        self.label, self.environment, self._logged, self._launcher = label, environment, logged, launcher
        self._process: ModelProcess | None = None
        self._rows: tuple[FitData, Threads] | None = None
        self._has_rows = False

        libraries = environment.key if environment else installed_versions()
        self._cache = Cache("descriptions")
        self._key = fingerprint(__version__, identity, libraries, sys.version, search_path(), Path.cwd())
        cached = self._cache.get(self._key)
        if cached and _has_the_same_code(cached):
            self.description = cached
        else:
            self.description = self._start()
            self._cache.put(self._key, self.description)

    def answer(self, request: str, *arguments: Any, timeout: float | None = None) -> Any:
        if self._process is None or self._process.has_ended:
            self._start()
        if self._rows and not self._has_rows:
            self.checked(self._exchange("use", *self._rows))
            self._has_rows = True
        return self._exchange(request, *arguments, timeout=timeout)

    def use(self, data: FitData, threads: Threads) -> None:
        self._rows, self._has_rows = (data, threads), False

    def limit(self, threads: Threads) -> None:
        assert self._rows is not None
        if threads != self._rows[1]:
            self._rows = self._rows[0], threads
            self.ask("limit", threads)

    def launcher(self) -> Launcher:
        return self._launcher()

    def release(self) -> None:
        if self._process:
            self._process.close()
        self._process = self._rows = None

    def _start(self) -> Description:
        self._process, self._has_rows = ModelProcess(self._launcher()), False
        answer = self._exchange("load", self._logged)
        if isinstance(answer, Failure):
            self.release()
        return self.checked(answer)

    def _exchange(self, *request: Any, timeout: float | None = None) -> Any:
        assert self._process is not None
        return wire.loads_data(self._process.exchange(wire.dumps(request), timeout))


def _has_the_same_code(description: Description) -> bool:
    """Whether each module is unchanged, and no new one hides it."""
    for name, file in description.code_files.items():
        found = None if "." in name else PathFinder.find_spec(name, [str(Path.cwd()), *search_path()])
        is_hidden = found is not None and found.origin not in (None, file)
        if is_hidden or not Path(file).is_file() or code.digest(file) != description.code[name]:
            return False
    return True
