"""CatBoost. A saved model keeps its hyperparameters, and those that were given to `fit`."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

from ...errors import BadInput
from ..knobs import Knob, plus, times
from ..messages import Column, Objective
from .base import Adapter, ColumnFacts, custom_objective, stopped_early

ALIASES = {
    "n_estimators": "iterations", "num_boost_round": "iterations", "num_trees": "iterations", "eta": "learning_rate",
    "max_depth": "depth", "reg_lambda": "l2_leaf_reg", "random_state": "random_seed", "objective": "loss_function",
}  # fmt: skip
OUTPUT = (
    "verbose", "silent", "logging_level", "metric_period", "train_dir", "save_snapshot", "snapshot_file",
    "snapshot_interval", "output_borders", "custom_metric", "custom_loss",
)  # fmt: skip
STOPPING = ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model", "best_model_min_trees")
CHOSEN = ("learning_rate", "depth", "l2_leaf_reg", "leaf_estimation_iterations", "max_ctr_complexity")
"""Where they are not given, some go by the number of rows or of rounds, which a refit does not share."""
BY_COLUMN = ("monotone_constraints", "feature_weights", "first_feature_use_penalties", "per_object_feature_penalties")
CLASSIFYING = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "MultiLogloss", "MultiCrossEntropy")
NOT_ONE_OUTCOME = ("Pair", "Yeti", "Query", "Stochastic", "Lambda", "Group", "Cox", "Survival", "RMSEWithUncertainty")
MODELS = ("CatBoost",)
KNOBS = (
    Knob(MODELS, "learning_rate", times(0.3), times(3, most=0.5)),
    Knob(MODELS, "depth", times(0.5, least=1), plus(2)),
    Knob(MODELS, "iterations", times(0.3, least=1), times(3, least=1), scales_cost=True),
    Knob(MODELS, "l2_leaf_reg", times(10, unset=3), times(0.1)),
)


class CatBoost(Adapter):
    package, distribution, version_key = "catboost", "catboost", "catboost_version"
    knobs, aliases = KNOBS, ALIASES

    def as_fitted(self, loaded: Any) -> Any:
        if not self.is_a(loaded, "CatBoostClassifier", "CatBoostRegressor"):
            library = importlib.import_module("catboost")
            is_classifier = _loss(loaded.get_all_params())[0] in CLASSIFYING
            wrapper = library.CatBoostClassifier() if is_classifier else library.CatBoostRegressor()
            vars(wrapper).update(vars(loaded))
            loaded = wrapper
        loaded._n_features_in = len(loaded.feature_names_)  # loading leaves it at 0
        return loaded

    def restated(self, part: Any) -> Any:
        params = {ALIASES.get(name, name): value for name, value in part.get_params().items() if name not in OUTPUT}
        loss = _loss(params)[0]
        if loss.startswith("PythonUserDefined"):
            raise custom_objective("CatBoost")
        if loss.startswith(NOT_ONE_OUTCOME):
            raise BadInput(f"The loss {loss!r} is neither plain regression nor classification. Give another model.")
        if part.is_fitted():
            params = _as_trained(part, params)
        if isinstance(weights := params.get("class_weights"), dict):
            params.update(class_names=list(weights), class_weights=list(weights.values()))
        params = {name: _immutable(name, value) for name, value in params.items()}
        return type(part)(**{**params, "verbose": 0, "allow_writing_files": False})

    def for_resamples(self, part: Any) -> tuple[dict[str, Any], str]:
        if part.is_fitted() and part.tree_count_ < part.get_all_params().get("iterations", 0):
            return {"iterations": part.tree_count_}, stopped_early(part.tree_count_)
        return {}, ""

    def seed_names(self, part: Any) -> list[str]:
        return ["random_seed"]

    def thread_names(self, part: Any) -> list[str]:
        return ["thread_count"]

    def has_class_weights(self, part: Any) -> bool:
        params = part.get_params()
        return any(params.get(name) not in (None, "None") for name in ("class_weights", "auto_class_weights")) or (
            params.get("scale_pos_weight", 1) != 1
        )

    def is_constrained(self, part: Any) -> bool:
        return bool(part.get_params().get("monotone_constraints"))

    def has_custom_objective(self, part: Any) -> bool:
        return not isinstance(part.get_params().get("loss_function", ""), str)

    def objective(self, part: Any) -> Objective | None:
        name, settings = _loss(part.get_params())
        if name == "Quantile":
            return Objective.quantile(float(settings.get("alpha", 0.5)))
        if name == "Tweedie":
            return Objective.tweedie(float(settings["variance_power"]))
        return {"RMSE": Objective(), "MAE": Objective("absolute")}.get(name)

    def recorded_size(self, fitted: Any) -> float | None:
        return fitted.get_leaf_weights()[: fitted.get_tree_leaf_counts()[0]].sum() if fitted.is_fitted() else None

    def feature_names(self, fitted: Any, signature: Sequence[Column]) -> list[str]:
        names = list(fitted.feature_names_)
        return [] if names == [str(position) for position in range(len(names))] else names

    def column_facts(self, fitted: Any, names: list[str]) -> ColumnFacts:
        for position in fitted.get_text_feature_indices() if fitted.is_fitted() else ():
            yield fitted.feature_names_[position], {"kind": "text", "has_gaps": False}


def _loss(params: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """From the form `Quantile:alpha=0.9`. A user's own object has no name."""
    loss = params.get("loss_function")
    name, _, settings = (loss if isinstance(loss, str) else "").partition(":")
    return name, dict(setting.partition("=")[::2] for setting in settings.split(";"))


def _as_trained(fitted: Any, given: dict[str, Any]) -> dict[str, Any]:
    used = fitted.get_all_params()
    params = {name: value for name, value in given.items() if name not in STOPPING}
    params.update({name: used[name] for name in CHOSEN if name in used}, iterations=fitted.tree_count_)
    dropped_by_loading = (*BY_COLUMN, "auto_class_weights")
    params = {name: used[name] for name in dropped_by_loading if used.get(name) not in (None, "None", {})} | params
    for kind in ("cat", "text", "embedding"):
        if positions := getattr(fitted, f"get_{kind}_feature_indices")():
            params.setdefault(f"{kind}_features", positions)
    return params


def _immutable(name: str, value: Any) -> Any:
    """CatBoost hands out copies of its lists and dicts, which `clone` takes for a constructor that changes them."""
    if isinstance(value, dict) and name in BY_COLUMN:
        return ",".join(f"{column}:{setting}" for column, setting in value.items())
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list) and name in BY_COLUMN:
        return f"({','.join(map(str, value))})"
    return tuple(value) if isinstance(value, list) else value
