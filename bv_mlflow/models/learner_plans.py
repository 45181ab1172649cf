"""Which reference learners suit a table. A plan is plain data, from which `learners.build_learner` makes one."""

from typing import Any

from .columns import is_wide

MAX_BOOSTED_OUTPUTS = 10


def learner_plans(X: Any, classify: bool, n_outputs: int) -> dict[str, dict[str, Any]]:
    """Smooth learners have little to offer on sparse tables, and boosting fits each output on its own."""
    kinds = ["ridge regression"]
    if not is_wide(X):
        kinds += ["additive splines", "kernel ridge"]
    if n_outputs <= MAX_BOOSTED_OUTPUTS:
        kinds.append("gradient boosting")
    return {kind: {"kind": kind, "classify": classify} for kind in kinds}
