import pickle
import random

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, StackingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from support import linear, ring, split, table

from bv_mlflow import bias_variance

DATA = split(linear, 200, 200)
X, y = DATA["X"], DATA["y"]


def variance(model, data=DATA):
    return bias_variance(model, **data, n_resamples=2).variance


class Vandal(RegressorMixin, BaseEstimator):
    """Returns None from fit, draws from the global generators, and writes into all that it is given."""

    def fit(self, X, y):
        self.model_ = LinearRegression().fit(np.array(X), y + 0 * np.random.rand() * random.random())
        X[:], y[:] = 0, 0

    def predict(self, X):
        prediction = self.model_.predict(np.array(X))
        X[:] = 0
        return prediction


@pytest.mark.parametrize("as_frame", [False, True])
def test_nothing_of_the_callers_is_changed(as_frame):
    frames = {"X": table(200).iloc[:, :4], "X_test": table(200, 999).iloc[:, :4]} if as_frame else {}
    data, model = DATA | frames, Vandal()
    before = pickle.dumps((data, model, np.random.get_state(), random.getstate()))
    assert variance(model, data) == pytest.approx(variance(LinearRegression()))
    assert pickle.dumps((data, model, np.random.get_state(), random.getstate())) == before


def test_a_warm_start_carries_nothing_over():
    warm = RandomForestRegressor(5, warm_start=True).fit(DATA["X_test"], DATA["y_test"])
    assert variance(warm) == variance(RandomForestRegressor(5))


def test_each_refit_has_its_own_seed_even_where_the_model_fixes_one():
    same_rows = [np.arange(200)] * 3
    assert bias_variance(ExtraTreeRegressor(random_state=0), **DATA, resampler=same_rows).variance > 0.5


@pytest.mark.parametrize("refit", [True, False])
def test_a_fitted_search_is_measured_at_its_best_parameters(refit):
    search = GridSearchCV(Ridge(), {"alpha": [1e-3, 1e4]}, refit=refit).fit(X, y)
    result = bias_variance(search, **DATA, n_resamples=2)
    assert result.variance == variance(Ridge(1e-3))
    assert "best parameters" in result.notes[0]


def test_so_is_a_search_inside_a_pipeline():
    model = make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [1e-3, 1e4]})).fit(X, y)
    assert variance(model) == variance(make_pipeline(StandardScaler(), Ridge(1e-3)))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge()),
        make_pipeline(SelectFromModel(Ridge().fit(X, y), prefit=True), Ridge()),
        StackingRegressor([("ridge", Ridge().fit(X, y))], cv="prefit"),
    ],
)
def test_frozen_and_prefit_parts_are_named(model):
    assert "not refitted" in bias_variance(model, **DATA, n_resamples=2).notes[0]


def test_wrapped_models_are_refitted_whole():
    scaled_target = TransformedTargetRegressor(LinearRegression(), transformer=StandardScaler())
    assert variance(scaled_target) == pytest.approx(variance(LinearRegression()))
    stack = StackingRegressor([("line", LinearRegression()), ("tree", DecisionTreeRegressor())])
    assert 0 < variance(stack) < variance(DecisionTreeRegressor())
    assert bias_variance(
        CalibratedClassifierCV(LinearSVC()), **split(ring), n_resamples=2
    ).expected_loss == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OneHotEncoder(drop="first"), OrdinalEncoder()])
def test_an_encoder_may_meet_a_category_that_its_resample_lacked(encoder):
    data = table().assign(kind=[*"xy" * 145, *"0123456789"])
    model = make_pipeline(make_column_transformer((encoder, ["kind"]), remainder="passthrough"), Ridge())
    result = bias_variance(model, data, "y", n_resamples=2)
    assert result.expected_loss < 1.5
    assert "category" in result.notes[0]


def test_automatic_early_stopping_is_settled_at_the_full_size():
    class Reporter(HistGradientBoostingRegressor):
        def fit(self, X, y):
            stopped.append(self.early_stopping)
            return super().fit(X, y)

    stopped = []
    bias_variance(Reporter(max_iter=1), **split(linear, 15_000), n_resamples=2, workers=1)
    assert stopped == [True] * 12
