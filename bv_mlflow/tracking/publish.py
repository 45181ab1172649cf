"""Writing an analysis to its run, and then to the model version. Evidence always goes before the tags that cite it."""

import contextlib
import json
from collections.abc import Mapping

from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.exceptions import MlflowException

from ..errors import CouldNotFinish
from ..results.analysis import Analysis, ModelInfo
from .descriptions import Kind
from .permissions import needed, optional
from .registry import tag_version, tags_of
from .runs import ANALYSIS_KEY, FLOOR_KEY, FOLDER, MEASUREMENT_KEY, Run, as_metrics
from .store import Store, upsert
from .versions import aliases

HEADLINE = ("expected_loss", "bias_squared", "variance", "variance_share")


def to_run(run: Run, analysis: Analysis, files: dict[str, bytes], paragraphs: Mapping[Kind, str]) -> None:
    client, model, result = run.store.client, analysis.model, analysis.diagnosis.basis
    run.store.upload(run.id, FOLDER, files)

    metrics = as_metrics(analysis.metrics)
    for point in result.learning_curve:
        values = point.model_dump(exclude={"rows"})
        metrics += as_metrics({f"bv_learning_curve/{name}": value for name, value in values.items()}, step=point.rows)
    settings = {"data": analysis.data, "n_train": result.n_train, "n_test": result.n_test} | analysis.settings
    settings["task"] = "classification" if result.classify else "regression"
    params = identity(model, bool(model.what_if)) | {f"bv.{name}": str(value) for name, value in settings.items()}
    run.log(metrics, params | {f"model.{name}": value for name, value in model.hyperparameters.items()})
    upsert(
        client.log_inputs,
        run.id,
        [
            _dataset("training", analysis.train_hash, analysis.data),
            _dataset(
                "test",
                analysis.pin.hash,
                f"runs:/{analysis.pin.run_id}/test_set.parquet" if analysis.pin.run_id else analysis.pin.source,
            ),
        ],
    )

    tags = _tags(analysis) | {f"bv.library.{name}": version for name, version in analysis.versions.items()}
    run.describe(paragraphs)
    if model.what_if:
        tags["bv.what_if"] = model.changes
    tags[FLOOR_KEY] = analysis.floor_key
    if "time_budget" not in analysis.settings:  # what a budget allows differs from run to run
        tags |= {MEASUREMENT_KEY: analysis.measurement_key, ANALYSIS_KEY: analysis.key}
    run.log(tags=tags)


def identity(model: ModelInfo, is_what_if: bool) -> dict[str, str]:
    """The params that say whose a run is. Grouped by version, a what-if stands apart from the real one."""
    return {"bv.model": model.name or model.label, "bv.version": f"{model.version}{' what-if' if is_what_if else ''}"}


def to_training_run(run: Run, analysis: Analysis, is_usual_loss: bool, to_source_run: bool) -> None:
    """There, all analyses of a model stand side by side, so a loss that is not its usual one is named."""
    model, client = analysis.model, run.store.client
    prefix = "bv/" if is_usual_loss else f"bv_{analysis.diagnosis.decomposition.loss.replace(':', '_')}/"
    metrics = {name.replace("bv/", prefix, 1): value for name, value in analysis.metrics.items()}
    if model_id := _if_logged(run.store, model.model_id):  # reruns pile up on its page, so it gets only a few
        with optional("the metrics on the LoggedModel", "EDIT on its experiment"):
            run.log(as_metrics({prefix + name: metrics[prefix + name] for name in HEADLINE}, model_id=model_id))
    if to_source_run and model.source_run_id:
        client.log_batch(model.source_run_id, as_metrics(metrics), synchronous=True)


def to_version(run: Run, analysis: Analysis, paragraphs: Mapping[Kind, str], reason: str) -> None:
    """The decision has a paragraph and tags of its own, which no later analysis replaces."""
    client, model = run.store.client, analysis.model
    version = client.get_model_version(model.name, model.version)
    client.update_model_version(model.name, model.version, run.described(version.description, paragraphs))

    # MLflow lists tags in the order of their first writing, so words come before hashes.
    tags = {"bv.gate": analysis.gate.outcome, "bv.gate_reason": reason} if analysis.gate else {}
    tags |= {"bv.verdict": str(analysis.verdict), "bv.loss": analysis.diagnosis.decomposition.loss}
    tags |= {"bv.test_set": analysis.pin.hash, "bv.run_id": run.id}
    tags |= {"bv.gate_test_set": analysis.pin.hash, "bv.gate_run_id": run.id} if analysis.gate else {}
    present = tags_of(version)
    tag_version(run.store, model.name, model.version, {k: v for k, v in tags.items() if present.get(k) != v})


def require_editable_run(store: Store, run_id: str) -> None:
    with needed("--log-to-source-run", f"EDIT on the experiment of the run {run_id}"):
        store.client.set_tag(run_id, "mlflow.runName", store.client.get_run(run_id).info.run_name)


def require_unmoved(store: Store, name: str, seen: dict[str, str | None]) -> None:
    """MLflow has no compare-and-set, so a last look is the most that can be done."""
    now = aliases(store, name)
    for alias, version in seen.items():
        if now.get(alias) != version:
            raise CouldNotFinish(
                f"The alias {alias!r} moved from version {version} to {now.get(alias)} while the gate ran, so nothing "
                "was promoted. Run the gate again, against the new version."
            )


def _tags(analysis: Analysis) -> dict[str, str]:
    tags = {"bv.test_set": analysis.pin.hash, "bv.verdict": str(analysis.verdict)}
    return tags | ({"bv.gate": analysis.gate.outcome} if analysis.gate else {})


def _if_logged(store: Store, model_id: str | None) -> str | None:
    with contextlib.suppress(MlflowException):
        return model_id and store.client.get_logged_model(model_id).model_id
    return None


def _dataset(context: str, digest: str, source: str) -> DatasetInput:
    dataset = Dataset(f"{context} set", digest, "local", json.dumps({"uri": source}))
    return DatasetInput(dataset, [InputTag("mlflow.data.context", context)])
