"""A few cheap, unlike learners that tune themselves. What the best of them reaches bounds the noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from .encoder import Encoder
from .fit import one_hot, take

Predictor = Callable[..., np.ndarray]

MAX_COLUMNS = 200
KERNEL_CENTRES = 250
LEAST_PROBABILITY = 0.002
PENALTIES = np.logspace(-7, 1, 17)


@dataclass(frozen=True)
class _Ridge:
    slopes: np.ndarray
    intercept: np.ndarray
    loo_error: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.slopes + self.intercept


def _ridge(features: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> _Ridge:
    """Least squares, with the penalty that has the lowest leave-one-out error."""
    centre, mean = np.average(features, 0, weights), np.average(Y, 0, weights)
    root = np.sqrt(weights)[:, None]
    A, B = (features - centre) * root, (Y - mean) * root
    values, vectors = np.linalg.eigh(A.T @ A)
    rotated, values = A @ vectors, np.maximum(values, 0)
    shrink = 1 / (values + PENALTIES[:, None] * max(values[-1], 1e-12))
    projected, leverage = rotated.T @ B, rotated**2 @ shrink.T + root**2 / weights.sum()
    errors = [
        np.mean(((B - rotated @ (s[:, None] * projected)) / np.maximum(1 - h, 1e-6)[:, None]) ** 2)
        for s, h in zip(shrink, leverage.T, strict=True)
    ]
    slopes = vectors @ (shrink[np.argmin(errors), :, None] * projected)
    return _Ridge(slopes, mean - centre @ slopes, min(errors))


def _linear(X: Any, Y: np.ndarray, weights: np.ndarray, rng: Generator) -> Predictor:
    if sparse.issparse(X):
        model = Ridge(solver="lsqr", tol=1e-3).fit(X, Y, weights)
        return lambda at: model.predict(at).reshape(at.shape[0], -1)
    return _ridge(X, Y, weights)


def _additive(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, rng: Generator) -> Predictor:
    """A broken line along each column."""
    count = int(np.clip(min(len(X) ** 0.5 / 2, 400 / X.shape[1]), 2, 12))
    knots = [np.unique(column) for column in np.quantile(X, np.linspace(0, 1, count + 2)[1:-1], axis=0).T]

    def features(at: np.ndarray) -> np.ndarray:
        bends = [np.maximum(column[:, None] - k, 0) for column, k in zip(at.T, knots, strict=True) if len(k) > 2]
        return np.hstack([at, *bends])

    model = _ridge(features(X), Y, weights)
    return lambda at: model(features(at))


def _kernel(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, rng: Generator) -> Predictor:
    """Gaussian kernel ridge, with each column stretched by how steeply a first fit depends on it."""
    chosen = rng.permutation(len(X))[:KERNEL_CENTRES]

    def fit(stretch: np.ndarray, width: float, most_rows: int = 800) -> tuple[_Ridge, Predictor, Predictor]:
        centres = X[chosen] * stretch
        gamma = 1 / (width * max(euclidean_distances(centres, squared=True).mean(), 1e-12))
        gram = rbf_kernel(centres, gamma=gamma) + 1e-6 * np.eye(len(centres))
        whiten = linalg.solve_triangular(linalg.cholesky(gram), np.eye(len(centres)))
        features = rbf_kernel(X[:most_rows] * stretch, centres, gamma=gamma) @ whiten
        model = _ridge(features, Y[:most_rows], weights[:most_rows])
        duals = whiten @ model.slopes

        def steepness(at: np.ndarray) -> np.ndarray:
            near = rbf_kernel(at * stretch, centres, gamma=gamma)
            slopes = [(near * dual) @ centres - (near @ dual)[:, None] * at * stretch for dual in duals.T]
            return np.sqrt(np.mean(np.square(slopes), axis=(0, 1))) * stretch

        return model, lambda at: rbf_kernel(at * stretch, centres, gamma=gamma) @ duals + model.intercept, steepness

    stretch, tried = np.ones(X.shape[1]), []
    for width, restretch in ((1, True), (1, True), (1, True), (2, False), (0.4, False), (0.08, False)):
        model, _, steepness = fit(stretch, width)
        tried.append((model.loo_error, stretch, width))
        if restretch and (slopes := steepness(X[chosen])).any():
            stretch = slopes / slopes.max()
    _, stretch, best_width = min(tried, key=lambda trial: trial[0])
    return fit(stretch, best_width, len(X))[1]


def _boosting(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, rng: Generator) -> Predictor:
    size = len(X) ** 0.5
    settings = {
        "max_iter": 60,
        "learning_rate": np.clip(size / 300, 0.1, 0.2),
        "max_leaf_nodes": int(np.clip(size / 4, 6, 24)),
        "min_samples_leaf": int(np.clip(size / 3, 3, 30)),
        "max_bins": 63,
        "early_stopping": False,
    }
    given = None if np.ptp(weights) == 0 else weights
    models = [HistGradientBoostingRegressor(**settings).fit(X, y, sample_weight=given) for y in Y.T]
    return lambda at: np.column_stack([model.predict(at) for model in models])


class Kind(NamedTuple):
    fit: Callable[[Any, np.ndarray, np.ndarray, Generator], Predictor]
    most_rows: int
    in_scikit_learn: str


KINDS = {
    "ridge regression": Kind(_linear, 30_000, "a linear model with a tuned penalty"),
    "additive splines": Kind(_additive, 10_000, "SplineTransformer and a linear model"),
    "kernel ridge": Kind(_kernel, 3000, "an RBF SVM on the columns that matter"),
    "gradient boosting": Kind(_boosting, 30_000, "HistGradientBoosting"),
}


class _Reference(BaseEstimator):
    def __init__(self, kind: str = "gradient boosting", random_state: int = 0) -> None:
        self.kind = kind
        self.random_state = random_state

    def _learn(self, X: Any, Y: np.ndarray, sample_weight: np.ndarray | None) -> Self:
        rng, kind = np.random.default_rng(self.random_state), KINDS[self.kind]
        weights = np.ones(len(Y)) if sample_weight is None else np.asarray(sample_weight) + 1e-12
        rows = rng.permutation(len(Y))[: kind.most_rows]
        X, Y, weights = take(X, rows), Y[rows], weights[rows] / weights[rows].mean()
        self.encoder_ = Encoder().fit(X)
        table = self.encoder_.transform(X)
        self.columns_ = None if sparse.issparse(table) and kind.fit is _linear else _most_related(table, Y)
        self.predictor_ = kind.fit(self._narrow(table), Y, weights, rng)
        return self

    def _narrow(self, table: Any) -> Any:
        if self.columns_ is None:
            return table
        return table[:, self.columns_].toarray() if sparse.issparse(table) else table[:, self.columns_]

    def _apply(self, X: Any) -> np.ndarray:
        return self.predictor_(self._narrow(self.encoder_.transform(X)))


def _most_related(table: Any, Y: np.ndarray) -> Any:
    squares = table.power(2) if sparse.issparse(table) else table**2
    related = ((table.T @ (Y - Y.mean(0))) ** 2).sum(1) / (np.ravel(squares.sum(0)) + 1e-12)
    return np.sort(np.argsort(-related, kind="stable")[:MAX_COLUMNS])


class ReferenceRegressor(RegressorMixin, _Reference):
    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        y = np.asarray(y, float)
        self.shape_, self.range_ = y.shape[1:], (y.min(0), y.max(0))
        return self._learn(X, y.reshape(len(y), -1), sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        low, high = self.range_
        least = np.where(low == 0, 1e-3 * high, low - (high - low))  # counts need a positive rate
        return np.clip(self._apply(X).reshape(-1, *self.shape_), least, high + (high - low))


class ReferenceClassifier(ClassifierMixin, _Reference):
    """Regression on the indicators of the classes, which is what Brier's score asks for."""

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        labels = np.asarray(y).reshape(len(y), -1)
        self.labels_ = [np.unique(column) for column in labels.T]
        self.classes_ = self.labels_[0] if len(self.labels_) == 1 else self.labels_
        indicators = one_hot(labels, self.labels_)[:, :, 1:]  # the first class is what the others leave
        return self._learn(X, indicators.reshape(len(y), -1), sample_weight)

    def predict_proba(self, X: Any) -> Any:
        others = self._apply(X).reshape(X.shape[0], len(self.labels_), -1)
        every = np.maximum(np.concatenate([1 - others.sum(2, keepdims=True), others], axis=2), LEAST_PROBABILITY)
        outputs = [every[:, output, : len(labels)] for output, labels in enumerate(self.labels_)]
        outputs = [scores / scores.sum(1, keepdims=True) for scores in outputs]
        return outputs[0] if len(outputs) == 1 else outputs

    def predict(self, X: Any) -> Any:
        if len(self.labels_) == 1:
            return self.labels_[0][self.predict_proba(X).argmax(1)]
        return np.column_stack([c[p.argmax(1)] for c, p in zip(self.labels_, self.predict_proba(X), strict=True)])


def build_learner(plan: dict[str, Any]) -> Any:
    return (ReferenceClassifier if plan["classify"] else ReferenceRegressor)(plan["kind"])
