"""Which report goes with which result."""

from collections.abc import Callable
from typing import Any

from . import advice, content, several
from .document import Document

REPORTS: dict[str, Callable[[Any], Document]] = {
    "Decomposition": content.of_decomposition,
    "Diagnosis": content.of_diagnosis,
    "Analysis": content.of_analysis,
    "Applied": advice.of_applied,
    "Comparison": several.of_comparison,
    "Sweep": several.of_sweep,
}


def document_of(result: Any) -> Document:
    return REPORTS[type(result).__name__](result)
