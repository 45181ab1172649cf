"""The stored result: a diagnosis with what it was made from. Reports and gates need nothing else."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import BadInput
from .decision import Decision
from .diagnosis import Diagnosis
from .pin import PinInfo
from .record import Printable, Record
from .verdict import Verdict

FORMAT_VERSION = 1
RESULT, PER_CASE, PER_CASE_DISJOINT = "result.json", "per_case.parquet", "per_case_disjoint.parquet"


class ModelInfo(Record):
    name: str | None
    version: str | None
    model_id: str | None
    source_run_id: str | None
    created_ms: int | None
    estimator: str
    hyperparameters: dict[str, str]
    what_if: dict[str, str]
    """Hyperparameters that were overridden, so that this is not the registered model."""

    @property
    def label(self) -> str:
        label = f"{self.name} v{self.version}" if self.version else self.model_id or self.estimator
        return f"{label} with {', '.join(f'{k}={v}' for k, v in self.what_if.items())}" if self.what_if else label


class Analysis(Printable):
    format_version: int = FORMAT_VERSION
    key: str
    """Covers the model, the data, the pin, the settings and the library versions."""
    floor_key: str
    model: ModelInfo
    pin: PinInfo
    data: str
    train_hash: str
    target_from: str
    settings: dict[str, str]
    versions: dict[str, str]
    diagnosis: Diagnosis
    notes: list[str]
    gate: Decision | None = None
    run_id: str | None = None
    url: str | None = None
    reused: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.diagnosis.verdict

    @property
    def metrics(self) -> dict[str, float]:
        return self.diagnosis.metrics

    @property
    def passed(self) -> bool | None:
        """None if the model was not gated."""
        return self.gate.passed if self.gate else None

    def summary(self) -> dict[str, Any]:
        result, best = self.diagnosis.decomposition, self.diagnosis.remedies
        summary = {
            "run_id": self.run_id,
            "model": self.model.name or self.model.model_id,
            "version": self.model.version,
            "verdict": str(self.verdict),
            "test_set": self.pin.hash,
            "target": ",".join(self.pin.roles.target),
            "n_train": result.n_train,
            "n_test": result.n_test,
            "metrics": self.metrics,
            "remedies": [str(remedy) for remedy in best],
            "reused": self.reused,
            "url": self.url,
        }
        return summary | ({"passed": self.passed, **self.gate.model_dump(mode="json")} if self.gate else {})

    def files(self) -> dict[str, bytes]:
        """The result last: where it is, the rest is too."""
        diagnosis = self.diagnosis
        tables = {PER_CASE: diagnosis.decomposition, PER_CASE_DISJOINT: diagnosis.disjoint}
        files = {name: result.per_case.to_parquet() for name, result in tables.items() if result}
        return files | {RESULT: self.model_dump_json().encode()}

    @classmethod
    def read(cls, file: Callable[[str], bytes | None]) -> "Analysis | None":
        if (content := file(RESULT)) is None:
            return None
        stored = json.loads(content)
        if stored["format_version"] > FORMAT_VERSION:
            raise BadInput("This result was stored by a newer bv-mlflow. Upgrade to read it.")
        for field, name in (("decomposition", PER_CASE), ("disjoint", PER_CASE_DISJOINT)):
            if stored["diagnosis"][field]:
                if (table := file(name)) is None:
                    return None
                stored["diagnosis"][field]["per_case"] = pd.read_parquet(io.BytesIO(table))
        return cls.model_validate(stored)

    @classmethod
    def load(cls, folder: str | Path) -> "Analysis":
        """From a run's `bias_variance` artifacts."""
        analysis = cls.read(lambda name: path.read_bytes() if (path := Path(folder, name)).exists() else None)
        if analysis is None:
            raise BadInput(f"{folder} holds no result. Download a run's bias_variance folder, and give its path.")
        return analysis
