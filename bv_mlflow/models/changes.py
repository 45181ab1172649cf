"""Which hyperparameters to turn, and which way. To teach it a model, add a row to KNOBS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, BaggingRegressor

from .estimators import final_step, is_a, parts

BAGGED_MEMBERS = 5

Step = Callable[[Any, int], Sequence[Any]]
"""From the present value and the number of training rows to values worth trying, the likeliest first."""


def times(*factors: float, unset: Any = None, least: float = 0, most: float = np.inf) -> Step:
    """`unset` stands in for a value that is None, 0, negative or a word."""

    def step(value: Any, n_rows: int) -> list[Any]:
        start = value if isinstance(value, int | float | np.number) and value > 0 else unset
        if start is None:
            return []
        values = [float(np.clip(start * factor, least, most)) for factor in factors]
        return [
            max(round(v), 1) if isinstance(start, int | np.integer) and least >= 1 else float(f"{v:.2g}")
            for v in values
        ]

    return step


def to(*values: Any) -> Step:
    return lambda value, n_rows: values


def plus(*steps: int) -> Step:
    return lambda value, n_rows: [
        value + step for step in steps if isinstance(value, int) and value + step >= 1 and value > 0
    ]


def _leaves(value: Any, n_rows: int) -> list[int]:
    rows = value if isinstance(value, int) else max(round(value * n_rows), 1)
    return [
        size
        for size in (max(rows * 3, round(n_rows ** (1 / 3))), max(rows * 8, round(n_rows**0.5)), rows * 3)
        if size < n_rows / 8
    ]


def _neighbours(value: int, n_rows: int) -> list[int]:
    return [k for k in (max(value * 3, 8), max(value * 8, 25), value * 2 + 1) if k < n_rows / 3]


def _layers(factor: float) -> Step:
    return lambda sizes, n_rows: [tuple(max(int(size * factor), 2) for size in np.atleast_1d(sizes))]


@dataclass(frozen=True)
class Knob:
    owners: tuple[str, ...]
    name: str
    simpler: Step = to()
    richer: Step = to()
    scales_cost: bool = False


TREES = ("BaseDecisionTree",)
FORESTS = ("BaseForest",)
HIST, BOOSTING, XGB, LGBM = ("BaseHistGradientBoosting",), ("BaseGradientBoosting",), ("XGBModel",), ("LGBMModel",)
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

KNOBS = (
    Knob(("PolynomialFeatures", "SplineTransformer"), "degree", plus(-1, -2, -4, -8), plus(1, 2, 4, 7)),
    Knob(("SplineTransformer",), "n_knots", times(0.5, least=2), times(2, 4, least=2)),
    Knob(PENALISED, "alpha", times(10, 100, 3, 1000, unset=0.1), times(0.1, 0.01, 0.001)),
    Knob(WITH_C, "C", times(0.1, 0.01, 0.3, most=100), times(10, 100)),
    Knob(("SVC", "SVR", "KernelRidge"), "gamma", times(0.3, 0.05), times(3, 20)),
    Knob(("KNeighborsMixin",), "n_neighbors", _neighbours, times(0.3, 0.1, 0.6, least=1)),
    Knob(TREES + FORESTS, "min_samples_leaf", _leaves, times(0.25, 0.05, least=1)),
    Knob(TREES + FORESTS, "max_depth", times(0.5, 0.3, unset=12, least=1), plus(2, 4, 8)),
    Knob(TREES + FORESTS, "max_leaf_nodes", times(0.3, least=2), times(4, least=2)),
    Knob(TREES, "ccp_alpha", richer=times(0.1)),
    Knob(FORESTS, "max_features", to(0.33), to(1.0, 0.5)),
    Knob(FORESTS, "n_estimators", lambda trees, n_rows: [trees * 3] * (trees < 100), scales_cost=True),
    Knob(HIST, "early_stopping", to(True)),
    Knob(BOOSTING, "n_iter_no_change", to(10)),
    Knob(HIST + BOOSTING + LGBM, "learning_rate", times(0.3), times(3, 10, most=0.5)),
    Knob(XGB, "learning_rate", times(0.3, unset=0.3), times(3, 10, most=0.5)),
    Knob(HIST, "max_leaf_nodes", times(0.25, unset=128, least=2), times(3, least=2)),
    Knob(LGBM, "num_leaves", times(0.25, least=2), times(3, least=2)),
    Knob(HIST + BOOSTING + XGB + LGBM, "max_depth", times(0.5, unset=6, least=1), plus(2)),
    Knob(HIST, "max_iter", times(0.3, least=1), times(3, least=1), scales_cost=True),
    Knob(
        BOOSTING + XGB + LGBM,
        "n_estimators",
        times(0.3, unset=100, least=1),
        times(3, unset=100, least=1),
        scales_cost=True,
    ),
    Knob(HIST + BOOSTING, "min_samples_leaf", _leaves, times(0.25, least=1)),
    Knob(LGBM, "min_child_samples", _leaves, times(0.25, least=1)),
    Knob(XGB, "min_child_weight", times(10, unset=1), times(0.1)),
    Knob(MLP, "alpha", times(10, 100, unset=1e-2, least=1), times(0.03)),
    Knob(MLP, "early_stopping", to(True), to(False)),
    Knob(MLP, "hidden_layer_sizes", _layers(0.25), _layers(4)),
    Knob(MLP, "max_iter", richer=times(3, least=1), scales_cost=True),
)


@dataclass(frozen=True)
class Candidate:
    kind: str
    change: str
    estimator: Any
    params: dict[str, Any] = field(default_factory=dict)
    cost: int = 1
    """In fits of the model as it is."""
    note: str = ""


def own_changes(estimator: Any, n_rows: int, directions: Sequence[str]) -> list[Candidate]:
    """One value of each knob, then the next of each, so that a small budget still tries every knob."""
    turns, params = [], estimator.get_params()
    for prefix, part in parts(estimator):
        for knob in (knob for knob in KNOBS if is_a(part, *knob.owners)):
            name = prefix + knob.name
            if name not in params:
                continue
            now = params[name]
            for direction in directions:
                values = dict.fromkeys(getattr(knob, direction)(now, n_rows))
                turns.append([_turned(estimator, knob, name, now, value) for value in values if value != now])
    return list({c.change: c for c in chain(*zip_longest(*turns)) if c}.values())


def _turned(estimator: Any, knob: Knob, name: str, now: Any, value: Any) -> Candidate:
    cost = max(round(value / (now or 100)), 1) if knob.scales_cost else 1
    changed = clone(estimator).set_params(**{name: value})
    return Candidate("hyperparameter", f"{name} {now} → {value}", changed, {name: value}, cost)


def bagged(estimator: Any, classify: bool) -> Candidate | None:
    """Only the last step of a pipeline is bagged: bagging would hand the first steps a bare array."""
    if not is_a(final_step(estimator), *WORTH_BAGGING):
        return None

    def bag(model: Any) -> Any:
        if is_a(model, "Pipeline"):
            name, last = model.steps[-1]
            return model.set_params(**{name: bag(last)})
        return (BaggingClassifier if classify else BaggingRegressor)(model, n_estimators=BAGGED_MEMBERS)

    return Candidate("bagging", f"bag {BAGGED_MEMBERS} copies", bag(clone(estimator)), cost=BAGGED_MEMBERS)
