"""Remembering a version's factory, for the day that the version is the champion."""

import base64
import json

from ..errors import BadInput
from ..models.messages import Factory
from ..results.formats import RESULT_FORMAT, read_json
from .registry import tag_version
from .runs import FOLDER, Run
from .store import Store
from .versions import ResolvedModel

FILE = "factory.json"
NAME_TAG, RUN_TAG = "bv.factory", "bv.factory_run_id"


def remember(run: Run, model: ResolvedModel, factory: Factory) -> None:
    stored = {
        "format_version": RESULT_FORMAT,
        "name": factory.name,
        "sources": factory.sources,
        "pickled": factory.pickled and base64.b64encode(factory.pickled).decode(),
    }
    run.store.upload(run.id, FOLDER, {FILE: json.dumps(stored, indent=1).encode()})
    tag_version(run.store, model.name, model.version, {RUN_TAG: run.id, NAME_TAG: factory.name})


def remembered(store: Store, model: ResolvedModel) -> Factory | None:
    if NAME_TAG not in model.tags:
        return None
    content = store.artifact(model.tags.get(RUN_TAG, ""), f"{FOLDER}/{FILE}")
    if content is None:
        raise BadInput(
            f"The factory of {model.name} v{model.version}, {model.tags[NAME_TAG]}, is gone from the store. Give it "
            f"again with `bv-mlflow run models:/{model.name}/{model.version} --factory module:function`."
        )
    stored = read_json(content)
    return Factory(stored["name"], stored["sources"], stored["pickled"] and base64.b64decode(stored["pickled"]))
