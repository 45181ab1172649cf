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
from .base import Adapter, ColumnFacts, categorical, custom_objective, levels, stopped_early

SPELLINGS = {
    "n_estimators": (
        "num_iterations", "nrounds", "n_iter", "max_iter", "num_tree", "num_trees", "num_round", "num_rounds",
        "num_iteration", "num_boost_round",
    ),
    "boosting_type": ("boosting", "boost"),
    "learning_rate": ("learning_rate", "eta", "shrinkage_rate"),
    "num_leaves": ("num_leaves", "num_leaf", "max_leaf", "max_leaves", "max_leaf_nodes"),
    "min_child_samples": ("min_data_in_leaf", "min_data", "min_samples_leaf", "min_data_per_leaf"),
    "min_child_weight": ("min_sum_hessian_in_leaf", "min_hessian", "min_sum_hessian", "min_sum_hessian_per_leaf"),
    "subsample": ("bagging_fraction", "bagging", "sub_row"),
    "subsample_freq": ("bagging_freq",),
    "colsample_bytree": ("feature_fraction", "sub_feature"),
    "reg_alpha": ("lambda_l1", "l1_regularization"),
    "reg_lambda": ("lambda_l2", "lambda", "l2_regularization"),
    "min_split_gain": ("min_gain_to_split",),
    "subsample_for_bin": ("bin_construct_sample_cnt",),
    "n_jobs": ("num_threads", "nthread", "nthreads", "num_thread"),
}  # fmt: skip
"""The other names of the wrapper's parameters. The first is LightGBM's main name."""
ALIASES = {names[0]: own for own, names in SPELLINGS.items()}
ALL_ALIASES = {name: own for own, names in SPELLINGS.items() for name in names}
CATEGORIES = "categorical_column"
"""The name of `categorical_feature` that the wrapper's constructor takes without a warning."""
CATEGORY_NAMES = (CATEGORIES, "categorical_feature", "categorical_features", "cat_feature", "cat_column")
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
    knobs, aliases = KNOBS, ALL_ALIASES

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
        if objective == "custom":
            raise custom_objective("LightGBM")
        if objective in ("lambdarank", "rank_xendcg"):
            raise BadInput(f"The objective {objective!r} is neither regression nor classification. Give --factory.")

        kept = (name for name in stored if not name.startswith(NOT_REFITTED) and not name.endswith("seed"))
        params = {ALIASES.get(name, name): stored[name] for name in kept}
        params.update(n_estimators=booster.current_iteration(), verbosity=-1)
        params.update(_named_categories(booster))
        return (lightgbm.LGBMClassifier if objective in CLASSIFYING else lightgbm.LGBMRegressor)(**params), []

    def restated(self, part: Any) -> Any:
        if not self.is_a(part, *MODELS):
            return None
        given = part.get_params(deep=False)
        params = _under_own_names(given)
        if hasattr(part, "booster_") and (categories := _named_categories(part.booster_)):
            params = {name: value for name, value in params.items() if name not in CATEGORY_NAMES} | categories
        return None if params.keys() == given.keys() else type(part)(**params)

    def fit_arguments(self, part: Any) -> dict[str, Any]:
        """Left to itself, `fit` puts the columns of pandas' category type in their place."""
        positions = part.get_params().get(CATEGORIES)
        return {"categorical_feature": positions} if isinstance(positions, list) else {}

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
        left_out = [(X_left_out, y_left_out)]
        booster.fit(X, y, sample_weight=weights, eval_set=left_out, callbacks=[stop], **self.fit_arguments(booster))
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
        typed = _pandas_categories(booster)
        columns = _with_spaces([booster.feature_name()[at] for at in typed], names)
        yield from categorical(columns)
        if len(booster.pandas_categorical or ()) == len(columns):
            yield from levels(columns, booster.pandas_categorical or ())


def _under_own_names(given: dict[str, Any]) -> dict[str, Any]:
    """Of several names for one setting, LightGBM heeds the main one, and else the shortest."""
    params = dict(given)
    for own, names in SPELLINGS.items():
        spelt = {name: value for name in names if name != own and (value := params.pop(name, None)) is not None}
        if not spelt:
            continue
        if own not in ("n_estimators", "n_jobs"):  # the wrapper lets these two give way to any other name
            spelt[own] = params[own]
        params[own] = spelt[names[0] if names[0] in spelt else min(spelt, key=lambda name: (len(name), name))]
    return params


def _category_positions(booster: Any) -> list[int]:
    positions = booster.params.get(CATEGORIES) or booster.params.get("categorical_feature") or ()
    return [at for at in positions if isinstance(at, int)]


def _named_categories(booster: Any) -> dict[str, Any]:
    """As a parameter, unless the columns' types alone would give the same."""
    positions = _category_positions(booster)
    return {CATEGORIES: positions} if len(positions) > len(booster.pandas_categorical or ()) else {}


def _pandas_categories(booster: Any) -> list[int]:
    """The categorical columns that had pandas' type for it. The others held plain codes, and must go on doing so."""
    positions, known = _category_positions(booster), booster.pandas_categorical or ()
    if len(positions) <= len(known):
        return positions
    # Only the order of the lists of levels is stored, so each goes to the column whose highest code suits it best.
    seen = re.findall(r"^feature_infos=(.*)", booster.model_to_string(num_iteration=1), re.MULTILINE)[0].split()
    n_codes = {at: 1 + max(map(int, re.findall(r"-?\d+", seen[at])), default=0) for at in positions}
    found = []
    for done, its_levels in enumerate(known):
        choice = positions[: len(positions) - (len(known) - done - 1)]
        found.append(min(choice, key=lambda at: (n_codes[at] > len(its_levels), -n_codes[at])))
        positions = positions[positions.index(found[-1]) + 1 :]
    return found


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
