"""From a user's estimator, fitted or not, to a recipe from which nothing learnt carries over."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import sklearn.utils
from sklearn.base import clone

from ..errors import BadInput
from . import folds, held_weights
from .adapters import adapter_of
from .messages import Objective
from .parts import as_trained, final_step, is_a, is_estimator, parts


def is_classifier(estimator: Any) -> bool:
    """Refuses a model that is not supervised."""
    final = final_step(estimator)
    if is_a(final, "ClassifierMixin", "RegressorMixin"):
        return is_a(final, "ClassifierMixin")
    if hasattr(final, "__sklearn_tags__") and hasattr(sklearn.utils, "get_tags"):
        kind = sklearn.utils.get_tags(final).estimator_type
    else:
        kind = getattr(final, "_estimator_type", None)
    if kind in ("classifier", "regressor"):
        return kind == "classifier"
    if kind is None and hasattr(estimator, "predict"):
        return hasattr(estimator, "predict_proba")
    raise BadInput(
        f"{type(final).__name__} is not a supervised model, so it has no error to decompose. "
        "Give a regressor or a classifier."
    )


def unfitted(estimator: Any) -> tuple[Any, list[str]]:
    """A copy with the same hyperparameters, and notes on what a refit does differently."""
    if not is_estimator(estimator):
        raise BadInput(
            f"{estimator!r:.80} is not an estimator. Give an instance with fit, predict, get_params and set_params."
        )
    if is_a(estimator, "FrozenEstimator"):
        raise BadInput("The whole model is frozen, so nothing can be refitted. Give the estimator inside it.")
    if is_a(estimator, "BaseSearchCV"):
        best, notes = unfitted(_best_of(estimator))
        return best, [
            f"The search is measured at its best parameters, {estimator.best_params_}, not searched again.",
            *notes,
        ]
    _refuse_pairwise(estimator)
    try:
        copy = clone(_restated(estimator))
    except (TypeError, RuntimeError, AttributeError) as error:
        raise BadInput(
            f"The model cannot be copied: {error}. Its __init__ must store its arguments unchanged."
        ) from None

    notes = []
    settled: tuple[str, ...] = ()
    for prefix, part in parts(estimator):
        if prefix.startswith(settled):
            continue
        name = repr(prefix.removesuffix("__"))
        if is_a(part, "BaseSearchCV"):
            best, inner_notes = unfitted(part)
            copy.set_params(**{prefix.removesuffix("__"): best})
            notes += inner_notes
        elif is_a(part, "FrozenEstimator"):
            notes.append(f"{name} is frozen and was not refitted, so its variance is not counted.")
        elif frozen := _prefit_parts(part):
            copy.set_params(**{prefix + key: value for key, value in frozen.items()})
            notes.append(
                f"The prefit models in {type(part).__name__} were not refitted, so their variance is not counted."
            )
        else:
            notes += [*folds.notes_on(part), *held_weights.notes_on(prefix, part)]
            changes, note = adapter_of(part).for_resamples(as_trained(estimator, prefix))
            if changes:
                copy.set_params(**{prefix + key: value for key, value in changes.items()})
                notes.append(note)
            continue
        settled += (prefix,)
    return copy, list(dict.fromkeys(notes))


def _restated(estimator: Any) -> Any:
    """With each part as its adapter restates it. Frozen parts stay as they are."""
    frozen = {prefix: part for prefix, part in parts(estimator) if is_a(part, "FrozenEstimator")}
    restated = {
        id(part): new
        for prefix, part in parts(estimator)
        if not prefix.startswith(tuple(frozen))
        and (new := adapter_of(part).restated(as_trained(estimator, prefix))) is not None
    }
    return deepcopy(estimator, restated | {id(part): part for part in frozen.values()}) if restated else estimator


def _refuse_pairwise(estimator: Any) -> None:
    """Such a model's columns are its training rows. Later in a Pipeline, an earlier step makes them anew."""
    if is_a(estimator, "Pipeline"):
        inner = [estimator.steps[0][1]]
    else:
        params = estimator.get_params(deep=False)
        for name in ("kernel", "metric"):
            if isinstance(params.get(name), str) and params[name] == "precomputed":
                raise BadInput(
                    f"{type(estimator).__name__} takes a precomputed {name}, whose columns stand for the very rows "
                    f"that it was trained on, so it cannot be refitted on others. Give the features, and the {name} "
                    "by its name or as a function."
                )
        inner = [params.get("estimator"), params.get("regressor")]
    for part in filter(is_estimator, inner):
        _refuse_pairwise(part)


def _best_of(search: Any) -> Any:
    if not hasattr(search, "best_params_"):
        raise BadInput(
            f"{type(search).__name__} was not fitted, so it has no best parameters to refit. "
            "Fit the search first, or give one estimator."
        )
    if hasattr(search, "best_estimator_"):
        return search.best_estimator_
    return clone(search.estimator).set_params(**clone(search.best_params_, safe=False))


def _prefit_parts(part: Any) -> dict[str, Any]:
    """`clone` would empty these, though `fit` never fits them."""
    if getattr(part, "prefit", False) is True:
        return {"estimator": _frozen(part.estimator)}
    if isinstance(getattr(part, "cv", None), str) and part.cv == "prefit":
        if hasattr(part, "estimators"):
            return {"estimators": [(name, _frozen(model)) for name, model in part.estimators]}
        return {"estimator": _frozen(part.estimator)}
    return {}


def _frozen(model: Any) -> Any:
    try:
        from sklearn.frozen import FrozenEstimator
    except ImportError:
        raise BadInput("Prefit parts can be kept only from scikit-learn 1.6 on. Give --factory.") from None
    return FrozenEstimator(model)


def thawed(estimator: Any) -> Any:
    """A copy whose frozen parts are fitted like the rest."""
    copy = clone(estimator)
    for prefix, part in parts(estimator):
        if is_a(part, "FrozenEstimator"):
            copy.set_params(**{prefix.removesuffix("__"): clone(part.estimator)})
        elif getattr(part, "prefit", False) is True:
            copy.set_params(**{f"{prefix}prefit": False})
        elif isinstance(getattr(part, "cv", None), str) and part.cv == "prefit":
            copy.set_params(**{f"{prefix}cv": None})
    return copy


def objective_of(estimator: Any) -> Objective:
    """That of the learners inside, if they agree on one. Through a transformed target, only a quantile stays one."""
    learners = [part for _, part in parts(final_step(estimator)) if not is_a(part, "TransformerMixin")]
    found = {adapter_of(part).objective(part) for part in learners} - {None}
    objective = found.pop() if len(found) == 1 else None
    is_transformed = any(is_a(part, "TransformedTargetRegressor") for part in learners)
    if objective is None or (is_transformed and objective.estimates == "the mean"):
        return Objective()
    return objective
