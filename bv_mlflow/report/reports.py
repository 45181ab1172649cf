"""Which report goes with which result."""

from collections.abc import Callable
from typing import Any

from . import advice, comparison, content, history, sweep, trials
from .document import Document

REPORTS: dict[str, Callable[[Any], Document]] = {
    "Decomposition": content.of_decomposition,
    "Diagnosis": content.of_diagnosis,
    "Analysis": content.of_analysis,
    "Applied": advice.of_applied,
    "Comparison": comparison.of_comparison,
    "Sweep": sweep.of_sweep,
    "TrialComparison": trials.of_trials,
    "History": history.of_history,
}


def document_of(result: Any) -> Document:
    return REPORTS[type(result).__name__](result)
