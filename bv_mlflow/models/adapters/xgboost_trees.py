"""What XGBoost's stored trees show of the hyperparameters that grew them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

DEFAULTS = {"learning_rate": 0.3, "reg_lambda": 1, "reg_alpha": 0, "min_child_weight": 1, "subsample": 1}

DEFAULT_DEPTH = 6

NEWTON_LEAVES = ("reg:squarederror", "binary:logistic", "multi:softprob", "multi:softmax")

Tree = Mapping[str, Any]


def conflicts_with_trees(learner: Mapping[str, Any], named: Mapping[str, Any]) -> Iterator[str]:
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
