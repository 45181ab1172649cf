"""The registry's tags and searches. All the ways in which Unity Catalog differs are here."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from .permissions import needed
from .store import Store, is_missing, upsert

LONGEST_CATALOG_TAG = 255


def registered_model(store: Store, name: str) -> RegisteredModel | None:
    try:
        with needed("This command", f"READ on the registered model {name!r}"):
            return store.client.get_registered_model(name)
    except MlflowException as error:
        if is_missing(error):
            return None
        raise


def tags_of(entity: ModelVersion | RegisteredModel) -> dict[str, str]:
    """Under their usual names. What a search of Unity Catalog gives has none: see `in_full`."""
    return {} if callable(entity.tags) else {re.sub("^bv_", "bv.", key): value for key, value in entity.tags.items()}


def model_tags(store: Store, name: str) -> dict[str, str]:
    return tags_of(model) if (model := registered_model(store, name)) else {}


def as_stored(store: Store, tags: Mapping[str, str]) -> dict[str, str]:
    """Unity Catalog refuses a dot in a key."""
    if not store.is_unity_catalog:
        return dict(tags)
    return {key.replace(".", "_"): value[:LONGEST_CATALOG_TAG] for key, value in tags.items()}


def tag_model(store: Store, name: str, tags: Mapping[str, str]) -> None:
    for key, value in as_stored(store, tags).items():
        upsert(store.client.set_registered_model_tag, name, key, value)


def tag_version(store: Store, name: str | None, version: str | None, tags: Mapping[str, str]) -> None:
    for key, value in as_stored(store, tags).items():
        upsert(store.client.set_model_version_tag, name, version, key, value)


def spelt_alias(store: Store, alias: str) -> str:
    return alias.lower() if store.is_unity_catalog else alias


def in_full(store: Store, version: ModelVersion) -> ModelVersion:
    return store.client.get_model_version(version.name, version.version) if callable(version.tags) else version


def files_of(store: Store, version: ModelVersion) -> str:
    """Unity Catalog hands out the credentials for a model's files only through such a URI."""
    if store.is_unity_catalog:
        return f"models:/{version.name}/{version.version}"
    return store.client.get_model_version_download_uri(version.name, str(version.version))


def all_versions(store: Store, name: str) -> list[ModelVersion]:
    """Oldest first. MLflow's filters have no escapes, so awkward characters become wildcards."""
    pattern = re.sub(r"[^\w .-]", "_", name, flags=re.ASCII)
    found = _versions(store, f"name = '{name}'" if store.is_unity_catalog else f"name LIKE '{pattern}'")
    return sorted((v for v in found if store.is_unity_catalog or v.name == name), key=lambda v: int(v.version))


def versions_from(store: Store, sources: Sequence[str], run_id: str | None) -> list[ModelVersion]:
    if store.is_unity_catalog:
        return [v for v in _versions(store, f"run_id = '{run_id}'") if v.source in sources] if run_id else []
    return [v for source in sources if "'" not in source for v in _versions(store, f"source_path = '{source}'")]


def is_tag_of_another(store: Store, name: str, key: str, value: str) -> bool:
    """Unity Catalog cannot search by tag, but there a renamed model stays in its schema."""
    if not store.is_unity_catalog:
        return any(model.name != name for model in store.client.search_registered_models(f"tags.`{key}` = '{value}'"))
    others = (model.name for model in _pages(store.client.search_registered_models) if model.name != name)
    neighbours = (other for other in others if other.rpartition(".")[0] == name.rpartition(".")[0])
    return any(model_tags(store, other).get(key) == value for other in neighbours)


def _versions(store: Store, query: str) -> Iterator[ModelVersion]:
    return _pages(partial(store.client.search_model_versions, query))


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))
