"""Estimators that tell on their refits, or misbehave."""

import ctypes
import os
import sys
import time
import uuid
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor


class Spy(RegressorMixin, BaseEstimator):
    """A tree that leaves a file for each fit: named after its process, and holding the rows' first column."""

    def __init__(self, folder, seconds=0.0, random_state=0):
        self.folder, self.seconds, self.random_state = folder, seconds, random_state

    def fit(self, X, y):
        Path(self.folder).mkdir(exist_ok=True)
        np.save(Path(self.folder, f"{os.getpid()}-{uuid.uuid4().hex}"), np.asarray(X)[:, 0].astype(float))
        time.sleep(self.seconds)
        self.tree_ = DecisionTreeRegressor(max_features=2, random_state=self.random_state).fit(np.asarray(X), y)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(X.columns)
        return self

    def predict(self, X):
        return self.tree_.predict(np.asarray(X))


def fits(folder):
    return sorted(Path(folder).glob("*.npy"), key=lambda path: path.stat().st_mtime_ns)


def rows_seen(folder):
    return [np.load(path) for path in fits(folder)]


def processes(folder):
    return [int(path.name.split("-")[0]) for path in fits(folder)]


class AwkwardError(Exception):
    def __init__(self, what, why):
        super().__init__(f"{what} because {why}")


class Faulty(RegressorMixin, BaseEstimator):
    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "raise":
            raise AwkwardError("no fit", "the moon is full")
        if self.fault == "crash":
            ctypes.string_at(0)
        if self.fault == "exit":
            sys.exit(0)
        if self.fault == "vanish":
            os._exit(0)
        if self.fault == "hang":
            time.sleep(600)
        if self.fault == "memory":
            np.ones(2**50)
        self.mean_ = np.nan if self.fault == "nan" else np.mean(y)
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)
