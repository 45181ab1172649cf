"""Saving a changed model in MLflow's format, so that it serves without this package."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import metadata
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from . import code
from .messages import Saving
from .predictions import take

ALWAYS_NEEDED = ("mlflow", "scikit-learn", "numpy", "scipy", "pandas", "cloudpickle")
EXAMPLE_ROWS = 100
BUILDS = {"xgboost": ("xgboost", "xgboost-cpu")}


def save(fitted: Any, X: Any, saving: Saving, libraries: Iterable[str]) -> None:
    flavor, models = (importlib.import_module(f"mlflow.{name}") for name in ("sklearn", "models"))
    example = take(X, np.arange(min(X.shape[0], EXAMPLE_ROWS)))
    signature = models.infer_signature(example, getattr(fitted, saving.predict_method)(example))
    if saving.signature and saving.signature.get("inputs"):
        signature.inputs = models.ModelSignature.from_dict(saving.signature).inputs
    elif isinstance(X, pd.DataFrame):  # the first rows may lack the gaps that others have
        signature.inputs = models.infer_signature(X).inputs

    with code.local_modules_by_value():
        flavor.save_model(
            fitted,
            saving.folder,
            signature=signature,
            pip_requirements=_requirements(saving.requirements, libraries),
            code_paths=list(saving.code_paths) or None,
            serialization_format="cloudpickle",
            pyfunc_predict_fn=saving.predict_method,
        )


def _requirements(logged: Sequence[str], libraries: Iterable[str]) -> list[str]:
    """The versions that fitted it, and whatever else the registered model asked for."""
    pinned = {}
    for name in chain.from_iterable(BUILDS.get(name, (name,)) for name in (*ALWAYS_NEEDED, *libraries)):
        with suppress(metadata.PackageNotFoundError):
            pinned[name] = f"{name}=={metadata.version(name)}"
    names = (re.split(r"[^\w.-]", line)[0].lower().replace("_", "-") for line in logged)
    others = [
        line
        for line, name in zip(logged, names)
        if name not in pinned and name not in BUILDS and not line.startswith("-c")
    ]
    return [*pinned.values(), *others]
