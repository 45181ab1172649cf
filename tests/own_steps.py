"""Estimators as people write them, in a module that can be logged with them."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge


class GroupMeans(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.means_ = X.join(y).groupby(X.a > 0)["y"].mean()
        return self

    def predict(self, X):
        return (X.a > 0).map(self.means_).to_numpy()


class OnArrays(Ridge):
    def fit(self, X, y):
        return super().fit(X, y[:, None].ravel())


class Net:
    def __init__(self):
        self.weights = np.zeros(4)


class Trainer(RegressorMixin, BaseEstimator):
    def __init__(self, net=None):
        self.net = net

    def fit(self, X, y):
        self.net.weights += 0.4 * np.asarray(X).T @ np.asarray(y - self.predict(X)) / len(y)
        return self

    def predict(self, X):
        return np.asarray(X) @ self.net.weights


class Restarter(Trainer):
    def fit(self, X, y):
        self.net.weights = np.zeros(4)
        return super().fit(X, y)
