"""The stored result: a diagnosis with what it was made from. Reports and gates need nothing else."""

from pathlib import Path
from typing import Any, Self

from ..errors import BadInput
from .decision import Decision
from .diagnosis import Diagnosis
from .exposure import Exposure
from .formats import RESULT_FORMAT, ReadFile, add_per_case, per_case_files, read_json
from .pin import PinInfo
from .policy import STORED
from .record import Printable, Record
from .verdict import Verdict

RESULT = "result.json"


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
    run_name: str | None = None

    @property
    def label(self) -> str:
        label = f"{self.name} v{self.version}" if self.version else self.run_name or self.model_id or self.estimator
        return f"{label} with {self.changes}" if self.what_if else label

    @property
    def changes(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.what_if.items())


class Analysis(Printable):
    """The diagnosis of one logged model on its pinned test set.

    Attributes
    ----------
    diagnosis : Diagnosis
        The terms, the verdict and the remedies. `verdict` and `metrics` are short for its own.
    model : ModelInfo
        The name, the version and the hyperparameters.
    pin : PinInfo
        The test set.
    data, train_hash : str
        Where the training rows came from, and their hash.
    settings, versions : dict
        The options that the numbers depend on, and the versions of the libraries that ran the model.
    notes : list of str
        What refits do differently from the model as it was trained.
    exposure : Exposure
        Whether the registered weights were trained on the test rows, as refits show.
    gate : Decision or None
        The gate's decision, if the model was gated. `passed` is short for its own.
    run_id, url : str or None
        The run that holds this result, and the link to its report.
    reused : bool
        Whether it was found in the store or the cache, with no refits.
    """

    format_version: int = RESULT_FORMAT
    key: str
    """Covers the measurement and the settings of the advice."""
    measurement_key: str = ""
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
    exposure: Exposure = Exposure()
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
        return summary | (
            {"passed": self.passed, "outcome": self.gate.outcome, **self.gate.model_dump(mode="json")}
            if self.gate
            else {}
        )

    def files(self) -> dict[str, bytes]:
        """The result last: where it is, the rest is too."""
        return per_case_files(self.diagnosis) | {RESULT: self.model_dump_json().encode()}

    @classmethod
    def read(cls, file: ReadFile) -> Self | None:
        if (content := file(RESULT)) is None:
            return None
        stored = read_json(content)
        return cls.model_validate(stored, context=STORED) if add_per_case(stored["diagnosis"], file) else None

    @classmethod
    def load(cls, folder: str | Path) -> "Analysis":
        """From a run's `bias_variance` artifacts."""
        analysis = cls.read(lambda name: path.read_bytes() if (path := Path(folder, name)).exists() else None)
        if analysis is None:
            raise BadInput(f"{folder} holds no result. Download a run's bias_variance folder, and give its path.")
        return analysis
