"""LightGBM: its scikit-learn wrappers, which keep their hyperparameters, and native Boosters."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import BadInput
from ..knobs import (
    COLUMN_SHARE,
    MOST_ROUNDS,
    PATIENCE,
    ROW_SHARE,
    Knob,
    larger_leaves,
    leaf_rows,
    plus,
    slow_rate,
    times,
    tree_depths,
)
from ..messages import Column, Logged, Objective
from .base import Adapter, ColumnFacts, categorical, levels, stopped_early

ALIASES = {
    "boosting": "boosting_type", "min_data_in_leaf": "min_child_samples", "min_sum_hessian_in_leaf": "min_child_weight",
    "bagging_fraction": "subsample", "bagging_freq": "subsample_freq", "feature_fraction": "colsample_bytree",
    "lambda_l1": "reg_alpha", "lambda_l2": "reg_lambda", "min_gain_to_split": "min_split_gain",
    "bin_construct_sample_cnt": "subsample_for_bin",
}  # fmt: skip
NOT_REFITTED = ("num_iterations", "num_threads", "num_class", "metric", "verbosity", "early_stopping", "categorical_f")
EARLY_STOPPING_NAMES = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")
CLASSIFYING = ("binary", "multiclass", "multiclassova")
OBJECTIVE_ALIASES = ("objective", "objective_type", "app", "application", "loss")
OBJECTIVES = {
    **dict.fromkeys(("regression", "regression_l2", "l2", "mse", "mean_squared_error", "rmse"), Objective()),
    **dict.fromkeys(("regression_l1", "l1", "mae", "mean_absolute_error"), Objective("absolute")),
    "poisson": Objective("poisson"),
    "gamma": Objective("gamma"),
}
DEFAULT_QUANTILE, DEFAULT_POWER = 0.9, 1.5
MODELS = ("LGBMModel",)
KNOBS = (
    Knob(MODELS, "learning_rate", times(0.3), times(3, 10, most=0.5)),
    Knob(MODELS, "num_leaves", times(0.25, least=2), times(3, least=2)),
    Knob(MODELS, "max_depth", times(0.5, unset=6, least=1), plus(2)),
    Knob(MODELS, "n_estimators", times(0.3, unset=100, least=1), times(3, unset=100, least=1), scales_cost=True),
    Knob(MODELS, "min_child_samples", larger_leaves, times(0.25, least=1)),
)


class LightGBM(Adapter):
    package, distribution, version_key = "lightgbm", "lightgbm", "lgb_version"
    knobs = KNOBS

    def owns(self, part: Any) -> bool:
        return isinstance(part, _Native) or super().owns(part)

    def as_fitted(self, loaded: Any) -> Any:
        if not self.is_a(loaded, "Booster"):
            return loaded
        return _NativeClassifier(loaded) if _settings(loaded).get("objective") in CLASSIFYING else _Native(loaded)

    def recover(self, fitted: Any, logged: Logged) -> tuple[Any, list[str]]:
        if not isinstance(fitted, _Native):
            return fitted, []
        import lightgbm

        booster = fitted.booster_
        stored = _settings(booster)
        objective = stored.get("objective", "custom")
        if objective in ("lambdarank", "rank_xendcg", "custom"):
            raise BadInput(f"The objective {objective!r} is neither regression nor classification. Give --factory.")

        kept = (name for name in stored if not name.startswith(NOT_REFITTED) and not name.endswith("seed"))
        params = {ALIASES.get(name, name): stored[name] for name in kept}
        params.update(n_estimators=booster.current_iteration(), verbosity=-1)
        if stored.get("categorical_feature") and not booster.pandas_categorical:
            params["categorical_feature"] = stored["categorical_feature"]
        return (lightgbm.LGBMClassifier if objective in CLASSIFYING else lightgbm.LGBMRegressor)(**params), []

    def for_resamples(self, part: Any) -> tuple[dict[str, Any], str]:
        if not (rounds := getattr(part, "best_iteration_", 0)):
            return {}, ""
        stoppers = {name: None for name in EARLY_STOPPING_NAMES if part.get_params().get(name)}
        return {**stoppers, "n_estimators": rounds}, stopped_early(rounds)

    def presets(self, part: Any, n_rows: int) -> list[dict[str, Any]]:
        if not self.rounds_name(part):
            return []
        shared = {
            "learning_rate": slow_rate(n_rows),
            "min_child_samples": leaf_rows(n_rows),
            "colsample_bytree": COLUMN_SHARE,
            "max_depth": -1,
        }
        if part.boosting_type == "gbdt":
            shared.update(subsample=ROW_SHARE, subsample_freq=1)
        return [{"num_leaves": round(1.75**depth + 1), **shared} for depth in tree_depths(n_rows)]

    def rounds_name(self, part: Any) -> str:
        return "n_estimators" if self.is_a(part, *MODELS) and part.boosting_type in ("gbdt", "goss") else ""

    def fit_until_no_gain(self, booster: Any, X: Any, y: Any, weights: Any, X_left_out: Any, y_left_out: Any) -> int:
        from lightgbm import early_stopping

        stop = early_stopping(PATIENCE, first_metric_only=True, verbose=False)
        booster.set_params(n_estimators=MOST_ROUNDS)
        booster.fit(X, y, sample_weight=weights, eval_set=[(X_left_out, y_left_out)], callbacks=[stop])
        return booster.best_iteration_ or MOST_ROUNDS

    def has_class_weights(self, part: Any) -> bool:
        params = part.get_params()
        return bool(params.get("class_weight") or params.get("is_unbalance") or params.get("scale_pos_weight", 1) != 1)

    def is_constrained(self, part: Any) -> bool:
        return any(
            np.any(part.get_params().get(name) or 0) for name in ("monotone_constraints", "monotone_constraint", "mc")
        )

    def objective(self, part: Any) -> Objective | None:
        params = part.get_params()
        name = next((params[alias] for alias in OBJECTIVE_ALIASES if params.get(alias)), "regression")
        if name == "quantile":
            return Objective.quantile(params.get("alpha", DEFAULT_QUANTILE))
        if name == "tweedie":
            return Objective.tweedie(params.get("tweedie_variance_power", DEFAULT_POWER))
        return OBJECTIVES.get(name) if isinstance(name, str) else None

    def recorded_size(self, fitted: Any) -> float | None:
        if not hasattr(fitted, "booster_"):
            return None
        counts = re.search(r"^leaf_count=(.*)", fitted.booster_.model_to_string(num_iteration=1), re.MULTILINE)
        return sum(map(int, counts[1].split())) if counts else None

    def feature_names(self, fitted: Any, signature: Sequence[Column]) -> list[str]:
        names = fitted.booster_.feature_name()
        if names == [f"Column_{position}" for position in range(len(names))]:  # it was fitted on an array
            return []
        return _with_spaces(names, [column.name for column in signature])

    def column_facts(self, fitted: Any, names: list[str]) -> ColumnFacts:
        if not hasattr(fitted, "booster_"):
            return
        booster = fitted.booster_
        positions = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
        columns = _with_spaces([booster.feature_name()[at] for at in positions if isinstance(at, int)], names)
        yield from categorical(columns)
        if len(booster.pandas_categorical or ()) == len(columns):
            yield from levels(columns, booster.pandas_categorical or ())


def _settings(booster: Any) -> dict[str, Any]:
    """Every setting, under its main name."""
    return type(booster)(model_str=booster.model_to_string()).params


def _with_spaces(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """LightGBM writes the spaces in a name as underscores."""
    spelt = {name.replace(" ", "_"): name for name in known}
    return [spelt.get(name, name) for name in names]


class _Native:
    """A Booster, with the attributes of a fitted wrapper."""

    def __init__(self, booster: Any) -> None:
        self.booster_, self.n_features_in_ = booster, booster.num_feature()

    def predict(self, X: Any) -> Any:
        return self.booster_.predict(X)


class _NativeClassifier(_Native):
    @property
    def classes_(self) -> Any:
        return np.arange(max(self.booster_.num_model_per_iteration(), 2))

    def predict(self, X: Any) -> Any:
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: Any) -> Any:
        scores = self.booster_.predict(X)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])
