"""From a version in the registry to a model that answers in a process of its own."""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import joblib

from ..compute.cache import fingerprint
from ..compute.environments import Environment
from ..compute.launcher import Launcher
from ..compute.model import IsolatedModel
from ..compute.requirements import LoggedLibraries
from ..diagnosis.remedies import change_of
from ..errors import BadInput, listing
from ..models.code import pickle_by_value
from ..models.hyperparameters import show
from ..models.messages import Factory, Logged, Schema
from ..options import ModelEnv, ModelOptions, Options
from ..results.analysis import ModelInfo
from ..results.remedy import Remedy
from ..tracking import factories, models, switches
from ..tracking.models import ModelFiles
from ..tracking.versions import ResolvedModel
from .session import Session


@dataclass(frozen=True)
class LoadedModel:
    resolved: ResolvedModel
    info: ModelInfo
    model: IsolatedModel
    identity: str
    """Changes with the weights, the hyperparameters, and any code or library that the model runs."""
    notes: list[str]
    files: ModelFiles

    @property
    def schema(self) -> Schema:
        return self.model.description.schema


def load(
    session: Session, resolved: ResolvedModel, options: ModelOptions, factory_if_needed: bool = False
) -> LoadedModel:
    """With `factory_if_needed`, the given factory serves only a model that has no other way to be refitted."""
    files = models.download(session.store, resolved)
    label = f"{resolved.name} v{resolved.version}" if resolved.version else files.run_name or resolved.location

    given = _as_factory(options.factory)
    remembered = factories.remembered(session.store, resolved) if factory_if_needed or not given else None
    if factory_if_needed and (remembered or files.flavor != "pyfunc"):
        given = None
    if files.flavor == "pyfunc" and not (given or remembered):
        uri = f"models:/{resolved.name}/{resolved.version}" if resolved.version else "URI"
        raise BadInput(
            f"{label} has the flavors {listing(files.flavors)}, and cannot be refitted by itself. Give its factory, "
            f"which builds an estimator from the logged params: `bv-mlflow run {uri} --factory module:function`."
        )

    environment, notes = _environment(files, options.model_env)
    switches.require_allowed(label, files, remembered, builds_environment=environment is not None)
    overrides = dict(options.params or {})
    logged = Logged(
        str(files.folder),
        files.flavor,
        files.signature,
        files.params,
        overrides,
        given or remembered,
        _sklearn_config(),
    )

    def launcher() -> Launcher:
        try:
            return session.launchers.of(environment)
        except BadInput as error:
            raise BadInput(f"{label} was logged with other libraries than these. {error}") from error

    model = IsolatedModel(label, logged, joblib.hash(replace(logged, folder=files.digest)), environment, launcher)
    session.callback(model.release)

    described = model.description
    info = ModelInfo(
        name=resolved.name,
        version=resolved.version,
        model_id=files.model_id,
        source_run_id=files.run_id,
        run_name=files.run_name,
        created_ms=files.created_ms,
        estimator=described.estimator,
        hyperparameters=described.hyperparameters,
        what_if={name: show(name, value) for name, value in overrides.items()},
    )
    identity = fingerprint(
        files.digest,
        described.hyperparameters,
        described.code,
        described.libraries,
        joblib.hash(overrides),
        logged.factory and (logged.factory.name, logged.factory.pickled, files.params),
    )
    return LoadedModel(resolved, info, model, identity, [*described.notes, *notes], files)


def _environment(files: ModelFiles, choice: ModelEnv) -> tuple[Environment | None, list[str]]:
    """None is the present environment. Also gives notes."""
    logged = LoggedLibraries(files.folder, files.flavors, files.mlflow_version)
    differences = logged.differences()
    if choice == "logged" or (choice == "auto" and differences):
        return logged.environment(), []
    if differences:
        return None, [
            f"It ran with other libraries than it logged, and may predict otherwise: {', '.join(differences)}."
        ]
    return None, []


def _as_factory(given: str | Callable[..., Any] | None) -> Factory | None:
    if given is None or isinstance(given, str):
        return Factory(given) if given else None
    try:
        name = f"{given.__module__}:{getattr(given, '__qualname__', type(given).__name__)}"
        return Factory(name, pickled=pickle_by_value(given))
    except (TypeError, pickle.PicklingError) as error:
        raise BadInput(f"The factory cannot be sent to the model's process ({error}). Give module:function.") from error


def _sklearn_config() -> dict[str, Any]:
    """The caller's, which a model that was trained beside it may need."""
    return sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else {}


def remedy_estimator(uri: str | None, resolved: ResolvedModel, options: Options, remedy: Remedy) -> Any:
    """The one time that a logged model's code runs in the caller's process: the caller has asked for it."""
    with Session(options, uri) as session:
        model = load(session, resolved, options.model).model
        if model.environment:
            raise BadInput(
                f"{model.label} was logged with other libraries than these, so its estimator cannot be built here. "
                "Run the remedy's `code` in the model's own environment, or register it with `apply`."
            )
        return pickle.loads(model.ask("build_pickled", change_of(remedy)))
