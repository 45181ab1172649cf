"""Measuring the runs of a search on one pin: each from its own model, or from its params and a base model."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..compute.cache import Cache, fingerprint
from ..data.input_files import InputFiles
from ..data.pinned_table import PinnedTable
from ..diagnosis.variants import measure_variants
from ..errors import BadInput, Error
from ..models.hyperparameters import show
from ..models.messages import Change
from ..results.formats import ReadFile, read_json
from ..results.trials import MEASUREMENTS, Skipped, TrialMeasurement, TrialMeasurements
from ..tracking.runs import Run, find_stored
from ..tracking.trials import TrialRun
from ..tracking.versions import resolve
from . import rebuild
from .analyse import open_job
from .loading import LoadedModel, load
from .prepare import check_together, input_files, prepare, prepared_on
from .prepared import Prepared
from .session import Session

TRIALS_KEY = "bv.trials_key"
EARLIER_COMPARISONS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    run: TrialRun
    model_uri: str
    overrides: dict[str, Any]
    hyperparameters: dict[str, str]
    key: str
    measurement: TrialMeasurement


class Trials:
    """What fails for one run is listed in `skipped`, and does not stop the others."""

    def __init__(self, session: Session, runs: Sequence[TrialRun], base: str | None, ignored: Collection[str]) -> None:
        self._session, self._ignored = session, ignored
        self.skipped: list[Skipped] = []
        self._tables: dict[str, PinnedTable] = {}
        self._by_model: dict[str, list[TrialRun]] = defaultdict(list)
        for run in runs:
            if run.run.info.status != "FINISHED":
                self._skip([run], f"Its status is {run.run.info.status}.")
            elif uri := run.model_uri or base or run.parents_model_uri:
                self._by_model[uri].append(run)
            else:
                self._skip(
                    [run], "It logged no model, and nor did a parent. Give --base, a model to set its params on."
                )

    def pin(self, name: str, data: Any, test_data: Any) -> Prepared:
        """With the first model that the files suit."""
        errors = []
        for uri in self._by_model:
            try:
                loaded = self._load(uri)
                self._files: InputFiles = input_files(self._session, loaded, data, test_data)
                [self._first] = prepare(self._session, [loaded], self._files, pin_name=name)
                self._tables[repr(loaded.schema)] = self._first.table
                loaded.model.release()
                return self._first
            except BadInput as error:
                errors.append(str(error).replace("bv-mlflow pin --replace", f"bv-mlflow pin {name} --replace"))
                if len(errors) > len(set(errors)):  # the fault is not of one model
                    break
        raise BadInput(errors[0] if errors else f"None of these runs can be measured. {self.skipped[0].reason}")

    def measure(self, near: Run) -> list[Measured]:
        self._cache = Cache(f"trials-{self._first.table.pin.info.hash}")
        self._known: dict[str, TrialMeasurement] = {}
        if not self._session.options.logging.reuse:
            self._cache.clear()
        else:
            for earlier in find_stored(
                near, TRIALS_KEY, self._first.table.pin.info.hash, (), _read, EARLIER_COMPARISONS
            ):
                self._known = earlier.by_key | self._known

        measured: list[Measured] = []
        for uri, runs in self._by_model.items():
            try:
                measured += self._of_one_model(uri, runs)
            except Error as error:
                self._skip([run for run in runs if all(run.id != s.run_id for s in self.skipped)], str(error))
        return measured

    def prepared(self, uri: str, overrides: dict[str, Any] | None = None) -> Prepared:
        loaded = self._load(uri, overrides)
        check_together([self._first.loaded, loaded], self._session.options)
        if (schema := repr(loaded.schema)) not in self._tables:
            self._tables[schema] = self._files.with_pin([loaded.schema], self._first.table.pin)
        return prepared_on(self._session, loaded, self._tables[schema], None, self._first)

    def forget_unlogged(self) -> None:
        self._cache.clear()

    def _load(self, uri: str, overrides: dict[str, Any] | None = None) -> LoadedModel:
        options = replace(self._session.options.model, params=overrides)
        return load(self._session, resolve(self._session.store, uri), options, factory_if_needed=True)

    def _of_one_model(self, uri: str, runs: Sequence[TrialRun]) -> list[Measured]:
        prepared = self.prepared(uri)
        try:
            described, scorers = prepared.loaded.model.description, [each.identity for each in prepared.measures]
            trials = [
                (
                    run,
                    overrides,
                    fingerprint(prepared.measurement_key, run.model_uri, sorted(overrides.items()), scorers),
                )
                for run, overrides in self._overrides(runs, prepared)
            ]
            changes = {
                key: Change(run.name, "hyperparameter" if run.model_uri else "trial", overrides)
                for run, overrides, key in trials
                if not self._is_known(key)
            }
            failures = self._fit(prepared, changes) if changes else {}
        finally:
            prepared.loaded.model.release()

        measured = []
        for run, overrides, key in trials:
            if key in failures:
                self._skip([run], failures[key])
                continue
            shown = {name: show(name, value) for name, value in overrides.items()}
            hyperparameters = {"estimator": described.estimator} | described.hyperparameters | shown
            measured.append(Measured(run, uri, overrides, hyperparameters, key, self._known[key]))
        return measured

    def _overrides(self, runs: Sequence[TrialRun], base: Prepared) -> Iterator[tuple[TrialRun, dict[str, Any]]]:
        yield from ((run, {}) for run in runs if run.model_uri)
        rebuilt = [run for run in runs if not run.model_uri]
        differ = rebuild.differing([run.run.data.params for run in rebuilt])
        for run in rebuilt:
            try:
                yield run, rebuild.overrides(run.run.data.params, base.loaded.model.description, differ, self._ignored)
            except BadInput as error:
                self._skip([run], str(error))

    def _is_known(self, key: str) -> bool:
        if key not in self._known and (cached := self._cache.read(key)):
            self._known[key] = TrialMeasurement.model_validate_json(cached)
        return key in self._known

    def _fit(self, prepared: Prepared, changes: dict[str, Change]) -> dict[str, str]:
        """Gives the reasons for those that failed."""
        log.info("Measuring %s", next(iter(changes.values())).name if len(changes) == 1 else f"{len(changes)} trials")
        failures = {}
        with open_job(self._session, prepared, self._cache.inner(prepared.measurement_key)) as job:
            for key, outcome in zip(
                changes, measure_variants(job, list(changes.values()), prepared.measures), strict=True
            ):
                if isinstance(outcome, TrialMeasurement):
                    self._known[key] = outcome
                    self._cache.write(key, outcome.model_dump_json().encode())
                else:
                    failures[key] = str(outcome)
        return failures

    def _skip(self, runs: Sequence[TrialRun], reason: str) -> None:
        self.skipped += [Skipped(name=run.name, run_id=run.id, url=run.url, reason=reason) for run in runs]


def _read(file: ReadFile) -> TrialMeasurements | None:
    return TrialMeasurements(**read_json(content)) if (content := file(MEASUREMENTS)) else None
