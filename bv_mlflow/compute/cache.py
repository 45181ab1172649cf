"""Finished work on disk, so that a job that was killed, or could not log, does not start again."""

import hashlib
import io
import os
import shutil
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ..models.fit import Fit, Refit

WORTH_KEEPING_SECONDS = 0.01


class Cache:
    """The folder of one job. Its key covers the model, the data, the settings and the library versions."""

    def __init__(self, key: str) -> None:
        self._folder = Path(os.environ.get("BV_MLFLOW_CACHE") or user_cache_path("bv-mlflow")) / key

    def read(self, name: str) -> bytes | None:
        try:
            return (self._folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        partial = self._folder / f"{name}.{os.getpid()}.partial"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial.write_bytes(content)
            partial.replace(self._folder / name)
        except OSError:
            return  # a full or read-only disk costs only the chance to resume

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def get(self, refit: Refit) -> Fit | None:
        if (content := self.read(_name(refit))) is None:
            return None
        test, train, converged, seconds = np.load(io.BytesIO(content)).values()
        return Fit(test, train, bool(converged), float(seconds))

    def put(self, refit: Refit, fit: Fit) -> None:
        if fit.seconds >= WORTH_KEEPING_SECONDS:
            content = io.BytesIO()
            np.savez(content, *fit)
            self.write(_name(refit), content.getvalue())


def _name(refit: Refit) -> str:
    digest = hashlib.sha256(repr((refit.recipe.name, refit.recipe.hard_labels, refit.seed)).encode())
    for rows in (refit.rows, refit.test_rows, refit.train_rows):
        digest.update(b"all" if rows is None else b"rows" + rows.tobytes())
    return f"{digest.hexdigest()[:32]}.npz"
