"""Calling a user's factory, and putting it in a form that can be remembered with the version."""

from __future__ import annotations

import importlib
import pickle
import re
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import BadInput, describe, listing
from . import code
from .hyperparameters import secrets_in_text
from .messages import Factory


def put_on_path(factory: Factory, folder: Path) -> None:
    """Remembered modules go before the working folder's, which may have been edited for a later version."""
    sys.path.insert(0, str(Path.cwd()))
    if not factory.sources:
        return
    for relative, source in factory.sources.items():
        file = (folder / relative).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise BadInput(f"The remembered factory is damaged: it names the file {relative}. Give --factory again.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source.encode(errors="surrogateescape"))
    sys.path.insert(0, str(folder))


def build(factory: Factory, params: dict[str, Any]) -> Any:
    try:
        if factory.pickled:
            return pickle.loads(factory.pickled)(params)
        module, _, function = factory.name.partition(":")
        return getattr(importlib.import_module(module), function)(params)
    except (Exception, SystemExit) as error:
        raise BadInput(
            f"The factory failed. {describe(error)}. Give module:function, where the function takes the logged "
            f"params as a dict ({listing(params) or 'there are none'}) and returns an estimator."
        ) from error


def to_remember(factory: Factory, model_folder: Path, secrets: Collection[str]) -> Factory:
    """With its code, unless that holds a secret: then only its name."""
    sources = {}
    if not factory.pickled:
        for name, file in code.with_their_imports([factory.name.partition(":")[0]]).items():
            if file.endswith(".py") and not Path(file).is_relative_to(model_folder):
                depth = name.count(".") + (2 if Path(file).name == "__init__.py" else 1)
                sources["/".join(Path(file).parts[-depth:])] = Path(file).read_bytes().decode(errors="surrogateescape")

    text = "\n".join([*sources.values(), (factory.pickled or b"").decode(errors="replace")])
    quoted = [secret for secret in secrets_in_text(text) if re.search(rf"""['":= ]{re.escape(secret)}['"@;]""", text)]
    if quoted or any(secret in text for secret in secrets):
        return Factory(factory.name)
    return replace(factory, sources=sources)
