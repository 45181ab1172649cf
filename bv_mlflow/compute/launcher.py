"""Starting the launcher of one environment. This loads no library, so it can come before the driver's imports."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

FOR_LOADING = ("mlflow.sklearn",)
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
OF_THIS_PYTHON = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")


@cache
def package_sources() -> dict[str, str]:
    """By their relative paths. On a Ray worker they are those that the driver sent."""
    if sent := getattr(__spec__.loader, "sources", None):
        return sent
    package = Path(__file__).parents[1]
    return {file.relative_to(package.parent).as_posix(): file.read_text("utf-8") for file in package.rglob("*.py")}


class Launcher:
    """The driver's end of `models.launcher`. Without `python`, it has the driver's own libraries."""

    def __init__(self, python: Path | None = None, libraries: Sequence[str] = FOR_LOADING) -> None:
        self.is_present_environment = python is None
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self._control, theirs = socket.socketpair()
        sources = package_sources()
        with theirs, tempfile.TemporaryFile() as given:
            pickle.dump((sources, None if python else search_path(), list(libraries)), given)
            given.seek(0)
            self._process = subprocess.Popen(
                [python or sys.executable, "-u", "-c", sources["bv_mlflow/compute/bootstrap.py"], str(theirs.fileno())],
                stdin=given,
                stdout=self.output,
                stderr=self.output,
                pass_fds=[theirs.fileno()],
                env=self.variables(),
                start_new_session=True,  # Ctrl-C is for the driver
            )

    def variables(self) -> dict[str, str]:
        dropped = () if self.is_present_environment else OF_THIS_PYTHON
        return {name: value for name, value in os.environ.items() if name not in dropped} | QUIET

    def fork(self, pipe: int, output: int) -> None:
        with suppress(OSError):  # if it has ended, the pipe closes and says so
            socket.send_fds(self._control, [b"."], [pipe, output])

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._control.close()
        self.output.close()


def search_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]
