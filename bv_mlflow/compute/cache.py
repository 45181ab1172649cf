"""Finished work on disk, so that a job that was killed, or could not log, does not start again."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..models import wire

CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("BV_MLFLOW_CACHE") or user_cache_path("bv-mlflow")).absolute()


def fingerprint(*things: object) -> str:
    return hashlib.sha256(repr(things).encode(errors="backslashreplace")).hexdigest()[:32]


class Cache:
    """One folder of entries. Each carries a checksum, and one that fails it is thrown away."""

    def __init__(self, key: str) -> None:
        self._folder = cache_folder() / key

    def read(self, name: str) -> bytes | None:
        with suppress(OSError):
            entry = self._file(name).read_bytes()
            checksum, content = entry[:CHECKSUM_BYTES], entry[CHECKSUM_BYTES:]
            if hashlib.sha256(content).digest() == checksum:
                return content
            self._file(name).unlink()
        return None

    def write(self, name: str, content: bytes) -> None:
        partial = self._file(f"{name}.{os.getpid()}.partial")
        with suppress(OSError):  # a full or read-only disk costs only the chance to resume
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(self._file(name))

    def get(self, name: str) -> Any:
        """A message of a model's process, or None."""
        content = self.read(name)
        return None if content is None else wire.loads_data([content])

    def put(self, name: str, message: Any) -> None:
        self.write(name, wire.dumps_whole(message))

    def inner(self, key: str) -> "Cache":
        return Cache(str(self._folder / key))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, name: str) -> Path:
        return self._folder / name.replace("/", "-")
