"""The evidence of one diagnosis, in a form that can be paired with another's."""

from dataclasses import dataclass, replace
from functools import cached_property

from ..results.analysis import Analysis
from ..results.diagnosis import Diagnosis
from ..stats.arrays import Rows
from ..stats.terms import Terms, negligible
from ..stats.uncertain import Blocks, Uncertain


@dataclass(frozen=True)
class Side:
    diagnosis: Diagnosis
    n_splits: int | None = None

    @cached_property
    def terms(self) -> Terms:
        evidence = self.diagnosis.basis.evidence
        assert evidence is not None
        return evidence.first(self.n_splits or evidence.n_splits).terms()

    @property
    def negligible(self) -> float:
        return negligible(self.diagnosis.constant_loss)

    def mean(self, column: str, rows: Rows | None = None) -> Uncertain | None:
        table = self.diagnosis.basis.per_case if rows is None else self.diagnosis.basis.per_case.iloc[rows]
        if column not in table or not table["weight"].any():
            return None
        return Blocks(table["block"].to_numpy(), table["weight"].to_numpy()).mean(table[column].to_numpy())

    def metric(self, name: str) -> Uncertain | None:
        if name in Terms._fields:
            return getattr(self.terms, name)
        if name == "registered_loss":
            # The weights are one draw of a seed, and two equally good models differ by that much.
            loss, evidence = self.mean(name), self.diagnosis.basis.evidence
            return replace(loss, own=evidence.seed_error()) if loss and evidence else None
        value = self.diagnosis.metrics.get(f"bv/{name}")
        return None if value is None else Uncertain(value)


def paired(*diagnoses: Diagnosis) -> list[Side]:
    """Plans that stopped at different points are compared on the splits that they share."""
    shared = min(diagnosis.basis.evidence.n_splits for diagnosis in diagnoses if diagnosis.basis.evidence)
    return [Side(diagnosis, shared) for diagnosis in diagnoses]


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
