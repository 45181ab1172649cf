"""Writing an analysis to its run, and then to the model version. Evidence always goes before the tags that cite it."""

import contextlib
import json

from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.exceptions import MlflowException

from ..errors import CouldNotFinish
from ..results.analysis import Analysis
from .runs import ANALYSIS_KEY, FLOOR_KEY, FOLDER, GATE_PARAGRAPH, MEASUREMENT_KEY, Run, as_metrics
from .store import Store, upsert
from .versions import aliases

HEADLINE = ("bv/expected_loss", "bv/bias_squared", "bv/variance", "bv/variance_share")


def to_run(run: Run, analysis: Analysis, files: dict[str, bytes], headline: str) -> None:
    client, model, result = run.store.client, analysis.model, analysis.diagnosis.basis
    run.store.upload(run.id, FOLDER, files)

    # Metrics that name a model show on its page too, where reruns pile up: so only the headline ones do.
    on_model = {name: value for name, value in analysis.metrics.items() if name in HEADLINE}
    metrics = as_metrics(on_model, model_id=None if model.what_if else _if_logged(run.store, model.model_id))
    metrics += as_metrics({name: value for name, value in analysis.metrics.items() if name not in HEADLINE})
    for point in result.learning_curve:
        values = point.model_dump(exclude={"rows"})
        metrics += as_metrics({f"bv_learning_curve/{name}": value for name, value in values.items()}, step=point.rows)
    settings = {
        "model": model.name or model.model_id,
        "version": model.version,
        "data": analysis.data,
        "n_train": result.n_train,
        "n_test": result.n_test,
    }
    params = {f"bv.{name}": str(value) for name, value in (settings | analysis.settings).items()}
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
    run.describe(headline)
    tags[FLOOR_KEY] = analysis.floor_key
    if "time_budget" not in analysis.settings:  # what a budget allows differs from run to run
        tags |= {MEASUREMENT_KEY: analysis.measurement_key, ANALYSIS_KEY: analysis.key}
    run.log(tags=tags)


def to_version(run: Run, analysis: Analysis, headline: str, gate_headline: str, to_source_run: bool) -> None:
    client, model = run.store.client, analysis.model
    if to_source_run and model.source_run_id:
        client.log_batch(model.source_run_id, as_metrics(analysis.metrics), synchronous=True)
    if not model.version:
        return
    version = client.get_model_version(model.name, model.version)
    description = run.described(version.description, headline)
    tags = {"bv.run_id": run.id}
    if analysis.gate:  # a paragraph and tags of its own, which no later analysis replaces
        description = run.described(description, gate_headline, GATE_PARAGRAPH)
        tags |= {"bv.gate_run_id": run.id, "bv.gate_test_set": analysis.pin.hash}
    client.update_model_version(model.name, model.version, description)
    tags |= _tags(analysis)
    for name, value in tags.items():
        if version.tags.get(name) != value or name == "bv.gate":
            upsert(client.set_model_version_tag, model.name, model.version, name, value)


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
