"""Environments that are built from a model's own requirements with uv, once on each machine."""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import BadInput, redact
from .cache import cache_folder, fingerprint

LIST_OF_PACKAGES = "packages.txt"
"""Written last, so it also marks the environment as whole."""
REQUIREMENTS = "requirements.txt"


@dataclass(frozen=True)
class Environment:
    python: str
    files: Mapping[str, bytes]
    """requirements.txt, and the constraints and wheels that it names, by their relative paths."""

    @property
    def key(self) -> str:
        return fingerprint(
            self.python, {name: hashlib.sha256(content).digest() for name, content in self.files.items()}
        )

    def python_path(self, say: Callable[[str], object] = lambda line: None) -> Path:
        """Builds the environment, unless it is there and whole."""
        from filelock import FileLock

        folder = cache_folder() / "environments" / self.key
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not _is_whole(folder):
                    self._build(folder, say)
        except OSError as error:
            raise BadInput(
                f"Its environment cannot be built ({error}). Set BV_MLFLOW_CACHE to a folder with room."
            ) from error
        return folder / "bin" / "python"

    def _build(self, folder: Path, say: Callable[[str], object]) -> None:
        say(f"Building an environment from the model's requirements, in {folder}. This is done once.")
        shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in self.files.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(content)

            # Predictions depend on the libraries, so this Python will do where the logged one is not installed.
            is_this_python = self.python == "{}.{}".format(*sys.version_info)
            if is_this_python or _uv(["venv", "--no-python-downloads", "--python", self.python, folder], scratch, say):
                _uv(["venv", "--python", sys.executable, folder], scratch, say)
            failure = _uv(["pip", "install", "--python", folder, "--requirements", REQUIREMENTS], scratch, say)
        if failure:
            shutil.rmtree(folder, ignore_errors=True)
            raise BadInput(
                f"Its environment cannot be built. uv says: {failure}\nMake those packages available to uv, for "
                "example with UV_INDEX_URL. Or log the model with other requirements, or give --model-env current."
            )
        (folder / LIST_OF_PACKAGES).write_text(_packages(folder))


def _packages(folder: Path) -> str:
    return "\n".join(sorted({path.name for path in folder.glob("lib/*/site-packages/*")} - {"__pycache__"}))


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return (folder / "bin" / "python").exists() and (folder / LIST_OF_PACKAGES).read_text() == _packages(folder)
    return False


def _uv(arguments: Sequence[Any], working_folder: str, say: Callable[[str], object]) -> str:
    """What went wrong, or nothing."""
    from uv import find_uv_bin

    lines = []
    with subprocess.Popen(
        [find_uv_bin(), *arguments], cwd=working_folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as uv:
        for line in uv.stdout or ():
            if re.match(r" ?(Resolved|Download|Building|Prepared|Installed)", line):
                say(f"  {redact(line.strip())}")
            elif not line.startswith("Using "):
                lines.append(line.strip())
    return " ".join(lines)[:1000] or "nothing" if uv.returncode else ""
