"""The trials of a search, side by side."""

from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from ..stats.uncertain import Uncertain
from .analysis import Analysis
from .decomposition import Decomposition
from .formats import RESULT_FORMAT
from .record import Estimate, Printable, Record, Score
from .verdict import Verdict

MEASUREMENTS = "trial_measurements.json"
StoredUncertain = Annotated[
    Uncertain,
    PlainValidator(lambda u: u if isinstance(u, Uncertain) else Uncertain(**u | {"shared": np.array(u["shared"])})),
    PlainSerializer(lambda u: asdict(u) | {"shared": u.shared.tolist()}),
]


class TrialMeasurement(Record):
    """What one trial's refits showed, without anything for each row, so that hundreds can be stored."""

    decomposition: Decomposition
    terms: dict[str, StoredUncertain]
    """With the errors of the splits that all trials share."""
    validation_loss: StoredUncertain
    """On left-out training rows, by the loss or by the team's first measure."""
    scores: dict[str, Score]
    usual_scores: dict[str, float]
    """On the test rows, by the measures that searches commonly log."""


class TrialMeasurements(Record):
    format_version: int = RESULT_FORMAT
    by_key: dict[str, TrialMeasurement]


class Trial(Record):
    name: str
    run_id: str
    url: str
    hyperparameters: dict[str, str]
    """Those that differ between the trials."""
    verdict: Verdict
    metrics: dict[str, float]
    behind_best: Estimate
    """How much higher its loss is than the best trial's, on left-out training rows."""
    is_on_frontier: bool
    """Whether no other trial has both less bias² and less variance."""

    @property
    def is_like_best(self) -> bool:
        return self.behind_best.low <= 0

    @property
    def bias_squared(self) -> float:
        return self.metrics["bv/bias_squared"]

    @property
    def variance(self) -> float:
        return self.metrics["bv/variance"]


class Skipped(Record):
    name: str
    run_id: str
    url: str
    reason: str


class Driver(Record):
    term: str
    hyperparameter: str
    share: float
    """Of the differences between the trials in that term's rank."""
    direction: str
    """As in "rises with it"."""


class TrialComparison(Printable):
    """The runs of an experiment or of a search, by bias² and variance.

    Attributes
    ----------
    trials : list of Trial
        Best first, by their loss on left-out training rows. `best` is the first.
    simplest : Trial
        Of those that cannot be told from the best, the one with the least variance.
    analysis : Analysis
        The full analysis of the best trial, with its remedies.
    drivers : list of Driver
        The hyperparameters that move each term, beyond chance.
    skipped : list of Skipped
        The runs that could not be measured, each with the reason.
    notes : list of str
        What a reader should know about the test set.
    run_id, url : str or None
        The run that holds the report, and the link to it.
    """

    format_version: int = RESULT_FORMAT
    title: str
    measure: str
    trials: list[Trial]
    analysis: Analysis
    drivers: list[Driver]
    skipped: list[Skipped]
    notes: list[str] = Field(default_factory=list)
    run_id: str | None = None
    url: str | None = None

    @property
    def best(self) -> Trial:
        return self.trials[0]

    @property
    def simplest(self) -> Trial:
        return min((trial for trial in self.trials if trial.is_like_best), key=lambda trial: trial.variance)

    @property
    def why(self) -> str:
        from ..report.trials import conclusion

        return conclusion(self)

    def summary(self) -> dict[str, Any]:
        own = self.model_dump(mode="json", include={"run_id", "url", "trials", "drivers", "skipped", "notes"})
        return own | {
            "test_set": self.analysis.pin.hash,
            "best": self.best.name,
            "simplest": self.simplest.name,
            "why": self.why,
            "remedies": [str(remedy) for remedy in self.analysis.diagnosis.remedies],
        }
