"""MLflow's switches against running a model's code. An older MLflow ignores them, so they are enforced here."""

import os

from ..errors import BadInput
from ..models.messages import Factory
from .models import ModelFiles

CODE_EXECUTION = "MLFLOW_ALLOW_MODEL_CODE_EXECUTION"
PICKLES = "MLFLOW_ALLOW_PICKLE_DESERIALIZATION"
PICKLE_SUFFIXES = (".pkl", ".pickle", ".skops", ".pth", ".pr", ".pmd")


def require_allowed(label: str, files: ModelFiles, remembered: Factory | None, builds_environment: bool) -> None:
    """A factory that is given on the spot is the user's own code. One that is remembered comes from the store."""
    flavor = files.flavors.get(files.flavor) or files.flavors.get("python_function", {})
    is_wrapper = files.flavor == "lightgbm" and not flavor.get("model_class", "Booster").endswith("Booster")
    has_pickle = any(path.suffix in PICKLE_SUFFIXES for path in files.folder.rglob("*"))
    if files.flavor == "sklearn" or is_wrapper or has_pickle or (remembered and remembered.pickled):
        _require(label, "is stored in a format that can run code", CODE_EXECUTION, PICKLES)
    if files.flavor == "pyfunc" or flavor.get("code") or remembered:
        _require(label, "brings code of its own", CODE_EXECUTION)
    if builds_environment:
        _require(label, "needs packages that it names itself", CODE_EXECUTION)


def _require(label: str, reason: str, *switches: str) -> None:
    for switch in switches:
        if os.environ.get(switch, "true").lower() not in ("true", "1"):
            raise BadInput(
                f"Loading {label} is disallowed by {switch}: it {reason}. If you trust it, set that to true."
            )
