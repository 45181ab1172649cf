"""Bias², variance and underfit/overfit advice for MLflow models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from .api.analyses import compare as compare
    from .api.analyses import demo as demo
    from .api.analyses import run as run
    from .api.analyses import sweep as sweep
    from .api.estimators import bias_variance as bias_variance
    from .api.estimators import diagnose as diagnose
    from .api.estimators import simulate as simulate
    from .api.gates import gate as gate
    from .api.gates import gate_pending as gate_pending
    from .api.history import history as history
    from .api.pins import pin as pin
    from .api.pins import pinned_test_set as pinned_test_set
    from .api.remedies import apply as apply
    from .errors import BadInput as BadInput
    from .errors import CouldNotFinish as CouldNotFinish
    from .results.analysis import Analysis as Analysis
    from .results.decomposition import Decomposition as Decomposition
    from .results.diagnosis import Diagnosis as Diagnosis
    from .results.policy import Policy as Policy
    from .results.verdict import Verdict as Verdict

# Names load on first use, so that `--help` and MLflow's scan for plugins stay quick.
_HOMES = {
    "Analysis": "results.analysis",
    "BadInput": "errors",
    "CouldNotFinish": "errors",
    "Decomposition": "results.decomposition",
    "Diagnosis": "results.diagnosis",
    "Policy": "results.policy",
    "Verdict": "results.verdict",
    "apply": "api.remedies",
    "bias_variance": "api.estimators",
    "compare": "api.analyses",
    "demo": "api.analyses",
    "diagnose": "api.estimators",
    "gate": "api.gates",
    "gate_pending": "api.gates",
    "history": "api.history",
    "pin": "api.pins",
    "pinned_test_set": "api.pins",
    "run": "api.analyses",
    "simulate": "api.estimators",
    "sweep": "api.analyses",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
