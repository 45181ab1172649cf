"""XGBoost and LightGBM models as scikit-learn estimators, with the hyperparameters that they were trained with."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..errors import BadInput
from ..refit.estimators import is_a

XGB_ALIASES = {
    "eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha", "min_split_loss": "gamma",
    "num_boost_round": "n_estimators",
}  # fmt: skip
XGB_DEFAULTS = {
    "max_depth": 6,
    "learning_rate": 0.3,
    "reg_lambda": 1,
    "min_child_weight": 1,
    "gamma": 0,
    "subsample": 1,
}
XGB_NOT_REFITTED = {
    "callbacks",
    "early_stopping_rounds",
    "eval_metric",
    "n_jobs",
    "verbosity",
    "feature_types",
    "objective",
}
XGB_EXTRAS = {
    "tweedie_variance_power", "huber_slope", "quantile_alpha", "rate_drop", "skip_drop", "one_drop", "sample_type",
    "normalize_type", "updater", "feature_selector", "top_k",
}  # fmt: skip
LGBM_ALIASES = {
    "boosting": "boosting_type", "min_data_in_leaf": "min_child_samples", "min_sum_hessian_in_leaf": "min_child_weight",
    "bagging_fraction": "subsample", "bagging_freq": "subsample_freq", "feature_fraction": "colsample_bytree",
    "lambda_l1": "reg_alpha", "lambda_l2": "reg_lambda", "min_gain_to_split": "min_split_gain",
    "bin_construct_sample_cnt": "subsample_for_bin",
}  # fmt: skip
LGBM_NOT_REFITTED = (
    "num_iterations",
    "num_threads",
    "num_class",
    "metric",
    "verbosity",
    "early_stopping",
    "categorical_feature",
)


def _is_lightgbm_booster(model: Any) -> bool:
    return is_a(model, "Booster") and hasattr(model, "current_iteration")


def _unsupported(objective: str) -> BadInput:
    return BadInput(
        f"The objective {objective!r} is neither regression nor classification. Give --factory to build an estimator."
    )


def _xgboost_class(objective: str) -> Any:
    import xgboost

    if objective.startswith(("rank:", "survival:")):
        raise _unsupported(objective)
    return xgboost.XGBClassifier if objective.startswith(("binary:", "multi:")) else xgboost.XGBRegressor


def as_estimator(model: Any) -> Any:
    """A fitted Booster, behind the interface of a fitted estimator."""
    if _is_lightgbm_booster(model):
        return (
            _FittedLightGBM(model)
            if recover_lightgbm(model).__class__.__name__ == "LGBMRegressor"
            else _FittedLightGBMClassifier(model)
        )
    if not is_a(model, "Booster"):
        return model
    wrapper = _xgboost_class(json.loads(model.save_config())["learner"]["objective"]["name"])()
    wrapper.load_model(model.save_raw())
    return wrapper


class _FittedLightGBM:
    def __init__(self, booster: Any) -> None:
        self.booster_, self.predict = booster, booster.predict
        self.feature_names_in_, self.n_features_in_ = booster.feature_name(), booster.num_feature()


class _FittedLightGBMClassifier(_FittedLightGBM):
    @property
    def classes_(self) -> Any:
        return np.arange(max(self.booster_.num_model_per_iteration(), 2))

    def predict_proba(self, X: Any) -> Any:
        scores = self.predict(X)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])


def recover_lightgbm(model: Any) -> Any:
    if not _is_lightgbm_booster(model):
        return model
    import lightgbm

    stored = lightgbm.Booster(model_str=model.model_to_string()).params  # every setting, under its main name
    objective = stored.get("objective", "custom")
    if objective in ("lambdarank", "rank_xendcg", "custom"):
        raise _unsupported(objective)
    params = {
        LGBM_ALIASES.get(k, k): v
        for k, v in stored.items()
        if not k.startswith(LGBM_NOT_REFITTED) and not k.endswith("seed")
    }
    if stored.get("categorical_feature") and not model.pandas_categorical:
        params["categorical_feature"] = stored["categorical_feature"]
    kind = lightgbm.LGBMClassifier if objective in ("binary", "multiclass", "multiclassova") else lightgbm.LGBMRegressor
    return kind(**params, n_estimators=model.current_iteration(), verbosity=-1)


def recover_xgboost(model: Any, logged: Mapping[str, Any], overrides: Mapping[str, Any]) -> tuple[Any, list[str]]:
    """A reloaded XGBoost model has lost its hyperparameters, so they are read from the logged params."""
    booster = model if is_a(model, "Booster") else model.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective = learner["objective"]["name"]
    kind = _xgboost_class(objective) if booster is model else type(model)
    known = (set(kind().get_params()) | XGB_EXTRAS) - XGB_NOT_REFITTED
    named = {XGB_ALIASES.get(name, name): value for name, value in logged.items()}
    params = {name: value for name, value in named.items() if name in known and value is not None}
    supply = "Log them with mlflow.xgboost.autolog() or mlflow.log_model_params(), or give them all with --params."
    if not overrides and not known & set(named) - {"random_state"}:
        raise BadInput(
            f"XGBoost loses its hyperparameters when it is reloaded, and none were logged with this model. {supply}"
        )

    rounds = booster.num_boosted_rounds()
    stopped = booster.attr("best_iteration")
    complete = XGB_DEFAULTS | params | {name: value for name, value in overrides.items() if name not in params}
    conflicts = list(_conflicts(learner, XGB_DEFAULTS | params, "max_depth" in named))
    if not is_a(model, "XGBRFRegressor", "XGBRFClassifier"):
        if params.get("n_estimators", rounds) != rounds and stopped is None:
            conflicts.append(f"n_estimators is {params['n_estimators']}, but there are {rounds} rounds")
        params["n_estimators"] = rounds if stopped is None else int(stopped) + 1
    if conflicts and (not overrides or any(_conflicts(learner, complete, "max_depth" in {*named, *overrides}))):
        raise BadInput(f"The logged params do not describe the stored XGBoost trees: {conflicts[0]}. {supply}")

    if "c" in (booster.feature_types or ()):
        params["enable_categorical"] = True
    notes = ["XGBoost's hyperparameters were read from the logged params, and checked against the stored trees."]
    if stopped is not None:
        notes.append(f"The model stopped early, so refits use the {params['n_estimators']} rounds it kept.")
    return kind(**params, objective=objective), notes


def _conflicts(learner: Mapping[str, Any], params: Mapping[str, Any], depth_logged: bool) -> Iterator[str]:
    """What the trees themselves show of depth, shrinkage, penalties and sampling."""
    stored = learner["gradient_booster"]
    if stored["name"] != params.get("booster", "gbtree") and stored["name"] != "gbtree":
        yield f"the booster is {stored['name']}"
    trees = [
        {k: np.array(v) for k, v in t.items()} for t in stored.get("gbtree", stored).get("model", {}).get("trees", [])
    ]
    trees = [tree for tree in trees if len(tree["parents"]) > 1]
    if not trees:
        return
    depth = max(map(_depth, trees))
    if depth > (params["max_depth"] or np.inf) or (
        not depth_logged
        and depth < min(6, np.log2(trees[0]["sum_hessian"][0]) / 2)
        and not params["gamma"]
        and params["min_child_weight"] <= 1
        and not params.get("max_leaves")
    ):
        yield f"max_depth is {params['max_depth']}, but the trees have depth {depth}"
    least = min(tree["sum_hessian"][tree["sum_hessian"] > 0].min(initial=np.inf) for tree in trees)
    if least < 0.999 * params["min_child_weight"]:
        yield f"min_child_weight is {params['min_child_weight']}, but a leaf weighs {least:.3g}"
    covers = [tree["sum_hessian"][0] for tree in trees]
    if (
        learner["objective"]["name"] == "reg:squarederror"
        and len(trees) > 3
        and (np.ptp(covers) > 1e-4 * covers[0]) != (params["subsample"] < 1)
    ):
        yield f"subsample is {params['subsample']}, but the trees saw {min(covers):.0f} to {max(covers):.0f} rows"
    is_plain = not any(params.get(name) for name in ("max_delta_step", "monotone_constraints", "num_parallel_tree"))
    if is_plain and learner["objective"]["name"] in (
        "reg:squarederror",
        "binary:logistic",
        "multi:softprob",
        "multi:softmax",
    ):
        rates = [rate for tree in trees[:20] for rate in _rates(tree, params["reg_lambda"], params.get("reg_alpha", 0))]
        if rates and not np.isclose(np.median(rates), params["learning_rate"], rtol=0.01):
            yield f"learning_rate is {params['learning_rate']}, but the leaves show {np.median(rates):.3g}"


def _depth(tree: Mapping[str, Any]) -> int:
    depth, level = -1, np.array([0])
    while level.size:
        children = np.concatenate([tree["left_children"][level], tree["right_children"][level]])
        depth, level = depth + 1, children[children >= 0]
    return depth


def _rates(tree: Mapping[str, Any], l2: float, l1: float) -> Iterator[float]:
    """A node's gradient is the sum of its leaves', and only leaves are stored shrunk: their ratio is the rate."""
    left, right, leaves = tree["left_children"], tree["right_children"], tree["split_conditions"]
    if len(tree["base_weights"]) != len(left):  # vector leaves
        return
    mass = tree["sum_hessian"] + l2
    for node in np.flatnonzero((left >= 0) & (left[left] < 0) & (left[right] < 0)):
        pair, weight = [left[node], right[node]], tree["base_weights"][node]
        if abs(weight) > 1e-4 and leaves[pair].all():
            yield (
                leaves[pair] @ mass[pair] / (weight * mass[node] + l1 * (np.sign(weight) - np.sign(leaves[pair]).sum()))
            )
