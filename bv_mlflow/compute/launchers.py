"""The launchers of one command: one for each environment."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .launcher import Launcher

if TYPE_CHECKING:
    from .environments import Environment


class Launchers:
    def __init__(self, say: Callable[[str], object]) -> None:
        """The present environment's starts at once, and does its imports while the driver does its own."""
        self._say = say
        self._launchers: dict[str | None, Launcher] = {None: Launcher()}

    def of(self, environment: "Environment | None") -> Launcher:
        key = environment.key if environment else None
        if environment and key not in self._launchers:
            self._launchers[key] = Launcher(environment.python_path(self._say))
        return self._launchers[key]

    def close(self) -> None:
        for launcher in self._launchers.values():
            launcher.close()
