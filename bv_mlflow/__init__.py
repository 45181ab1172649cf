"""Bias², variance and underfit/overfit advice for MLflow models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .api import bias_variance as bias_variance
    from .api import diagnose as diagnose
    from .api import simulate as simulate
    from .errors import BadInput as BadInput
    from .errors import CouldNotFinish as CouldNotFinish
    from .results.analysis import Analysis as Analysis
    from .results.decomposition import Decomposition as Decomposition
    from .results.diagnosis import Diagnosis as Diagnosis
    from .results.policy import Policy as Policy
    from .results.verdict import Verdict as Verdict
    from .steps.compare import compare as compare
    from .steps.demo import demo as demo
    from .steps.gate import gate as gate
    from .steps.gate import gate_pending as gate_pending
    from .steps.pin import pin as pin
    from .steps.pin import pinned_test_set as pinned_test_set
    from .steps.run import run as run
    from .steps.sweep import sweep as sweep

# Names load on first use, so that `--help` and MLflow's scan for plugins stay quick.
_HOMES = {
    "Analysis": "results.analysis",
    "BadInput": "errors",
    "CouldNotFinish": "errors",
    "Decomposition": "results.decomposition",
    "Diagnosis": "results.diagnosis",
    "Policy": "results.policy",
    "Verdict": "results.verdict",
    "bias_variance": "api",
    "compare": "steps.compare",
    "demo": "steps.demo",
    "diagnose": "api",
    "gate": "steps.gate",
    "gate_pending": "steps.gate",
    "pin": "steps.pin",
    "pinned_test_set": "steps.pin",
    "run": "steps.run",
    "simulate": "api",
    "sweep": "steps.sweep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
