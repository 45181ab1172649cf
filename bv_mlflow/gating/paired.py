"""The terms of two diagnoses, in a form whose errors cancel in a difference."""

from ..results.analysis import Analysis
from ..results.diagnosis import Diagnosis
from ..stats.terms import Terms


def paired_terms(one: Diagnosis, other: Diagnosis) -> tuple[Terms, Terms]:
    """Plans that stopped at different points are compared on the splits that they share."""
    first, second = one.basis.evidence, other.basis.evidence
    assert first is not None and second is not None
    shared = min(first.n_splits, second.n_splits)
    return first.first(shared).terms(), second.first(shared).terms()


def why_incomparable(one: Analysis, other: Analysis) -> str | None:
    differences = {
        "test sets": one.pin.hash != other.pin.hash,
        "training rows": one.diagnosis.basis.n_train != other.diagnosis.basis.n_train,
        "losses": one.diagnosis.decomposition.loss != other.diagnosis.decomposition.loss,
        "seeds": one.settings["seed"] != other.settings["seed"],
    }
    different = [name for name, differs in differences.items() if differs]
    return (
        f"{one.model.label} and {other.model.label} were measured on different {different[0]}." if different else None
    )
