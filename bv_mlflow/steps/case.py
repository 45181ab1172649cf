"""One model with its rows, and the keys under which its analysis can be found again."""

import hashlib
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from platform import python_version

import joblib
import pandas as pd

from .. import __version__
from ..diagnosis.job import Job
from ..models.estimators import parts
from ..options import AdviceOptions
from ..tracking.models import Model
from ..tracking.pins import Pins
from .tables import Tables

LIBRARIES = {
    "mlflow": "mlflow",
    "ray": "ray",
    "sklearn": "scikit-learn",
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
}


@dataclass(frozen=True)
class Case:
    """One model, with the rows that it is measured on."""

    model: Model
    position: int
    tables: Tables
    job: Job
    slices: dict[str, pd.Series]
    pins: Pins | None
    advice: AdviceOptions

    @cached_property
    def settings(self) -> dict[str, str]:
        given = (
            vars(self.job.options) | vars(self.advice) | {"slices": list(self.slices)} | dict(self.tables.layout.roles)
        )
        shown = {name: ",".join(map(str, v)) if isinstance(v, list | tuple) else v for name, v in given.items()}
        return {name: str(value)[:500] for name, value in shown.items() if value not in (None, "")}

    @cached_property
    def versions(self) -> dict[str, str]:
        packages = {type(part).__module__.partition(".")[0] for _, part in parts(self.model.estimator)} - set(LIBRARIES)
        own = {
            name: str(found)
            for name in sorted(packages)
            if (found := getattr(sys.modules.get(name), "__version__", None))
        }
        return (
            {"bv-mlflow": __version__, "python": python_version()}
            | {name: version(name) for name in LIBRARIES.values()}
            | own
        )

    @cached_property
    def floor_key(self) -> str:
        schema, options = self.tables.layout.schemas[self.position], self.job.options
        shared = {name: number for name, number in self.versions.items() if name in ("bv-mlflow", *LIBRARIES.values())}
        columns = [column.name for column in schema.columns], schema.classify
        return fingerprint(
            self.tables.train_hash,
            self.tables.pin.info.run_id or self.tables.pin.info.hash,
            columns,
            self.tables.layout.roles,
            options.loss,
            options.seed,
            shared,
        )

    @cached_property
    def key(self) -> str:
        own_resampler = None if isinstance(self.job.options.resampler, str) else joblib.hash(self.job.options.resampler)
        return fingerprint(
            self.floor_key, self.model.identity, self.settings, self.versions, own_resampler, self.may_have_seen_test
        )

    @property
    def may_have_seen_test(self) -> bool:
        return self.tables.pin.info.may_have_trained(self.model.info.created_ms)


def fingerprint(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:32]
