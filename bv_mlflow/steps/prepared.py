"""A loaded model with its rows, and the keys under which its results are found again."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Self

import joblib
import pandas as pd

from .. import __version__
from ..compute.cache import fingerprint
from ..data.pinned_table import PinnedTable
from ..data.train_test import TrainTest
from ..diagnosis.job import choose_loss
from ..diagnosis.scorers import OwnMeasure
from ..options import AdviceOptions, Options
from ..report import summaries
from ..results.pin import Pin
from ..tracking.pins import Pins
from .loading import LoadedModel

LONGEST_SETTING = 500
FLOOR_LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas")


@dataclass(frozen=True)
class Prepared:
    loaded: LoadedModel
    table: PinnedTable
    data: TrainTest
    options: Options
    slices: dict[str, pd.Series]
    measures: list[OwnMeasure]
    pins: Pins | None
    is_on_present_pin: bool = True

    @property
    def label(self) -> str:
        return self.loaded.info.label

    @property
    def is_usual_loss(self) -> bool:
        return self.options.estimate.loss == choose_loss(self.loaded.model, self.data, None)

    def run_name(self, *more: str) -> str:
        loss = [] if self.is_usual_loss else [f"({self.options.estimate.loss} loss)"]
        return summaries.run_name(self.loaded.info, *more, *loss)

    def under(self, pin: Pin) -> Self:
        """The same rows, once their pin is stored."""
        return replace(self, table=replace(self.table, pin=pin))

    def settings(self, advice: AdviceOptions) -> dict[str, str]:
        given = vars(self.options.estimate) | vars(advice) | dict(self.table.layout.roles)
        given |= {"slices": list(self.slices), "scoring": [measure.scorer.name for measure in self.measures]}
        shown = {name: ",".join(map(str, v)) if isinstance(v, list | tuple) else v for name, v in given.items()}
        return {name: str(value)[:LONGEST_SETTING] for name, value in shown.items() if value not in (None, "")}

    @cached_property
    def versions(self) -> dict[str, str]:
        own = {"bv-mlflow": __version__, "mlflow": version("mlflow"), "ray": version("ray")}
        return own | self.loaded.model.description.libraries

    @cached_property
    def floor_key(self) -> str:
        """The reference learners depend on the rows, and not on the model."""
        libraries, estimate = self.loaded.model.description.libraries, self.options.estimate
        return fingerprint(
            self._rows_key, estimate.loss, estimate.seed, [libraries.get(name) for name in FLOOR_LIBRARIES]
        )

    @cached_property
    def measurement_key(self) -> str:
        return fingerprint(self._rows_key, self.loaded.identity, joblib.hash(self.options.estimate))

    def analysis_key(self, advice: AdviceOptions) -> str:
        chosen_by = [] if advice.remedy_fits == 0 else [measure.identity for measure in self.measures[:1]]
        return fingerprint(self.measurement_key, advice, self.table.layout.roles, self.may_train_on_test, chosen_by)

    @property
    def may_train_on_test(self) -> bool:
        return self.table.pin.info.origin != "test-data"

    @cached_property
    def _rows_key(self) -> str:
        layout = self.table.layout
        columns = [column.name for column in layout.features], self.data.classify, layout.roles
        return fingerprint(__version__, self.table.train_hash, self.table.test_hash, columns)
