"""Making a change to a model. The result is an ordinary estimator, of the model's own libraries and scikit-learn."""

from __future__ import annotations

from typing import Any

from sklearn.base import clone

from .estimators import is_classifier, thawed, unfitted
from .messages import BAGGED_MEMBERS, Change
from .parts import final_step, is_a

CALIBRATION_FOLDS = 3


def changed(estimator: Any, change: Change) -> Any:
    """A new, unfitted estimator."""
    if change.kind == "hyperparameter":
        return clone(estimator).set_params(**change.params) if change.params else clone(estimator)
    if change.kind == "trial":  # a run's params may undo what makes a model fit for resamples
        return unfitted(clone(estimator).set_params(**change.params))[0]
    if change.kind == "thawed":
        return thawed(estimator)
    if change.kind == "bagging":
        return _bagged(clone(estimator))
    if change.kind == "calibration":
        return _recalibrated(clone(estimator), change.plan.get("threshold"))
    return with_its_threshold(estimator, _another_learner(estimator, change))


def _another_learner(estimator: Any, change: Change) -> Any:
    from sklearn.ensemble import VotingClassifier, VotingRegressor

    from .learners import build_learner

    if change.kind == "reference":
        return build_learner(change.plan)
    members = [
        (
            member["name"],
            build_learner(member["plan"]) if member["plan"] else changed(estimator, Change(params=change.params)),
        )
        for member in change.plan["members"]
    ]
    weights = [member["weight"] for member in change.plan["members"]]
    if is_classifier(estimator):
        return VotingClassifier(members, voting="soft", weights=weights)
    return VotingRegressor(members, weights=weights)


def with_its_threshold(estimator: Any, learner: Any) -> Any:
    final = final_step(estimator)
    return clone(final).set_params(estimator=learner) if is_a(final, "BaseThresholdClassifier") else learner


def _recalibrated(model: Any, threshold: float | None) -> Any:
    """`threshold` is the new probability at which the old model's labels changed, so that the same rows are flagged."""
    from sklearn import model_selection
    from sklearn.calibration import CalibratedClassifierCV

    folds = model_selection.StratifiedKFold(CALIBRATION_FOLDS, shuffle=True, random_state=0)
    calibrated = CalibratedClassifierCV(model, cv=folds, ensemble=False)
    if threshold is None or not hasattr(model_selection, "FixedThresholdClassifier"):
        return calibrated
    return model_selection.FixedThresholdClassifier(calibrated, threshold=threshold, response_method="predict_proba")


def _bagged(model: Any) -> Any:
    """Only the last step of a pipeline is bagged: bagging would hand the first steps a bare array."""
    from sklearn.ensemble import BaggingClassifier, BaggingRegressor

    if is_a(model, "Pipeline"):
        name, last = model.steps[-1]
        return model.set_params(**{name: _bagged(last)})
    return (BaggingClassifier if is_classifier(model) else BaggingRegressor)(model, n_estimators=BAGGED_MEMBERS)
