"""From a user's estimator, fitted or not, to a recipe from which nothing learnt carries over."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from ..errors import BadInput
from .fit import Recipe

SEED_ENDINGS = ("random_state", "_seed")
EARLY_STOPPING_NAMES = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


def is_a(thing: Any, *class_names: str) -> bool:
    """By name, so that optional and slow libraries need not be imported."""
    return any(base.__name__ in class_names for base in type(thing).__mro__)


def parts(estimator: Any) -> Iterator[tuple[str, Any]]:
    """The estimator and those inside it, each with the prefix of its parameters."""
    yield "", estimator
    for name, value in estimator.get_params(deep=True).items():
        if hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type):
            yield f"{name}__", value


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if is_a(estimator, "Pipeline") else estimator


def is_classifier(estimator: Any) -> bool:
    """Refuses a model that is not supervised."""
    final = final_step(estimator)
    kind = get_tags(final).estimator_type if hasattr(final, "__sklearn_tags__") else None
    if kind == "classifier" or isinstance(final, ClassifierMixin):
        return True
    if kind == "regressor" or isinstance(final, RegressorMixin):
        return False
    if kind is None and hasattr(estimator, "predict"):
        return hasattr(estimator, "predict_proba")
    raise BadInput(
        f"{type(final).__name__} is not a supervised model, so it has no error to decompose. "
        "Give a regressor or a classifier."
    )


def unfitted(estimator: Any) -> tuple[Any, list[str]]:
    """A copy with the same hyperparameters, and notes on what a refit does differently."""
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise BadInput(
            f"{estimator!r:.80} is not an estimator. Give an instance with fit, predict, get_params and set_params."
        )
    if isinstance(estimator, FrozenEstimator):
        raise BadInput("The whole model is frozen, so nothing can be refitted. Give the estimator inside it.")
    if is_a(estimator, "BaseSearchCV"):
        best, notes = unfitted(_best_of(estimator))
        return best, [
            f"The search is measured at its best parameters, {estimator.best_params_}, not searched again.",
            *notes,
        ]
    try:
        copy = clone(estimator)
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
        elif isinstance(part, FrozenEstimator):
            notes.append(f"{name} is frozen and was not refitted, so its variance is not counted.")
        elif frozen := _prefit_parts(part):
            copy.set_params(**{prefix + key: value for key, value in frozen.items()})
            notes.append(
                f"The prefit models in {type(part).__name__} were not refitted, so their variance is not counted."
            )
        else:
            changes, note = _for_resamples(part)
            if changes:
                copy.set_params(**{prefix + key: value for key, value in changes.items()})
                notes += [note] * bool(note)
            continue
        settled += (prefix,)
    return copy, list(dict.fromkeys(notes))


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
        return {"estimator": FrozenEstimator(part.estimator)}
    if isinstance(getattr(part, "cv", None), str) and part.cv == "prefit":
        if hasattr(part, "estimators"):
            return {"estimators": [(name, FrozenEstimator(model)) for name, model in part.estimators]}
        return {"estimator": FrozenEstimator(part.estimator)}
    return {}


def _for_resamples(part: Any) -> tuple[dict[str, Any], str]:
    """Settings without which a part that could be fitted once could not be fitted on a resample."""
    if is_a(part, "OneHotEncoder") and part.handle_unknown == "error":
        return {"handle_unknown": "ignore"}, "Refits encode a category that their resample lacks as all zeros."
    if is_a(part, "OrdinalEncoder") and part.handle_unknown == "error":
        changes = {"handle_unknown": "use_encoded_value", "unknown_value": -2}
        return changes, "Refits encode a category that their resample lacks as -2."
    if is_a(part, "XGBModel", "LGBMModel"):
        kept = getattr(part, "best_iteration", -1) + 1 or getattr(part, "best_iteration_", 0)
        stoppers: dict[str, Any] = {name: None for name in EARLY_STOPPING_NAMES if part.get_params().get(name)}
        if is_a(part, "XGBModel") and part.callbacks:
            stoppers["callbacks"] = [call for call in part.callbacks if not is_a(call, "EarlyStopping")]
        if kept:
            return {
                **stoppers,
                "n_estimators": kept,
            }, f"The model stopped early, so refits use the {kept} rounds it kept."
    return {}, ""


def recipe(name: str, estimator: Any, n_rows: int, weighted: bool, hard_labels: bool = False) -> Recipe:
    owners = dict(parts(estimator))
    # "auto" goes by the number of rows, and would make the halves another kind of model than the whole.
    automatic = [
        p for p, part in owners.items() if is_a(part, "BaseHistGradientBoosting") and part.early_stopping == "auto"
    ]
    if automatic:
        estimator = clone(estimator).set_params(**{f"{p}early_stopping": n_rows > 10_000 for p in automatic})
    names = list(estimator.get_params(deep=True))
    jobs = [name for name in names if name.rpartition("__")[2] == "n_jobs"]
    return Recipe(
        name,
        estimator,
        seeds=[name for name in names if f"_{name}".endswith(SEED_ENDINGS)],
        jobs=jobs,
        forest_jobs=[name for name in jobs if is_a(owners.get(name.removesuffix("n_jobs")), "BaseForest")],
        weight_names=[_weight_name(estimator)] if weighted else [],
        hard_labels=hard_labels,
    )


def _weight_name(estimator: Any) -> str:
    if is_a(estimator, "Pipeline") and not get_config()["enable_metadata_routing"]:
        step, last = estimator.steps[-1]
        return f"{step}__{_weight_name(last)}"
    if is_a(estimator, "TransformedTargetRegressor") and estimator.regressor is not None:
        return _weight_name(estimator.regressor)
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return "sample_weight"
    raise BadInput(
        f"{type(estimator).__name__}.fit takes no sample weights. Leave the weights out, or use another model."
    )


def no_autolog() -> AbstractContextManager[Any]:
    """Looks MLflow up and never imports it. Its switch is not re-entrant, so one that is off is left alone."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    if autologging is None or autologging._AUTOLOGGING_GLOBALLY_DISABLED:
        return nullcontext()
    return autologging.disable_autologging()
