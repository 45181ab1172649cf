"""The runs of an experiment or of a search: finding them, and writing on them what was measured."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from mlflow import entities
from mlflow.entities import RunTag
from mlflow.exceptions import MlflowException

from ..errors import BadInput, nearest
from .permissions import optional
from .runs import OURS, PARENT, Run, as_metrics, logging_run
from .store import Store, is_missing

MOST_TRIALS = 2000
MODEL_NAMES = ("best_estimator", "model")
"""Of several models of one run, the first of these is taken. scikit-learn's autolog logs both for a search."""


@dataclass(frozen=True)
class TrialRun:
    name: str
    run: entities.Run
    url: str
    model_uri: str | None
    parents_model_uri: str | None

    @property
    def id(self) -> str:
        return self.run.info.run_id

    @property
    def own_metrics(self) -> dict[str, float]:
        return {name: value for name, value in self.run.data.metrics.items() if not name.startswith(("bv/", "bv_"))}

    @property
    def evaluated_on(self) -> list[str]:
        """The sources of the datasets that it logged for another use than training."""
        return [
            given.dataset.source
            for given in (self.run.inputs.dataset_inputs if self.run.inputs else ())
            if any(tag.key == "mlflow.data.context" and not tag.value.lower().startswith("train") for tag in given.tags)
        ]


@dataclass(frozen=True)
class Chosen:
    title: str
    experiment_id: str
    pin_name: str
    trials: list[TrialRun]


def choose(store: Store, experiment: str | None, parent_id: str | None, query: str | None) -> Chosen:
    """Oldest first. A run with nested runs is a search, and not a trial."""
    if parent_id:
        parent = _parent(store, parent_id)
        title, experiment_id, pin_name = parent.info.run_name, parent.info.experiment_id, f"search-{parent_id}"
    else:
        found = _experiment(store, str(experiment))
        title, experiment_id, pin_name = found.name, found.experiment_id, f"experiment-{found.experiment_id}"

    everything = {run.info.run_id: run for run in _search(store, experiment_id, "")}
    parents = {run.data.tags.get(PARENT) for run in everything.values()}
    runs = [
        run
        for run in (_search(store, experiment_id, query) if query else everything.values())
        if (run.data.tags.get(PARENT) == parent_id if parent_id else run.info.run_id not in parents)
    ]
    if not 2 <= len(runs) <= MOST_TRIALS:
        raise BadInput(
            f"{title!r} has {len(runs):,} such runs, and a comparison takes from 2 to {MOST_TRIALS:,}. "
            f"Choose others with --filter, or another {'--parent' if parent_id else '--experiment'}."
        )

    models = {run_id: _model_of(store, run) for run_id, run in everything.items() if run_id in parents}
    names = [run.info.run_name for run in runs]
    trials = [
        TrialRun(
            name=name if name and names.count(name) == 1 else f"{name or ''} {run.info.run_id[:6]}".strip(),
            run=run,
            url=store.links.absolute(store.links.run(experiment_id, run.info.run_id)),
            model_uri=_model_of(store, run),
            parents_model_uri=models.get(run.data.tags.get(PARENT)),
        )
        for name, run in zip(names, runs, strict=True)
    ]
    return Chosen(title, experiment_id, pin_name, trials)


def write_on(trial: TrialRun, comparison: Run, metrics: Mapping[str, float], tags: Mapping[str, str]) -> bool:
    """False if that is not permitted. A child of the comparison then carries the trial's name, params and metrics."""
    data = trial.run.data
    new_metrics = {name: value for name, value in metrics.items() if data.metrics.get(name) != value}
    new_tags = [RunTag(*pair) for pair in {**tags, "bv.comparison_run_id": comparison.id}.items()]
    with optional():
        comparison.store.client.log_batch(trial.id, as_metrics(new_metrics), tags=new_tags, synchronous=True)
        return True
    with logging_run(comparison.store, trial.name, comparison) as child:
        child.log(as_metrics({**trial.own_metrics, **metrics}), data.params, {**tags, "bv.trial_run_id": trial.id})
    return False


def _parent(store: Store, run_id: str) -> entities.Run:
    try:
        return store.client.get_run(run_id)
    except MlflowException as error:
        if not is_missing(error):
            raise
        raise BadInput(f"There is no run {run_id!r}. Give --parent the id of the search's own run.") from None


def _experiment(store: Store, name: str) -> entities.Experiment:
    known = store.client.search_experiments
    if (found := store.client.get_experiment_by_name(name)) and found.lifecycle_stage == "active":
        return found
    raise BadInput(f"There is no experiment {name!r}. {nearest(name, (each.name for each in known()))}")


def _search(store: Store, experiment_id: str, query: str) -> Iterator[entities.Run]:
    """Without our own runs."""
    token = None
    while True:
        try:
            page = store.client.search_runs([experiment_id], query, order_by=["start_time ASC"], page_token=token)
        except MlflowException as error:
            if not (query and is_missing(error)):
                raise
            raise BadInput(f"MLflow refuses this --filter: {error.message} Write it like: metrics.rmse < 2") from None
        yield from (run for run in page if OURS not in run.data.tags)
        if not (token := page.token):
            return


def _model_of(store: Store, run: entities.Run) -> str | None:
    uris = {}
    for entry in json.loads(run.data.tags.get("mlflow.log-model.history", "[]")):  # as MLflow 2 recorded them
        uris[entry["artifact_path"]] = f"runs:/{run.info.run_id}/{entry['artifact_path']}"
    for output in run.outputs.model_outputs if run.outputs else ():
        with suppress(MlflowException):  # it may have been deleted
            uris[store.client.get_logged_model(output.model_id).name] = f"models:/{output.model_id}"
    return next((uris[name] for name in (*MODEL_NAMES, *reversed(uris)) if name in uris), None)
