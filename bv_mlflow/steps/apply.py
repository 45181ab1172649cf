"""Fitting a remedy on the training rows, and registering it as a new version."""

from pathlib import Path
from typing import Any

from ..compute.requirements import LoggedLibraries
from ..diagnosis.remedies import change_of
from ..errors import BadInput
from ..models.messages import Saving, Threads
from ..report.markdown import escape
from ..results.analysis import Analysis
from ..results.applied import Applied
from ..results.remedy import Remedy
from ..results.verdict import Verdict
from ..tracking.pins import Pins
from ..tracking.runs import Run, logging_run
from ..tracking.store import NOTE
from ..tracking.training import register_folder
from ..tracking.versions import resolve
from .analyse import analyse
from .loading import load
from .prepare import prepare_and_free
from .prepared import Prepared
from .record import record
from .session import Session


def apply(session: Session, model_uri: str, data: Any, test_data: Any = None, number: int | None = None) -> Applied:
    """`number` counts the report's remedies from 1. None is the first that can be fitted."""
    if number is not None and (type(number) is not int or number < 1):
        raise BadInput(f"remedy is a number in the report's list, from 1, and not {number!r}.")
    store = session.store
    resolved = resolve(store, model_uri)
    if resolved.name is None:
        raise BadInput(f"{model_uri} is not registered, so there is no name to add a version to. Register it first.")
    Pins(store, resolved.name).require_editable("Adding a version")

    loaded = load(session, resolved, session.options.model)
    [prepared] = prepare_and_free(session, [loaded], data, test_data)
    with logging_run(store, prepared.run_name()) as analysed:
        analysis = record(analyse(session, prepared, analysed), analysed)
    remedy = _chosen(analysis, number)

    folder = store.folder() / "model"
    hyperparameters = _fit_and_save(prepared, remedy, folder)
    with logging_run(store, prepared.run_name("remedied"), analysed) as run:
        origin = _origin(analysed, analysis, remedy)
        run.log(params=hyperparameters, tags={NOTE: origin})
        tags = {"bv.applied_from": str(resolved.version), "bv.applied_run_id": analysed.id}
        version = register_folder(store, resolved.name, folder, run, origin, tags)
    return Applied(name=resolved.name, version=version, remedy=remedy, analysis=analysis, run_id=run.id)


def _chosen(analysis: Analysis, number: int | None) -> Remedy:
    remedies, label = analysis.diagnosis.remedies, analysis.model.label
    fittable = {at: remedy for at, remedy in enumerate(remedies, 1) if remedy.kind != "more data"}
    if analysis.verdict == Verdict.MISMATCH:
        raise BadInput(f"{label} has no remedy until its failed check is mended. {analysis.diagnosis.reason}")
    if not fittable:
        raise BadInput(f"No change that was tried made {label} better. A larger --remedy-fits tries more.")
    if (number or min(fittable)) not in fittable:
        choices = "; ".join(f"{at}: {remedy.change}" for at, remedy in fittable.items())
        raise BadInput(f"{label} has no remedy {number} that can be fitted. Choose from {choices}.")
    return fittable[number or min(fittable)]


def _fit_and_save(prepared: Prepared, remedy: Remedy, folder: Path) -> dict[str, str]:
    """In the model's own process and environment. Gives the hyperparameters."""
    files, model = prepared.loaded.files, prepared.loaded.model
    saving = Saving(
        folder=str(folder),
        signature=files.logged_signature,
        requirements=LoggedLibraries(files.folder, files.flavors, files.mlflow_version).lines,
        code_paths=[str(path) for path in files.code],
        predict_method=files.predict_method(prepared.data.classify),
        seed=prepared.options.estimate.seed,
    )
    model.use(prepared.data.for_model, Threads())
    hyperparameters: dict[str, str] = model.ask("save", change_of(remedy), saving)
    model.release()
    return hyperparameters


def _origin(analysed: Run, analysis: Analysis, remedy: Remedy) -> str:
    return analysed.described(None, {"origin": escape(f"Made from v{analysis.model.version} by a remedy, {remedy}.")})
