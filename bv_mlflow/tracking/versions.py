"""From any model URI to one exact model, and the registry's versions and aliases."""

import re
from dataclasses import dataclass, field

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.utils.validation import _validate_model_name

from ..errors import BadInput, nearest
from . import registry
from .registry import all_versions, registered_model
from .store import Store, is_missing

FORMS = "models:/NAME/VERSION, models:/NAME@ALIAS, models:/NAME/latest, a model id or runs:/RUN_ID/PATH"
_MODEL_ID = re.compile(r"(?:models:/)?(m-[0-9a-f]{32})/?")


@dataclass(frozen=True)
class ResolvedModel:
    location: str
    name: str | None = None
    version: str | None = None
    model_id: str | None = None
    run_id: str | None = None
    created_ms: int | None = None
    tags: dict[str, str] = field(default_factory=dict)

    def is_same(self, other: "ResolvedModel") -> bool:
        return (self.name, self.version, self.location) == (other.name, other.version, other.location)


def resolve(store: Store, uri: str) -> ResolvedModel:
    if not isinstance(uri, str):
        raise BadInput(f"A {type(uri).__name__} is not a model URI. Write {FORMS}.")
    try:
        if match := _MODEL_ID.fullmatch(uri):
            return _logged_model(store, match[1])
        if match := re.fullmatch(r"runs:/+([^/]+)/(.+?)/?", uri):
            return _run_artifact(store, match[1], match[2])
        if match := re.fullmatch(r"models:/+(.+)([/@])([^/@]+)/?", uri):
            return of_version(store, _version(store, *match.groups()))
    except MlflowException as error:
        if not is_missing(error):
            raise
        raise BadInput(f"There is no model at {uri}: {error.message}. Check it, and MLFLOW_TRACKING_URI.") from None
    raise BadInput(f"{uri!r} is not a model URI. Write {FORMS}.")


def of_version(store: Store, version: ModelVersion) -> ResolvedModel:
    version, match = registry.in_full(store, version), _MODEL_ID.fullmatch(version.source or "")
    return ResolvedModel(
        registry.files_of(store, version),
        version.name,
        str(version.version),
        match and match[1],
        version.run_id or None,
        version.creation_timestamp,
        registry.tags_of(version),
    )


def require_model(store: Store, name: str) -> None:
    if registered_model(store, name) is None:
        known = [model.name for model in store.client.search_registered_models(max_results=1000)]
        hint = nearest(name, known) if known else f"The store at {store.uri} has none: check MLFLOW_TRACKING_URI."
        raise BadInput(f"There is no registered model {name!r}. {hint}")


def check_name(name: str) -> None:
    try:
        _validate_model_name(name)
    except MlflowException as error:
        raise BadInput(f"{error.message} Choose another name.") from None


def check_alias(alias: str) -> None:
    if not re.fullmatch(r"[\w-]{1,255}", alias) or re.fullmatch(r"latest|v\d+", alias, re.IGNORECASE):
        raise BadInput(f"MLflow refuses the alias {alias!r}. Use letters, digits, - and _, but not latest or v1.")


def aliases(store: Store, name: str) -> dict[str, str]:
    return {alias: str(version) for alias, version in store.client.get_registered_model(name).aliases.items()}


def _version(store: Store, name: str, mark: str, which: str) -> ModelVersion:
    require_model(store, name)
    if mark == "@" and which.lower() != "latest":
        known, which = aliases(store, name), registry.spelt_alias(store, which)
        if which not in known:
            raise BadInput(f"{name!r} has no alias {which!r}. {nearest(which, known) if known else 'It has none yet.'}")
        which = known[which]
    if which.isdigit():
        return store.client.get_model_version(name, which)
    versions = [v for v in all_versions(store, name) if which.lower() in ("latest", str(v.current_stage).lower())]
    if not versions:
        raise BadInput(f"{name!r} has no version {which!r}. Write {FORMS}.")
    return versions[-1]


def _logged_model(store: Store, model_id: str) -> ResolvedModel:
    model = store.client.get_logged_model(model_id)
    unregistered = ResolvedModel(
        model.artifact_location, model_id=model_id, run_id=model.source_run_id, created_ms=model.creation_timestamp
    )
    return _as_registered(store, [f"models:/{model_id}", model.artifact_location], model.source_run_id) or unregistered


def _run_artifact(store: Store, run_id: str, path: str) -> ResolvedModel:
    run, uri = store.client.get_run(run_id), f"runs:/{run_id}/{path}"
    logged = [
        store.client.get_logged_model(output.model_id) for output in (run.outputs.model_outputs if run.outputs else ())
    ]
    if named := [model for model in logged if model.name == path]:
        newest = max(named, key=lambda model: model.creation_timestamp)
        return _as_registered(store, [uri], run_id) or _logged_model(store, newest.model_id)
    location = f"{run.info.artifact_uri}/{path}"
    return _as_registered(store, [uri, location], run_id) or ResolvedModel(
        location, run_id=run_id, created_ms=run.info.start_time
    )


def _as_registered(store: Store, sources: list[str], run_id: str | None) -> ResolvedModel | None:
    """A model that is registered under one name shares that name's pin, whichever way it is pointed to."""
    versions = registry.versions_from(store, sources, run_id)
    if len({version.name for version in versions}) != 1:
        return None
    return of_version(store, max(versions, key=lambda version: int(version.version)))
