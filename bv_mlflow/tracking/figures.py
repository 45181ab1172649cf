"""The figures of stored analyses, read from their runs' metrics, so that no file is downloaded."""

from collections.abc import Sequence
from contextlib import suppress

from mlflow import entities
from mlflow.entities import ViewType
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..results.history import Figures
from ..stats.losses import name_and_parameter, title_of
from .registry import tags_of
from .runs import Run
from .store import Store

RUN_TAGS = ("bv.run_id", "bv.gate_run_id")
IDS_IN_A_SEARCH = 100


def stored_figures(store: Store, versions: Sequence[ModelVersion]) -> dict[str, list[Figures]]:
    """For each version, those of its latest analysis and of its latest gate."""
    cited = {str(v.version): [run_id for tag in RUN_TAGS if (run_id := tags_of(v).get(tag))] for v in versions}
    runs = _runs(store, sorted({run_id for ids in cited.values() for run_id in ids}))

    def is_own(run: entities.Run | None, version: ModelVersion) -> bool:
        """A copied version brings along the tags of its original."""
        return run is not None and any(
            metric.key == "bv/variance" and metric.timestamp >= version.creation_timestamp
            for metric in run.data._metric_objs
        )

    return {
        str(v.version): [
            _figures(store, runs[i]) for i in dict.fromkeys(cited[str(v.version)]) if is_own(runs.get(i), v)
        ]
        for v in versions
    }


def _runs(store: Store, ids: Sequence[str]) -> dict[str, entities.Run]:
    """One run shows an experiment, and a search there finds most of the others."""
    found: dict[str, entities.Run] = {}
    for run_id in ids:
        if run_id in found:
            continue
        with suppress(MlflowException):  # it may be gone, or in an experiment that this user cannot read
            found[run_id] = store.client.get_run(run_id)
            if wanted := [other for other in ids if other not in found and other.isalnum()][:IDS_IN_A_SEARCH]:
                query = f"attributes.run_id IN ({', '.join(map(repr, wanted))})"
                runs = store.client.search_runs([found[run_id].info.experiment_id], query, ViewType.ALL)
                found |= {run.info.run_id: run for run in runs}
    return found


def _figures(store: Store, run: entities.Run) -> Figures:
    data, loss = run.data, run.data.params.get("bv.loss", "squared")
    return Figures(
        run_id=run.info.run_id,
        url=Run(store, run.info.run_id, run.info.experiment_id).url,
        verdict=data.tags.get("bv.verdict", ""),
        loss=loss,
        loss_title=title_of(*name_and_parameter(loss), data.params.get("bv.task") == "classification"),
        test_set=data.tags.get("bv.test_set", ""),
        **{term: data.metrics[f"bv/{term}"] for term in ("expected_loss", "bias_squared", "variance")},
    )
