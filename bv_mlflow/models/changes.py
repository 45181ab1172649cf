"""Proposing changes to a model, and making them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from sklearn.base import clone

from .adapters import adapter_of
from .estimators import is_classifier, thawed
from .knobs import Knob
from .messages import BAGGED_MEMBERS, Change
from .parts import final_step, is_a, parts


def propose(estimator: Any, n_rows: int, directions: Sequence[str]) -> list[Change]:
    """One value of each knob, then the next of each, so that a small budget still tries every knob. Bagging is last."""
    turns, params = [], estimator.get_params()
    for prefix, part in parts(estimator):
        for knob in adapter_of(part).knobs_of(part):
            if (name := prefix + knob.name) not in params:
                continue
            for direction in directions:
                values = dict.fromkeys(getattr(knob, direction)(params[name], n_rows))
                turns.append([_turned(knob, name, params[name], value) for value in values if value != params[name]])
    changes = list({change.name: change for change in chain(*zip_longest(*turns)) if change}.values())

    final = final_step(estimator)
    if "simpler" in directions and adapter_of(final).is_worth_bagging(final):
        changes.append(Change(f"bag {BAGGED_MEMBERS} copies", "bagging", cost=BAGGED_MEMBERS))
    return changes


def _turned(knob: Knob, name: str, now: Any, value: Any) -> Change:
    cost = max(round(value / (now or 100)), 1) if knob.scales_cost else 1
    return Change(f"{name} {now} → {value}", params={name: value}, cost=cost)


def changed(estimator: Any, change: Change) -> Any:
    """A new, unfitted estimator."""
    if change.kind == "reference":
        from .learners import build_learner

        return build_learner(change.plan)
    if change.kind == "thawed":
        return thawed(estimator)
    if change.kind == "bagging":
        return _bagged(clone(estimator))
    return clone(estimator).set_params(**change.params) if change.params else clone(estimator)


def _bagged(model: Any) -> Any:
    """Only the last step of a pipeline is bagged: bagging would hand the first steps a bare array."""
    from sklearn.ensemble import BaggingClassifier, BaggingRegressor

    if is_a(model, "Pipeline"):
        name, last = model.steps[-1]
        return model.set_params(**{name: _bagged(last)})
    return (BaggingClassifier if is_classifier(model) else BaggingRegressor)(model, n_estimators=BAGGED_MEMBERS)
