"""A reloaded XGBoost model has lost its hyperparameters: read them from the logged params, and check the trees."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..errors import BadInput
from .estimators import is_a

ALIASES = {
    "eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha", "min_split_loss": "gamma",
    "num_boost_round": "n_estimators",
}  # fmt: skip
DEFAULTS = {"learning_rate": 0.3, "reg_lambda": 1, "reg_alpha": 0, "min_child_weight": 1, "subsample": 1}
DEFAULT_DEPTH = 6
NOT_REFITTED = {"callbacks", "early_stopping_rounds", "eval_metric", "n_jobs", "verbosity", "objective"}
NOT_IN_THE_WRAPPER = {
    "tweedie_variance_power", "huber_slope", "quantile_alpha", "rate_drop", "skip_drop", "one_drop", "sample_type",
    "normalize_type", "updater", "feature_selector", "top_k",
}  # fmt: skip
NEWTON_LEAVES = ("reg:squarederror", "binary:logistic", "multi:softprob", "multi:softmax")
SUPPLY = "Log them with mlflow.xgboost.autolog() or mlflow.log_model_params(), or give them all with --params."

Tree = Mapping[str, Any]


def as_estimator(model: Any) -> Any:
    if not is_a(model, "Booster"):
        return model
    import xgboost

    objective = json.loads(model.save_config())["learner"]["objective"]["name"]
    if objective.startswith(("rank:", "survival:")):
        raise BadInput(f"The objective {objective!r} is neither regression nor classification. Give another model.")
    wrapper = xgboost.XGBClassifier() if objective.startswith(("binary:", "multi:")) else xgboost.XGBRegressor()
    wrapper.load_model(model.save_raw())
    return wrapper


def recover(fitted: Any, logged: Mapping[str, Any], overrides: Mapping[str, Any]) -> tuple[Any, list[str]]:
    """The estimator to refit, and notes."""
    booster = fitted.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    known = (set(type(fitted)().get_params()) | NOT_IN_THE_WRAPPER) - NOT_REFITTED
    named = {ALIASES.get(name, name): value for name, value in logged.items() if ALIASES.get(name, name) in known}
    if not overrides and not set(named) - {"random_state"}:
        raise BadInput(f"XGBoost loses its hyperparameters when it is reloaded, and none were logged. {SUPPLY}")

    rounds, stopped = booster.num_boosted_rounds(), booster.attr("best_iteration")
    is_forest = is_a(fitted, "XGBRFRegressor", "XGBRFClassifier")
    conflicts = list(_conflicts(learner, named))
    if conflicts and overrides:  # they may be what was not logged
        conflicts = list(_conflicts(learner, {**overrides, **named}))
    if not is_forest and stopped is None and (named.get("n_estimators") or rounds) != rounds:
        conflicts.append(f"n_estimators is {named['n_estimators']}, but there are {rounds} rounds")
    if conflicts:
        raise BadInput(f"The logged params do not describe the stored XGBoost trees: {conflicts[0]}. {SUPPLY}")

    params = {name: value for name, value in named.items() if value is not None}
    notes = ["XGBoost's hyperparameters were read from the logged params, and checked against the stored trees."]
    if not is_forest:
        params["n_estimators"] = rounds if stopped is None else int(stopped) + 1
    if stopped is not None:
        notes.append(f"The model stopped early, so refits use the {params['n_estimators']} rounds it kept.")
    if "c" in (booster.feature_types or ()):
        params["enable_categorical"] = True
    return type(fitted)(**params, objective=learner["objective"]["name"]), notes


def _conflicts(learner: Mapping[str, Any], named: Mapping[str, Any]) -> Iterator[str]:
    """What the trees themselves show of depth, shrinkage, penalties and sampling."""
    params = DEFAULTS | {name: value for name, value in named.items() if value is not None}
    stored, objective = learner["gradient_booster"], learner["objective"]["name"]
    if stored["name"] not in ("gbtree", params.get("booster")):
        yield f"the booster is {stored['name']}"
    lists = stored.get("gbtree", stored).get("model", {}).get("trees", [])
    trees = [{key: np.array(values) for key, values in tree.items()} for tree in lists if len(tree["parents"]) > 1]
    if not trees:
        return

    covers, depth = [tree["sum_hessian"][0] for tree in trees], max(map(_depth, trees))
    limit = params.get("max_depth", DEFAULT_DEPTH)
    is_held_back = params.get("gamma") or params.get("max_leaves") or params["min_child_weight"] > 1
    if depth > (limit or depth) or (
        "max_depth" not in named and not is_held_back and depth < min(limit, np.log2(covers[0]) / 2)
    ):
        yield f"max_depth is {limit}, but the trees have depth {depth}"

    lightest = min(tree["sum_hessian"][tree["sum_hessian"] > 0].min(initial=np.inf) for tree in trees)
    if lightest < 0.999 * params["min_child_weight"]:
        yield f"min_child_weight is {params['min_child_weight']}, but a leaf weighs {lightest:.3g}"

    is_sampled = np.ptp(covers) > 1e-5 * covers[0]
    if objective == "reg:squarederror" and len(trees) > 3 and is_sampled != (params["subsample"] < 1):
        yield f"subsample is {params['subsample']}, but the trees saw {min(covers):.0f} to {max(covers):.0f} rows"

    is_forest = int(stored.get("gbtree", stored)["model"]["gbtree_model_param"]["num_parallel_tree"]) > 1
    if objective in NEWTON_LEAVES and not (
        is_forest or params.get("max_delta_step") or params.get("monotone_constraints")
    ):
        rates = [rate for tree in trees[:20] for rate in _rates(tree, params["reg_lambda"], params["reg_alpha"])]
        if rates and not np.isclose(np.median(rates), params["learning_rate"], rtol=0.01):
            yield f"learning_rate is {params['learning_rate']}, but the leaves show {np.median(rates):.3g}"


def _depth(tree: Tree) -> int:
    depth, level = -1, np.array([0])
    while level.size:
        children = np.concatenate([tree["left_children"][level], tree["right_children"][level]])
        depth, level = depth + 1, children[children >= 0]
    return depth


def _rates(tree: Tree, l2: float, l1: float) -> Iterator[float]:
    """A node's gradient is the sum of its leaves', and only leaves are stored shrunk: their ratio is the rate."""
    left, right, leaves = tree["left_children"], tree["right_children"], tree["split_conditions"]
    if len(tree["base_weights"]) != len(left):  # vector leaves
        return
    mass = tree["sum_hessian"] + l2
    for node in np.flatnonzero((left >= 0) & (left[left] < 0) & (left[right] < 0)):
        pair, weight = [left[node], right[node]], tree["base_weights"][node]
        if abs(weight) > 1e-4 and leaves[pair].all():
            unshrunk = weight * mass[node] + l1 * (np.sign(weight) - np.sign(leaves[pair]).sum())
            yield leaves[pair] @ mass[pair] / unshrunk
