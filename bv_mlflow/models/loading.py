"""Loading a logged model: its fitted weights, an unfitted copy, and the code that it runs."""

from __future__ import annotations

import importlib
import sys
from dataclasses import replace
from pathlib import Path
from platform import python_version
from typing import Any

import sklearn

from ..errors import BadInput, describe
from . import code, factories
from .adapters import ADAPTERS, BY_FLAVOR
from .adapters.base import Adapter
from .estimators import is_classifier, unfitted
from .hyperparameters import full_name, secrets_in
from .messages import Description, Logged
from .parts import is_estimator
from .pyfunc import PyfuncClassifier
from .schema import schema_of

LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "pandas": "pandas"} | {
    adapter.package: adapter.distribution for adapter in ADAPTERS
}
"""These are known by their versions, and all other code by its hash."""
TOOLS = ("mlflow", "skops", "cloudpickle", "pyarrow")
"""These load a model, and have no say in what it predicts."""


class Loaded:
    def __init__(self, logged: Logged, secrets: set[str]) -> None:
        """Adds to `secrets` as soon as they are known, so that no error shows them."""
        self._logged, self._already_imported = logged, set(sys.modules)
        self._folder = Path(logged.folder).resolve()
        self._remembered_code = self._folder.with_name(f"{self._folder.name}-factory")
        secrets |= secrets_in(logged.params) | secrets_in(logged.overrides)

        defaults = sklearn.get_config()
        self._config = {name: v for name, v in logged.sklearn_config.items() if defaults.get(name, v) != v}
        sklearn.set_config(**self._config)
        if logged.factory:
            factories.put_on_path(logged.factory, self._remembered_code)

        adapter = BY_FLAVOR.get(logged.flavor, Adapter())
        self.fitted = adapter.as_fitted(_load_flavor(logged.flavor, self._folder))
        if logged.factory:
            estimator, notes = factories.build(logged.factory, logged.params), list[str]()
            self._unrecorded = ["a factory that builds another model than the one that was trained (compare the two)"]
        else:
            estimator, notes = adapter.recover(self.fitted, logged)
            self._unrecorded = adapter.unrecorded(self.fitted, logged)
        if is_estimator(estimator):
            secrets |= secrets_in(estimator.get_params())

        self.estimator, more_notes = unfitted(estimator)
        self.notes = notes + more_notes
        for name, value in logged.overrides.items():
            self.estimator.set_params(**{full_name(name, self.estimator.get_params()): value})
        if logged.overrides:
            self.estimator = unfitted(self.estimator)[0]
        if logged.flavor == "pyfunc" and is_classifier(self.estimator):
            self.fitted = PyfuncClassifier(self.fitted)

    def complete(self, description: Description, secrets: set[str]) -> Description:
        """Adds what only a loaded model can tell."""
        logged, files = self._logged, self._code_files()
        hashes = {name: code.digest(file) for name, file in files.items()}
        if self._config:
            hashes["scikit-learn's config"] = repr(sorted(self._config.items()))
        return replace(
            description,
            schema=schema_of(self.fitted, logged.signature, bool(description.schema.classify)),
            unrecorded=self._unrecorded,
            libraries=_libraries(),
            code=hashes,
            code_files={name: file for name, file in files.items() if self._remembered_code not in Path(file).parents},
            factory=logged.factory and factories.to_remember(logged.factory, self._folder, secrets),
        )

    def _code_files(self) -> dict[str, str]:
        imported = {name: file for name, file in code.loaded_files().items() if name not in self._already_imported}
        files = {
            name: file
            for name, file in imported.items()
            if name.partition(".")[0] not in (*LIBRARIES, *TOOLS)
            and not code.is_standard(file)
            and Path(file).suffix == ".py"
        }
        files.update(code.with_their_imports([*files, *code.names_used_by(self.estimator)]))
        return {
            name: file
            for name, file in sorted(files.items())
            if Path(file).is_file() and self._folder not in Path(file).parents
        }


def _libraries() -> dict[str, str]:
    imported = {name: sys.modules[package].__version__ for package, name in LIBRARIES.items() if package in sys.modules}
    return {"python": python_version(), **imported}


def _load_flavor(flavor: str, folder: Path) -> Any:
    """Through MLflow's own loaders alone, so that its checks hold."""
    try:
        return importlib.import_module(f"mlflow.{flavor}").load_model(str(folder))
    except ModuleNotFoundError as error:
        raise BadInput(
            f"The model needs the module {error.name!r}. Install it, put it on PYTHONPATH, or log the model with "
            "code_paths or with it among its requirements."
        ) from None
    except (Exception, SystemExit) as error:
        raise BadInput(
            f"The model cannot be loaded. {describe(error)}. Log it again with its own code and requirements, "
            "or try another --model-env."
        ) from error
