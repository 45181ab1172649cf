"""XGBoost: its scikit-learn wrappers, and native Boosters."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from ...errors import BadInput
from ..knobs import COLUMN_SHARE, MOST_ROUNDS, PATIENCE, ROW_SHARE, Knob, leaf_rows, plus, slow_rate, times, tree_depths
from ..messages import Logged, Objective
from .base import Adapter, ColumnFacts, categorical, custom_objective, stopped_early
from .xgboost_trees import conflicts_with_trees

ALIASES = {
    "eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha", "min_split_loss": "gamma",
    "num_boost_round": "n_estimators",
}  # fmt: skip
NOT_REFITTED = {"callbacks", "early_stopping_rounds", "eval_metric", "n_jobs", "verbosity", "objective"}
NOT_IN_THE_WRAPPER = {
    "tweedie_variance_power", "huber_slope", "quantile_alpha", "rate_drop", "skip_drop", "one_drop", "sample_type",
    "normalize_type", "updater", "feature_selector", "top_k",
}  # fmt: skip
LEAVE_NO_TRACE = (
    "scale_pos_weight", "colsample_bytree", "subsample", "gamma", "monotone_constraints", "colsample_bylevel",
    "colsample_bynode", "max_bin", "base_score",
)  # fmt: skip
SUPPLY = "Log them with mlflow.xgboost.autolog() or mlflow.log_model_params(), or give them all with --params."
OBJECTIVES = {
    "reg:squarederror": Objective(),
    "reg:absoluteerror": Objective("absolute"),
    "count:poisson": Objective("poisson"),
    "reg:gamma": Objective("gamma"),
}
DEFAULT_POWER = 1.5
MODELS = ("XGBModel",)
KNOBS = (
    Knob(MODELS, "learning_rate", times(0.3, unset=0.3), times(3, 10, most=0.5)),
    Knob(MODELS, "max_depth", times(0.5, unset=6, least=1), plus(2)),
    Knob(MODELS, "n_estimators", times(0.3, unset=100, least=1), times(3, unset=100, least=1), scales_cost=True),
    Knob(MODELS, "min_child_weight", times(10, unset=1), times(0.1)),
)


class XGBoost(Adapter):
    package, distribution, version_key = "xgboost", "xgboost", "xgb_version"
    knobs, aliases = KNOBS, ALIASES

    def as_fitted(self, loaded: Any) -> Any:
        if not self.is_a(loaded, "Booster"):
            return loaded
        import xgboost

        objective = json.loads(loaded.save_config())["learner"]["objective"]["name"]
        if objective.startswith(("rank:", "survival:")):
            raise BadInput(f"The objective {objective!r} is neither regression nor classification. Give another model.")
        wrapper = xgboost.XGBClassifier() if objective.startswith(("binary:", "multi:")) else xgboost.XGBRegressor()
        wrapper.load_model(loaded.save_raw())
        # MLflow serves all of a Booster's trees, where a wrapper would stop at the best.
        wrapper.get_booster().set_attr(served_past_best=loaded.attr("best_iteration"), best_iteration=None)
        return wrapper

    def recover(self, fitted: Any, logged: Logged) -> tuple[Any, list[str]]:
        """A reloaded model has lost its hyperparameters: they are read from the logged params, and checked."""
        booster, overrides = fitted.get_booster(), logged.overrides
        learner = json.loads(booster.save_raw("json"))["learner"]
        objective = learner["objective"]["name"]
        # The trees of a custom objective are stored under the stock one's name.
        if "objective" not in overrides and not all(
            _is_stock(logged.params.get(name)) for name in ("objective", "obj")
        ):
            raise custom_objective("XGBoost", " Or log its scikit-learn wrapper with mlflow.sklearn, which keeps it.")
        known = (set(type(fitted)().get_params()) | NOT_IN_THE_WRAPPER) - NOT_REFITTED
        named = {
            ALIASES.get(name, name): value for name, value in logged.params.items() if ALIASES.get(name, name) in known
        }
        if not overrides and not set(named) - {"random_state"}:
            raise BadInput(f"XGBoost loses its hyperparameters when it is reloaded, and none were logged. {SUPPLY}")

        rounds, stopped = booster.num_boosted_rounds(), booster.attr("best_iteration")
        is_forest = self.is_a(fitted, "XGBRFRegressor", "XGBRFClassifier")
        conflicts = list(conflicts_with_trees(learner, named))
        if conflicts and overrides:  # they may be what was not logged
            conflicts = list(conflicts_with_trees(learner, {**overrides, **named}))
        is_whole = stopped is None and booster.attr("served_past_best") is None
        if not is_forest and is_whole and (named.get("n_estimators") or rounds) != rounds:
            conflicts.append(f"n_estimators is {named['n_estimators']}, but there are {rounds} rounds")
        if conflicts:
            raise BadInput(f"The logged params do not describe the stored XGBoost trees: {conflicts[0]}. {SUPPLY}")

        params = {name: value for name, value in named.items() if value is not None}
        notes = ["XGBoost's hyperparameters were read from the logged params, and checked against the stored trees."]
        if not is_forest:
            params["n_estimators"] = rounds if stopped is None else int(stopped) + 1
        if stopped is not None:
            notes.append(stopped_early(params["n_estimators"]))
        if "c" in (booster.feature_types or ()):
            params["enable_categorical"] = True
        return type(fitted)(**params, objective=objective), notes

    def unrecorded(self, fitted: Any, logged: Logged) -> list[str]:
        given = {ALIASES.get(name, name) for name in (*logged.params, *logged.overrides)}
        causes = ["a custom objective, which XGBoost does not store (give --factory)"]
        if missing := [name for name in LEAVE_NO_TRACE if name not in given]:
            causes.insert(0, f"an XGBoost setting that was not logged, such as {', '.join(missing[:4])} (log it)")
        return causes

    def for_resamples(self, part: Any) -> tuple[dict[str, Any], str]:
        if not self.is_a(part, *MODELS) or not hasattr(part, "best_iteration"):
            return {}, ""
        settings: dict[str, Any] = {"n_estimators": part.best_iteration + 1, "early_stopping_rounds": None}
        if part.callbacks:
            settings["callbacks"] = [call for call in part.callbacks if not self.is_a(call, "EarlyStopping")]
        return settings, stopped_early(settings["n_estimators"])

    def presets(self, part: Any, n_rows: int) -> list[dict[str, Any]]:
        if not self.rounds_name(part):
            return []
        shared = {"learning_rate": slow_rate(n_rows), "subsample": ROW_SHARE, "colsample_bytree": COLUMN_SHARE}
        if not self.is_a(part, "XGBClassifier"):  # there a leaf's weight is no number of rows
            shared["min_child_weight"] = leaf_rows(n_rows) // 2
        return [{"max_depth": depth, **shared} for depth in tree_depths(n_rows)]

    def rounds_name(self, part: Any) -> str:
        is_boosting = self.is_a(part, *MODELS) and not self.is_a(part, "XGBRFRegressor", "XGBRFClassifier")
        return "n_estimators" if is_boosting and part.booster in (None, "gbtree") else ""

    def fit_until_no_gain(self, booster: Any, X: Any, y: Any, weights: Any, X_left_out: Any, y_left_out: Any) -> int:
        booster.set_params(n_estimators=MOST_ROUNDS, early_stopping_rounds=PATIENCE)
        booster.fit(X, y, sample_weight=weights, eval_set=[(X_left_out, y_left_out)], verbose=False)
        return booster.best_iteration + 1

    def has_class_weights(self, part: Any) -> bool:
        return part.get_params().get("scale_pos_weight") not in (None, 1)

    def is_constrained(self, part: Any) -> bool:
        return any(part.get_params().get(name) for name in ("monotone_constraints", "interaction_constraints"))

    def objective(self, part: Any) -> Objective | None:
        params = part.get_params()
        if (name := params.get("objective")) == "reg:quantileerror":
            return Objective.quantile(params["quantile_alpha"])
        if name == "reg:tweedie":
            return Objective.tweedie(params.get("tweedie_variance_power") or DEFAULT_POWER)
        return OBJECTIVES.get(name) if isinstance(name, str) else None

    def recorded_size(self, fitted: Any) -> float | None:
        """The sum of the hessians at the first tree's root."""
        if "_Booster" not in vars(fitted):
            return None
        with suppress(ValueError, KeyError, IndexError):  # a linear booster, or trees with several outputs
            return json.loads(fitted.get_booster()[:1].get_dump(with_stats=True, dump_format="json")[0])["cover"]
        return None

    def column_facts(self, fitted: Any, names: list[str]) -> ColumnFacts:
        if "_Booster" not in vars(fitted):
            return
        booster = fitted.get_booster()
        typed = zip(booster.feature_names or (), booster.feature_types or ())
        categories = [name for name, kind in typed if kind == "c"]
        yield from categorical(categories)
        if categories and hasattr(booster, "get_categories"):  # from XGBoost 3.1 on
            stored = booster.get_categories(export_to_arrow=True).to_arrow() or ()
            yield from ((name, {"levels": tuple(known.to_pylist())}) for name, known in stored if known is not None)


def _is_stock(objective: Any) -> bool:
    """XGBoost's own all have the form `reg:squarederror`."""
    return objective is None or bool(re.fullmatch(r"\w+:\w+", str(objective)))
