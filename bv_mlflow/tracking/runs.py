"""The run that a command logs to, and finding what earlier runs stored."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from zipfile import BadZipFile

import mlflow
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.registry import resolve_tags
from mlflow.tracking.fluent import _get_experiment_id
from mlflow.utils.uri import is_local_uri

from ..environment import environment
from ..results.formats import ReadFile
from .descriptions import Kind, with_paragraph
from .homes import ANALYSES
from .permissions import needed, optional
from .store import NOTE, Store

FOLDER = "bias_variance"
ANALYSIS_KEY, MEASUREMENT_KEY, FLOOR_KEY = "bv.key", "bv.measurement_key", "bv.floor_key"
Stored = TypeVar("Stored")
PARENT = "mlflow.parentRunId"
OURS = "bv.made_by"
"""The tag of a run that holds nothing but a result."""


@dataclass(frozen=True)
class Run:
    store: Store
    id: str
    experiment_id: str

    @property
    def link(self) -> str:
        """To the report."""
        return self.store.links.run(self.experiment_id, self.id, f"{FOLDER}/report.html")

    @property
    def url(self) -> str:
        return self.store.links.absolute(self.link)

    def described(self, description: str | None, paragraphs: Mapping[Kind, str]) -> str:
        for kind, markdown in paragraphs.items():
            description = with_paragraph(description, kind, markdown, self.link)
        return description or ""

    def describe(self, paragraphs: Mapping[Kind, str]) -> None:
        before = self.store.client.get_run(self.id).data.tags.get(NOTE)
        self.log(tags={NOTE: self.described(before, paragraphs)})

    def log(self, metrics: Sequence[Metric] = (), params: Mapping[str, str] = {}, tags: Mapping[str, str] = {}) -> None:
        safe = {re.sub(r"[^\w .-]", "_", name)[:250]: value[:6000] for name, value in params.items()}
        self.store.client.log_batch(
            self.id,
            metrics,
            [Param(*pair) for pair in safe.items()],
            [RunTag(*pair) for pair in tags.items()],
            synchronous=True,
        )


def as_metrics(values: Mapping[str, float], step: int = 0, model_id: str | None = None) -> list[Metric]:
    now = int(time.time() * 1000)
    return [Metric(name, float(value), now, step, model_id=model_id) for name, value in values.items()]


def _callers_run(store: Store) -> tuple[str | None, bool]:
    """The run to join, and whether it is ours to end, as that of `mlflow run` is."""
    if not store.is_callers:
        return None, False
    if active := mlflow.active_run():
        return active.info.run_id, False
    return os.environ.get("MLFLOW_RUN_ID"), True


def _new_run(store: Store, name: str, parent: Run | None, beside: str | None) -> Run:
    def create(experiment_id: str) -> Run:
        tags = resolve_tags({OURS: "bv-mlflow"} | ({PARENT: parent.id} if parent else {}))
        return Run(store, store.client.create_run(experiment_id, tags=tags, run_name=name).info.run_id, experiment_id)

    if chosen := parent.experiment_id if parent else _callers_experiment(store):
        with needed("Storing results", f"EDIT on the experiment that is set, {chosen}"):
            return create(chosen)
    if beside:
        with optional():
            return create(beside)
    return create(ANALYSES.writable(store))


def _callers_experiment(store: Store) -> str | None:
    chosen = _get_experiment_id() if store.is_callers else None
    variables = {"MLFLOW_EXPERIMENT_ID", "MLFLOW_EXPERIMENT_NAME"} & set(os.environ)
    return chosen if mlflow.tracking.fluent._active_experiment_id or variables or chosen != "0" else None


def _require_artifacts(run: Run) -> None:
    """An object store's keys are not the server's, so they are tried before the work. The report replaces this page."""
    if not is_local_uri(run.store.client.get_run(run.id).info.artifact_uri):
        run.store.upload(run.id, FOLDER, {"report.html": b"This job has not finished."})


@contextmanager
def logging_run(store: Store, name: str, parent: Run | None = None, beside: str | None = None) -> Iterator[Run]:
    """Joins the active or project run. One that already holds a result gets a child instead.

    `beside` is the experiment for a new run, where the caller has set none.
    """
    client, is_first = store.client, parent is None
    run_id, ours = (None, True) if parent else _callers_run(store)
    if run_id:
        joined = client.get_run(run_id)
        parent = Run(store, run_id, joined.info.experiment_id)
        if "bv.test_set" in joined.data.tags or any(key.startswith(("bv.", "model.")) for key in joined.data.params):
            run_id = None
        elif ours:
            client.update_run(run_id, name=name)
            client.set_tag(run_id, OURS, "bv-mlflow")
    if run_id and parent:
        run = parent
    else:
        run, ours = _new_run(store, name, parent, beside), True
    try:
        if is_first:
            _require_artifacts(run)
        yield run
    except BaseException as error:
        if ours:
            with (
                contextlib.suppress(Exception),
                environment({"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}),
            ):  # the store may be what failed
                client.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    if ours:
        client.set_terminated(run.id)


def find_stored(
    near: Run, tag: str, key: str, hints: Sequence[str | None], read: Callable[[ReadFile], Stored | None], most: int = 3
) -> Iterator[Stored]:
    """Records whose run has this key, newest first, in the experiment of `near` or of the runs in `hints`."""
    store, experiments = near.store, {near.experiment_id}
    for run_id in filter(None, hints):
        with contextlib.suppress(MlflowException):
            experiments.add(store.client.get_run(run_id).info.experiment_id)
    for found in store.client.search_runs(sorted(experiments), f"tags.`{tag}` = '{key}'", max_results=most):
        with contextlib.suppress(ValueError, KeyError, TypeError, EOFError, BadZipFile):  # damaged files are a miss
            if stored := read(partial(stored_file, store, found.info.run_id)):
                yield stored


def stored_file(store: Store, run_id: str, name: str) -> bytes | None:
    return store.artifact(run_id, f"{FOLDER}/{name}")
