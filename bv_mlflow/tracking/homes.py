"""Our experiments. Everyone shares one of each kind, except a user who may not write to it, who gets their own."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.default_context import _get_user
from mlflow.utils.credentials import get_default_host_creds

from ..errors import BadInput
from . import registry
from .permissions import needed, optional
from .store import Store


@dataclass(frozen=True)
class Home:
    name: str
    description: str
    tag: str = ""
    """In this tag, a registered model lists the experiments that hold its records."""

    def writable(self, store: Store) -> str:
        """The id of the experiment that this user writes to."""
        shared = self._shared_name(store)
        with optional():
            return self._tried(store, shared)
        own = f"{shared} ({_user(store)})"
        with needed("Storing results", f"EDIT on the experiment {shared!r} or {own!r}"):
            return self._tried(store, own)

    def readable(self, store: Store, model_tags: dict[str, str]) -> list[str]:
        """Anyone can make an experiment with such a name, so once a model lists some, those of others do not count."""
        shared, listed = self._shared_name(store), _listed(model_tags.get(self.tag))
        found = store.client.search_experiments(ViewType.ALL, filter_string=f"name LIKE '{shared}%'")
        names = {
            each.experiment_id: each.name
            for each in found
            if re.fullmatch(rf"{re.escape(shared)}( \(.+\))?", each.name)
        }
        for experiment_id in set(listed).difference(names):
            with suppress(MlflowException), needed("This model's record", f"READ on the experiment {experiment_id}"):
                names[experiment_id] = store.client.get_experiment(experiment_id).name
        trusted = (shared, f"{shared} ({_user(store)})")
        return [each for each, name in names.items() if not listed or each in listed or name in trusted]

    def enlist(self, store: Store, name: str, experiment_id: str) -> None:
        if not store.has_accounts:
            return
        listed = _listed(registry.model_tags(store, name).get(self.tag))
        if experiment_id not in listed:
            registry.tag_model(store, name, {self.tag: " ".join([*listed, experiment_id])})

    def _shared_name(self, store: Store) -> str:
        if not store.is_databricks:
            return self.name
        folder = os.environ.get("BV_MLFLOW_FOLDER", "/Shared")
        if not re.fullmatch(r"/[^']*", folder):
            raise BadInput(f"BV_MLFLOW_FOLDER is {folder!r}. Give a folder of the workspace, such as /Shared/ml.")
        return f"{folder.rstrip('/')}/{self.name}"

    def _tried(self, store: Store, name: str) -> str:
        experiment_id = store.experiment(name, self.description)
        if store.has_accounts:
            store.client.set_experiment_tag(experiment_id, "bv.home", self.name)
        return experiment_id


ANALYSES = Home("bias-variance", "Analyses by bv-mlflow.")
PINS = Home(
    "bv-mlflow test sets",
    "Pinned test sets. Every analysis of a model depends on its run here: do not delete them.",
    "bv.test_set_experiments",
)
DECISIONS = Home(
    "bv-mlflow decisions",
    "Every decision of the gate. Later gates depend on these runs: do not delete them.",
    "bv.decision_experiments",
)


def _listed(tag: str | None) -> list[str]:
    return (tag or "").split()


def _user(store: Store) -> str:
    return get_default_host_creds(store.uri).username or urlsplit(store.uri).username or _get_user()
