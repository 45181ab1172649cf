"""The terms of two decompositions, in a form whose errors cancel in a difference."""

from dataclasses import replace

from ..results.decomposition import Decomposition
from ..results.record import Estimate
from ..stats.terms import Terms
from ..stats.uncertain import Uncertain


def terms_on(result: Decomposition, n_splits: int) -> Terms:
    """The terms as they are reported, with the errors of the first splits, which other models share."""
    assert result.evidence is not None
    early = result.evidence.first(n_splits).terms()
    return Terms(*(replace(term, value=getattr(result, name)) for name, term in early._asdict().items()))


def paired_terms(one: Decomposition, other: Decomposition) -> tuple[Terms, Terms]:
    shared = min(result.evidence.n_splits for result in (one, other) if result.evidence)
    return terms_on(one, shared), terms_on(other, shared)


def term_gaps(one: Decomposition, base: Decomposition, negligible: float) -> dict[str, Estimate]:
    """How much higher each term is than that of `base`, as a share of the loss of `base`."""
    new, old = paired_terms(one, base)
    loss = old.expected_loss if old.expected_loss.value > negligible else Uncertain(negligible)
    return {
        name: Estimate.of((getattr(new, name) - getattr(old, name)) / loss) for name in ("bias_squared", "variance")
    }
