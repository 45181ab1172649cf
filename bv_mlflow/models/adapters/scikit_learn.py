"""scikit-learn's own estimators and transformers."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ..knobs import (
    COLUMN_SHARE,
    MOST_ROUNDS,
    PATIENCE,
    ROW_SHARE,
    Knob,
    Step,
    larger_leaves,
    leaf_rows,
    plus,
    slow_rate,
    times,
    to,
    tree_depths,
)
from ..messages import Objective
from ..parts import fitted_parts, takes_documents
from .base import Adapter, ColumnFacts, categorical, levels

OBJECTIVES = {
    "squared_error": Objective(),
    "absolute_error": Objective("absolute"),
    "poisson": Objective("poisson"),
    "gamma": Objective("gamma"),
}
EARLY_STOPPING_FROM_ROWS = 10_000
HIST, BOOSTING = ("BaseHistGradientBoosting",), ("BaseGradientBoosting",)
VECTORISERS = ("CountVectorizer",)
N_GRAMS = [{"analyzer": "word", "ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 4)}]
FOREST_PRESETS = [(1, 0.33), (3, 0.6), (5, 0.33), (10, 0.6), (12, 0.25)]
"""The rows in a leaf, and the share of the columns at each split."""
ENOUGH_TREES = 100
TREES = ("BaseDecisionTree",)
FORESTS = ("BaseForest",)
MLP = ("BaseMultilayerPerceptron",)
PENALISED = (
    "Ridge",
    "RidgeClassifier",
    "ElasticNet",
    "KernelRidge",
    "BaseSGD",
    "_GeneralizedLinearRegressor",
    "HuberRegressor",
)
WITH_C = ("LogisticRegression", "SVC", "SVR", "LinearSVC", "LinearSVR")
WORTH_BAGGING = (*TREES, *MLP, "KNeighborsMixin", "BaseLibSVM")


def _neighbours(value: int, n_rows: int) -> list[int]:
    return [k for k in (max(value * 3, 8), max(value * 8, 25), value * 2 + 1) if k < n_rows / 3]


def _layers(factor: float) -> Step:
    return lambda sizes, n_rows: [tuple(max(int(size * factor), 2) for size in np.atleast_1d(sizes))]


KNOBS = (
    Knob(VECTORISERS, "max_features", richer=lambda most, n_rows: [None]),
    Knob(VECTORISERS, "min_df", to(2), to(1)),
    Knob(("TfidfVectorizer",), "sublinear_tf", to(True)),
    Knob(("SelectKBest",), "k", times(0.5, least=1), lambda k, n_rows: ["all", *times(2, least=1)(k, n_rows)]),
    Knob(("SelectPercentile",), "percentile", times(0.5, least=1), times(2, 100, least=1, most=100)),
    Knob(("PCA",), "n_components", times(0.5, least=1), lambda n, n_rows: [None, *times(2, least=1)(n, n_rows)]),
    Knob(("TruncatedSVD", "Nystroem", "RBFSampler"), "n_components", times(0.5, least=1), times(3, least=1)),
    Knob(("KBinsDiscretizer",), "n_bins", times(0.5, least=2), times(3, least=2)),
    Knob(("PolynomialFeatures", "SplineTransformer"), "degree", plus(-1, -2, -4, -8), plus(1, 2, 4, 7)),
    Knob(("SplineTransformer",), "n_knots", times(0.5, least=2), times(2, 4, least=2)),
    Knob(PENALISED, "alpha", times(10, 100, 3, 1000, unset=0.1), times(0.1, 0.01, 0.001)),
    Knob(WITH_C, "C", times(0.1, 0.01, 0.3, most=100), times(10, 100)),
    Knob(("SVC", "SVR", "KernelRidge"), "gamma", times(0.3, 0.05), times(3, 20)),
    Knob(("KNeighborsMixin",), "n_neighbors", _neighbours, times(0.3, 0.1, 0.6, least=1)),
    Knob(TREES + FORESTS, "min_samples_leaf", larger_leaves, times(0.25, 0.05, least=1)),
    Knob(TREES + FORESTS, "max_depth", times(0.5, 0.3, unset=12, least=1), plus(2, 4, 8)),
    Knob(TREES + FORESTS, "max_leaf_nodes", times(0.3, least=2), times(4, least=2)),
    Knob(TREES, "ccp_alpha", richer=times(0.1)),
    Knob(FORESTS, "max_features", to(0.33), to(1.0, 0.5)),
    Knob(HIST, "early_stopping", to(True)),
    Knob(BOOSTING, "n_iter_no_change", to(10)),
    Knob(HIST + BOOSTING, "learning_rate", times(0.3), times(3, 10, most=0.5)),
    Knob(HIST, "max_leaf_nodes", times(0.25, unset=128, least=2), times(3, least=2)),
    Knob(HIST + BOOSTING, "max_depth", times(0.5, unset=6, least=1), plus(2)),
    Knob(HIST, "max_iter", times(0.3, least=1), times(3, least=1), scales_cost=True),
    Knob(
        BOOSTING,
        "n_estimators",
        times(0.3, unset=100, least=1),
        times(3, unset=100, least=1),
        scales_cost=True,
    ),
    Knob(HIST + BOOSTING, "min_samples_leaf", larger_leaves, times(0.25, least=1)),
    Knob(MLP, "alpha", times(10, 100, unset=1e-2, least=1), times(0.03)),
    Knob(MLP, "early_stopping", to(True), to(False)),
    Knob(MLP, "hidden_layer_sizes", _layers(0.25), _layers(4)),
    Knob(MLP, "max_iter", richer=times(3, least=1), scales_cost=True),
)


class ScikitLearn(Adapter):
    package, distribution, version_key = "sklearn", "scikit-learn", "sklearn_version"
    knobs = KNOBS

    def for_resamples(self, part: Any) -> tuple[dict[str, Any], str]:
        if self.is_a(part, "OneHotEncoder") and part.handle_unknown == "error":
            return {"handle_unknown": "ignore"}, "Refits encode a category that their resample lacks as all zeros."
        if self.is_a(part, "OrdinalEncoder") and part.handle_unknown == "error":
            changes = {"handle_unknown": "use_encoded_value", "unknown_value": -2}
            return changes, "Refits encode a category that their resample lacks as -2."
        return {}, ""

    def settled_at(self, part: Any, n_rows: int) -> dict[str, Any]:
        if self.is_a(part, *HIST) and part.early_stopping == "auto":
            return {"early_stopping": n_rows > EARLY_STOPPING_FROM_ROWS}
        return {}

    def presets(self, part: Any, n_rows: int) -> list[dict[str, Any]]:
        if self.is_a(part, *FORESTS):
            unlimited = {"max_depth": None, "max_leaf_nodes": None}
            return [{"min_samples_leaf": rows, "max_features": share, **unlimited} for rows, share in FOREST_PRESETS]
        if self.is_a(part, *VECTORISERS) and isinstance(part.analyzer, str) and part.vocabulary is None:
            return N_GRAMS
        shared: dict[str, Any] = {"learning_rate": slow_rate(n_rows), "min_samples_leaf": leaf_rows(n_rows)}
        if self.is_a(part, *HIST):
            shared.update(early_stopping=False, max_features=COLUMN_SHARE, max_leaf_nodes=None)
        elif self.is_a(part, *BOOSTING):
            shared.update(n_iter_no_change=None, subsample=ROW_SHARE, max_features=COLUMN_SHARE)
        else:
            return []
        known = part.get_params()  # older versions have fewer
        return [
            {"max_depth": depth, **{n: v for n, v in shared.items() if n in known}} for depth in tree_depths(n_rows)
        ]

    def rounds_name(self, part: Any) -> str:
        return "max_iter" if self.is_a(part, *HIST) else "n_estimators" if self.is_a(part, *BOOSTING) else ""

    def fit_until_no_gain(self, booster: Any, X: Any, y: Any, weights: Any, X_left_out: Any, y_left_out: Any) -> int:
        """In stages that go on from each other, as few versions take left-out rows."""
        objective = self.objective(booster) or Objective()
        name, lowest, best = self.rounds_name(booster), np.inf, {}
        rounds = PATIENCE
        while rounds <= MOST_ROUNDS:
            booster.set_params(warm_start=True, **{name: rounds}).fit(X, y, sample_weight=weights)
            if hasattr(booster, "predict_proba"):
                loss = np.square(booster.predict_proba(X_left_out) - (y_left_out[:, None] == booster.classes_)).mean()
            elif objective.estimates == "the mean":
                loss = np.square(booster.predict(X_left_out) - y_left_out).mean()
            else:
                errors, level = y_left_out - booster.predict(X_left_out), objective.parameter or 0.5
                loss = np.maximum(level * errors, (level - 1) * errors).mean()
            if loss >= lowest:
                break
            lowest, best, rounds = loss, copy.deepcopy(vars(booster)), rounds * 3 // 2
        vars(booster).update(best)
        return booster.get_params()[name]

    def finishing(self, part: Any) -> dict[str, Any]:
        return {"n_estimators": ENOUGH_TREES} if self.is_a(part, *FORESTS) and part.n_estimators < ENOUGH_TREES else {}

    def is_constrained(self, part: Any) -> bool:
        return (
            getattr(part, "monotonic_cst", None) is not None
            or getattr(part, "positive", False) is True
            or self.is_a(part, "IsotonicRegression")
        )

    def is_worth_bagging(self, part: Any) -> bool:
        return self.is_a(part, *WORTH_BAGGING)

    def objective(self, part: Any) -> Objective | None:
        if self.is_a(part, "QuantileRegressor"):
            return Objective.quantile(part.quantile)
        if self.is_a(part, "TweedieRegressor"):
            return Objective.tweedie(part.power)
        if self.is_a(part, "PoissonRegressor", "GammaRegressor"):
            return Objective("poisson" if self.is_a(part, "PoissonRegressor") else "gamma")
        loss = getattr(part, "loss", None) or getattr(part, "criterion", None)
        if loss == "quantile":
            return Objective.quantile(part.quantile if self.is_a(part, *HIST) else part.alpha)
        return OBJECTIVES.get(loss) if isinstance(loss, str) else None

    def recorded_size(self, fitted: Any) -> float | None:
        learnt = vars(fitted)
        if "tree_" in learnt and self.is_a(fitted, "BaseDecisionTree"):
            return fitted.tree_.weighted_n_node_samples[0]
        if self.is_a(fitted, *HIST):
            return fitted._predictors[0][0].nodes["count"][0]
        if self.is_a(fitted, *BOOSTING):
            return self.recorded_size(fitted.estimators_[0, 0])
        if "shape_fit_" in learnt:
            return fitted.shape_fit_[0]
        if "class_count_" in learnt:
            return fitted.class_count_.sum()
        return np.max(learnt.get("n_samples_fit_", learnt.get("n_samples_seen_", 0)))

    def column_facts(self, fitted: Any, names: list[str]) -> ColumnFacts:
        learnt = vars(fitted)
        if "transformers_" in learnt:
            yield from _from_column_transformer(fitted, names)
        elif "categories_" in learnt and "feature_names_in_" in learnt:
            yield from levels(fitted.feature_names_in_, fitted.categories_)
        elif self.is_a(fitted, *HIST) and learnt.get("is_categorical_") is not None:
            by_dtype = isinstance(fitted.categorical_features, str) and "feature_names_in_" in learnt
            if by_dtype:
                yield from categorical(fitted.feature_names_in_[fitted.is_categorical_])


def _from_column_transformer(part: Any, names: list[str]) -> ColumnFacts:
    names = list(getattr(part, "feature_names_in_", names))
    selectors = {name: selector for name, _, selector in part.transformers}
    for step, transformer, taken in part.transformers_:
        if isinstance(taken, str):
            if takes_documents(transformer):
                yield taken, {"kind": "text", "has_gaps": False}
            continue
        if isinstance(taken, (slice, int)) or not names or not len(taken):
            continue
        columns = list(taken) if isinstance(np.asarray(taken).tolist()[0], str) else list(np.array(names)[list(taken)])
        if "categor" in str(getattr(selectors.get(step), "dtype_include", "")).lower():
            yield from categorical(columns)
        for encoder in fitted_parts(transformer):
            if columns and len(vars(encoder).get("categories_", ())) == len(columns):
                yield from levels(columns, encoder.categories_)
