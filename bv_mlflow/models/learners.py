"""A few cheap, unlike learners. What the best of them reaches bounds the noise.

Each is a Pipeline of scikit-learn's own parts, so it can be saved and served without this package.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    VotingClassifier,
)
from sklearn.feature_selection import SelectFromModel, SelectPercentile, f_classif, f_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, SplineTransformer

from . import encoder

Plan = dict[str, Any]

MAX_COLUMNS = 200
MAX_LINEAR_COLUMNS = 1000
MAX_CURVES = 40
MAX_SPLINES = 300
MAX_LEVELS = 5000
PENALTIES = np.logspace(-5, 4, 13)
LOGIT_VARIANCE = 25
"""What a logistic regression expects of its log-odds before it sees the data, shared among the columns."""
KERNELS = {"wide": (0.35, 1.0, 120), "narrow": (1.5, 0.03, 40)}
"""For each Gaussian kernel: how far the columns are stretched, its weight in the sum, and its number of centres."""
KERNEL_C = 100
LINEAR_WEIGHT = 0.01
"""The scale of the linear terms beside the kernels, whose penalty they share."""
LEAST_IMPORTANCE = "0.2*mean"
SCREENING_TREES = 8
SCREENING_ROWS = 1000
SCREENING_ROWS_PER_ROUND = 300
UNIFORM_SHARE = 0.002
"""Mixed into a classifier's probabilities, so that none is 0."""


def build_learner(plan: Plan) -> Pipeline:
    """An unfitted estimator, from one of the plans of `learner_plans`."""
    *steps, model = BUILDERS[plan["kind"]](plan)
    return make_pipeline(*encoder.by_position(plan), *steps, _away_from_zero(model, plan))


def _linear(plan: Plan) -> list[Any]:
    if _is_sparse(plan):
        return [encoder.encode(plan), _sparse_linear_model(plan, c=10)]
    columns = _most_related(plan, plan["n_encoded"], MAX_LINEAR_COLUMNS)
    c = LOGIT_VARIANCE / min(plan["n_encoded"], MAX_LINEAR_COLUMNS)
    return [encoder.encode(plan), *columns, _linear_model(plan, c)]


def _additive(plan: Plan) -> list[Any]:
    """The linear model's columns, and a curve along each continuous one."""
    n_continuous = len(plan["continuous"])
    affordable = MAX_SPLINES / min(n_continuous, MAX_CURVES)
    n_knots = int(np.clip(min(plan["n_rows"] ** 0.5 / 2, affordable), 3, 12))
    splines = SplineTransformer(n_knots=n_knots, degree=2, knots="quantile", extrapolation="continue")

    lines = make_pipeline(*_dense_columns(plan))
    curves = make_pipeline(encoder.continuous(plan), *_most_related(plan, n_continuous, MAX_CURVES), splines)
    return [make_union(lines, curves), _linear_model(plan, LOGIT_VARIANCE / min(plan["n_encoded"], MAX_COLUMNS))]


def _kernel(plan: Plan) -> list[Any]:
    """A sum of Gaussian kernels on the columns that trees find useful, as the others would blur the distances.

    Every column keeps a linear term.
    """
    kernels = FeatureUnion(
        [
            (name, make_pipeline(encoder.call(np.dot, b=stretch), _nystroem(plan, n_centres)))
            for name, (stretch, _, n_centres) in KERNELS.items()
        ],
        transformer_weights={name: weight for name, (_, weight, _) in KERNELS.items()},
    )
    useful = SelectFromModel(_screening_booster(plan), threshold=LEAST_IMPORTANCE)
    features = make_union(make_pipeline(useful, kernels), encoder.call(np.dot, b=LINEAR_WEIGHT))
    return [*_dense_columns(plan), features, _linear_model(plan, KERNEL_C)]


def _screening_booster(plan: Plan) -> Any:
    """Boosting fits what is left over, so it finds the weak columns that a forest overlooks."""
    if plan["multi_output"] or plan["n_outputs"] > 1:
        return _screening_trees(plan)
    booster = GradientBoostingClassifier if plan["classify"] else GradientBoostingRegressor
    share = min(SCREENING_ROWS_PER_ROUND / plan["n_rows"], 1.0)
    return booster(n_estimators=20, learning_rate=0.3, subsample=share, random_state=0)


def _nystroem(plan: Plan, n_centres: int) -> Nystroem:
    return Nystroem(n_components=max(min(n_centres, plan["n_rows"] // 3), 1), random_state=0)


def _category_effects(plan: Plan) -> list[Any]:
    """The linear model, with an effect for every level of the columns that have many."""
    many = set(plan["many_levels"])
    names = ("names", encoder.one_hot(MAX_LEVELS), sorted(many.intersection(plan["categories"])))
    codes = ("codes", encoder.levels(MAX_LEVELS), sorted(many.intersection(plan["numbers"])))
    return [encoder.encode(plan, names, codes, keep_sparse=True), _sparse_linear_model(plan, c=1)]


def _boosting(plan: Plan) -> list[Any]:
    size = plan["n_rows"] ** 0.5
    booster = HistGradientBoostingClassifier if plan["classify"] else HistGradientBoostingRegressor
    model = booster(
        max_iter=50,
        learning_rate=float(np.clip(size / 250, 0.12, 0.24)),
        max_leaf_nodes=int(np.clip(size / 4, 6, 24)),
        min_samples_leaf=int(np.clip(size / 3, 3, 30)),
        l2_regularization=plan["mean_weight"],  # or a leaf of a rare class takes a huge step
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    if "quantile" in plan:
        model.set_params(loss="quantile", quantile=plan["quantile"])
    return [*_dense_columns(plan), _for_each_output(model, plan)]


def _extra_trees(plan: Plan) -> list[Any]:
    return [*_dense_columns(plan), _forest(plan, n_estimators=20, min_samples_leaf=3, max_features=0.5)]


BUILDERS = {
    "linear model": _linear,
    "additive splines": _additive,
    "kernel model": _kernel,
    "category effects": _category_effects,
    "gradient boosting": _boosting,
    "extra trees": _extra_trees,
}


def _is_sparse(plan: Plan) -> bool:
    return plan["form"] == "sparse" or bool(plan["prose"])


def _dense_columns(plan: Plan) -> list[Any]:
    steps = [encoder.encode(plan), *_most_related(plan, plan["n_encoded"], MAX_COLUMNS)]
    return [*steps, encoder.dense()] if _is_sparse(plan) else steps


def _most_related(plan: Plan, n_columns: int, most: int) -> list[Any]:
    """Steps that keep about `most` columns. They ask for a share, as a resample's encoding may have fewer columns."""
    if n_columns <= most:
        return []
    if plan["multi_output"]:  # the F-tests take one output
        trees = _screening_trees(plan).set_params(max_leaf_nodes=most // SCREENING_TREES + 1)
        return [SelectFromModel(trees)]
    f_test = f_classif if plan["classify"] else f_regression
    return [SelectPercentile(f_test, percentile=100 * most / n_columns)]


def _screening_trees(plan: Plan) -> Any:
    share = min(SCREENING_ROWS / plan["n_rows"], 1.0)
    return _forest(
        plan, n_estimators=SCREENING_TREES, min_samples_leaf=5, max_features=1.0, bootstrap=True, max_samples=share
    )


def _forest(plan: Plan, **settings: Any) -> Any:
    forest = ExtraTreesClassifier if plan["classify"] else ExtraTreesRegressor
    return forest(random_state=0, **settings)


def _linear_model(plan: Plan, c: float) -> Any:
    """Ridge regression finds its penalty by leave-one-out. Logistic regression has no such shortcut, and takes `c`."""
    return _logistic(plan, c) if plan["classify"] else RidgeCV(PENALTIES * plan["mean_weight"], gcv_mode="svd")


def _sparse_linear_model(plan: Plan, c: float) -> Any:
    return _logistic(plan, c) if plan["classify"] else Ridge(plan["mean_weight"], solver="lsqr")


def _logistic(plan: Plan, c: float) -> Any:
    return _for_each_output(LogisticRegression(C=c / plan["mean_weight"], max_iter=200, random_state=0), plan)


def _for_each_output(model: Any, plan: Plan) -> Any:
    if not plan["multi_output"]:
        return model
    return MultiOutputClassifier(model) if plan["classify"] else MultiOutputRegressor(model)


def _away_from_zero(model: Any, plan: Plan) -> Any:
    """The log and Poisson losses are unbounded for a probability or a rate of 0."""
    if plan["classify"] and not plan["multi_output"]:
        voters = [("model", model), ("uniform", DummyClassifier(strategy="uniform", random_state=0))]
        return VotingClassifier(voters, voting="soft", weights=[1 - UNIFORM_SHARE, UNIFORM_SHARE])
    if plan["least_prediction"] is not None:
        bounds = {"a_min": plan["least_prediction"], "a_max": None}
        clip = FunctionTransformer(inverse_func=np.clip, inv_kw_args=bounds, check_inverse=False)
        return TransformedTargetRegressor(model, transformer=clip)
    return model
