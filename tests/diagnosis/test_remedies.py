"""Remedies: that they help, that they keep the model's job, and that their code builds them."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import linear, ring, sine, split, table

from bv_mlflow import bias_variance, diagnose, simulate
from bv_mlflow.models.changes import changed
from bv_mlflow.models.messages import UNCHANGED
from bv_mlflow.models.parts import parts
from bv_mlflow.models.proposals import propose

FEW = {"n_resamples": 4}


def fittable(diagnosis):
    remedies = [remedy for remedy in diagnosis.remedies if remedy.estimator is not None]
    assert remedies
    return remedies


def seeded_fit(model, X, y):
    np.random.seed(0)
    return clone(model).fit(X, y)


def test_remedies_turn_a_pipelines_own_knob_and_help_on_fresh_data():
    model = make_pipeline(StandardScaler(), Ridge(5000))
    first = diagnose(model, **split(linear)).remedies[0]
    assert first.params["ridge__alpha"] <= 50
    assert str(first).startswith("ridge__alpha 5000 → ")
    assert not hasattr(first.estimator[-1], "coef_")
    before, after = (
        simulate(m, linear, n_train=400, n_training_sets=10).expected_loss for m in (model, first.estimator)
    )
    low, high = first.loss_interval
    assert low < after / before - 1 < high < 0


def test_the_choice_of_remedies_never_looks_at_the_test_rows():
    data = split(sine)
    other = data | dict(zip(("X_test", "y_test"), sine(1000, 5), strict=False))
    one, two = (
        [(r.change, r.validation_change) for r in diagnose(DecisionTreeRegressor(), **d, n_resamples=4).tried]
        for d in (data, other)
    )
    assert one == two
    assert len(one) > 6


def test_bagging_gives_its_gain_and_the_correlation_behind_it():
    diagnosis = diagnose(DecisionTreeRegressor(), **split(linear))
    [bag] = [remedy for remedy in diagnosis.tried if remedy.kind == "bagging"]
    assert 1 + bag.variance_change == pytest.approx(bag.correlation + (1 - bag.correlation) / 5)
    assert bag.loss_change < -0.2
    assert all(remedy.loss_change < 0 for remedy in diagnosis.remedies)


def test_the_budget_is_kept():
    none, some = (diagnose(DecisionTreeRegressor(), **split(linear), remedy_fits=fits) for fits in (0, 20))
    assert 0 < some.n_refits - none.n_refits <= 20
    assert not none.tried


def test_the_forecast_for_twice_the_rows_is_near_the_truth():
    model = neighbors.KNeighborsRegressor(20)
    now, doubled = (simulate(model, linear, n_train=rows, n_training_sets=30).expected_loss for rows in (300, 600))
    more = diagnose(model, **split(linear, 300), remedy_fits=0).more_data
    assert more.estimator is None
    assert more.loss_change == pytest.approx(doubled / now - 1, abs=0.05)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        Ridge(), linear_model.Lasso(), linear_model.SGDRegressor(), LogisticRegression(), svm.SVR(gamma=0.1),
        svm.LinearSVC(),
        make_pipeline(PolynomialFeatures(3), LinearRegression()), neighbors.KNeighborsRegressor(),
        DecisionTreeRegressor(max_depth=4), ensemble.RandomForestClassifier(3, min_samples_leaf=4),
        ensemble.GradientBoostingRegressor(n_estimators=5), ensemble.HistGradientBoostingClassifier(max_iter=5),
        xgboost.XGBRegressor(n_estimators=5), lightgbm.LGBMClassifier(n_estimators=5, verbosity=-1),
        neural_network.MLPRegressor(hidden_layer_sizes=(8,), max_iter=3),
    ],
    ids=lambda model: type(model).__name__,
)  # fmt: skip
def test_every_family_has_changes_that_can_be_fitted(model):
    X, y, _ = ring(300)
    changes = propose(model, UNCHANGED, 300, is_first=True)
    assert changes
    for change in changes:
        assert np.isfinite(changed(model, change).fit(X, y).predict(X)).all(), change.name


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(n_jobs=1),
        lightgbm.LGBMRegressor(n_jobs=1, verbose=-1, min_child_samples=2),
        make_pipeline(StandardScaler(), ensemble.HistGradientBoostingRegressor(min_samples_leaf=2)),
    ],
    ids=["xgboost", "lightgbm", "pipeline"],
)
def test_a_booster_gets_several_settings_at_once_and_they_help_on_fresh_rows(model):
    data, (X, y, _) = split(sine, 600), sine(5000, 7)
    [own] = [remedy for remedy in diagnose(model, **data, **FEW).remedies if remedy.kind == "hyperparameter"]
    before, after = (np.mean((clone(m).fit(data["X"], data["y"]).predict(X) - y) ** 2) for m in (model, own.estimator))
    assert len(own.params) >= 3
    assert after < 0.9 * before
    assert own.loss_change == pytest.approx(after / before - 1, abs=0.07)
    assert min(own.fit_cost, own.serve_cost) > 0


def two_causes(rows, seed=0):
    """Half of the signal suits a linear model, and half suits trees."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 12))
    f = X[:, 2:].sum(axis=1) / 2 + 3 * ((X[:, 0] > 0) & (X[:, 1] > 0))
    return X, f + rng.normal(size=rows) / 2, f


def mixed_table(rows=600):
    rng, data = np.random.default_rng(0), table(rows)
    data["it's a \\"] = kind = rng.choice(["x", "y", None], rows)
    data["day"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(days := rng.integers(300, size=rows), "D")
    data.loc[::9, "d"] = np.nan
    return {"X": data.drop(columns="y"), "y": data.y + 3 * (kind == "x") + days / 50}


@pytest.mark.parametrize(
    ("model", "data", "kinds"),
    [
        (make_pipeline(StandardScaler(), DecisionTreeRegressor()), split(sine), {"hyperparameter", "bagging"}),
        (ensemble.RandomForestRegressor(10), split(two_causes, 1500), {"blend"}),
        (LogisticRegression(), split(ring), {"reference"}),
        (DummyRegressor(), mixed_table(), {"reference"}),
    ],
    ids=["tree", "forest", "classifier", "mixed columns"],
)
def test_a_remedys_code_builds_it_and_it_needs_nothing_of_this_package(model, data, kinds):
    remedies = fittable(diagnose(model, **data, **FEW))
    assert kinds <= {remedy.kind for remedy in remedies}
    for remedy in remedies:
        exec(remedy.code, names := {"model": model})
        pasted, built = (seeded_fit(each, data["X"], data["y"]) for each in (names["remedy"], remedy.estimator))
        np.testing.assert_allclose(pasted.predict(data["X"]), built.predict(data["X"]))
        assert b"bv_mlflow" not in pickle.dumps(built)


def test_another_learner_is_safe_far_outside_the_training_range():
    data = split(sine)
    for remedy in fittable(diagnose(LinearRegression(), **data, **FEW)):
        far = remedy.estimator.fit(data["X"], data["y"]).predict(1e6 * data["X_test"][:50])
        assert np.abs(far).max() < 2 * np.abs(data["y"]).max(), remedy.change


def test_a_threshold_is_kept():
    model = FixedThresholdClassifier(DecisionTreeClassifier(), threshold=0.2)
    for remedy in fittable(diagnose(model, **split(ring), **FEW)):
        thresholds = {part.threshold for _, part in parts(remedy.estimator) if type(part) is type(model)}
        assert type(remedy.estimator) is FixedThresholdClassifier, remedy.change
        assert thresholds == {0.2}


@pytest.mark.parametrize(
    "job",
    [{"monotone_constraints": [1, 0, 0, 0]}, {"objective": "quantile", "alpha": 0.9}],
    ids=["monotone", "quantile"],
)
def test_constraints_and_objectives_are_kept(job):
    model = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1, **job)
    for remedy in fittable(diagnose(model, **split(linear), **FEW)):
        [booster] = [part for _, part in parts(remedy.estimator) if isinstance(part, lightgbm.LGBMRegressor)]
        assert remedy.kind in ("hyperparameter", "bagging")
        assert job.items() <= booster.get_params().items()


def test_a_quantile_model_is_judged_against_a_learner_of_that_quantile():
    line = linear_model.QuantileRegressor(quantile=0.9, alpha=0)
    diagnosis = diagnose(line, **split(sine), **FEW, remedy_fits=0)
    assert (diagnosis.verdict, diagnosis.floor_source) == ("underfit", "quantile boosting")
    assert diagnose(line, **split(linear), **FEW).verdict == "balanced"


def misspelt(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)

    def word(stem):
        return stem + "".join(rng.choice(list("abcdefgh"), 2))

    stems = np.where(rng.random(rows) < 0.9, y, 1 - y)
    return [f"{word('order')} {word(('refund', 'deliver')[stem])}" for stem in stems], y


def test_a_text_pipelines_first_step_is_changed_and_remedies_take_documents():
    (X, y), (X_test, y_test) = misspelt(400, 0), misspelt(600, 1)
    model = make_pipeline(TfidfVectorizer(max_features=30), LogisticRegression())
    diagnosis = diagnose(model, X, y, X_test=X_test, y_test=y_test, **FEW)
    assert diagnosis.verdict == "underfit"
    assert diagnosis.noise_floor < 0.11  # the truth is 0.9 × 0.1
    assert any("max_features" in remedy.change for remedy in diagnosis.tried)
    assert any(remedy.params.get("tfidfvectorizer__analyzer") == "char_wb" for remedy in diagnosis.remedies)
    for remedy in fittable(diagnosis):
        assert remedy.estimator.fit(X, y).score(X_test, y_test) > 0.8


def rare(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    p = 1 / (1 + np.exp(2.5 - X[:, 0] - X[:, 1] / 2))
    return X, rng.binomial(1, p), p


def test_a_model_that_learnt_nothing_of_a_noisy_outcome_is_not_balanced():
    data = split(rare, 3000, 4000)
    assert diagnose(LogisticRegression(C=1e-5), **data, **FEW).verdict == "underfit"
    assert diagnose(LogisticRegression(), **data, **FEW).verdict == "balanced"


def test_a_class_weighted_model_needs_recalibrating_and_flags_the_same_rows_after():
    data, model = split(rare, 3000, 4000), LogisticRegression(class_weight="balanced")
    diagnosis = diagnose(model, **data, **FEW)
    assert diagnosis.miscalibration == pytest.approx(diagnosis.bias_above_floor, rel=0.1)
    assert "miscalibration" in diagnosis.reason
    assert diagnosis.remedies[0].kind == "calibration"
    before, after = (m.fit(data["X"], data["y"]) for m in (model, diagnosis.remedies[0].estimator))
    assert np.mean(before.predict(data["X_test"]) == after.predict(data["X_test"])) > 0.95
    assert after.predict_proba(data["X_test"])[:, 1].mean() == pytest.approx(data["y_test"].mean(), abs=0.015)


def costs(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, np.exp(X[:, 0] / 3 + 1.2 * rng.normal(size=rows)), np.exp(X[:, 0] / 3 + 1.2**2 / 2)


def test_a_total_that_is_off_is_noticed():
    data = split(costs, 3000, 4000)
    logged = diagnose(TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), **data, **FEW)
    assert logged.verdict == "underfit"
    assert logged.share_of_total == pytest.approx(np.exp(-(1.2**2) / 2), abs=0.05)
    assert "of the real total" in logged.reason
    assert diagnose(Ridge(), **data, **FEW).share_of_total is None


def test_remedies_are_chosen_and_reported_by_the_teams_own_measure():
    data, model = split(ring), DecisionTreeClassifier()
    first = diagnose(model, **data, scoring="roc_auc", **FEW).remedies[0]
    before, after = (
        1 - roc_auc_score(data["y_test"], m.fit(data["X"], data["y"]).predict_proba(data["X_test"])[:, 1])
        for m in (model, first.estimator)
    )
    assert "roc_auc" in first.measure
    assert first.loss_change == pytest.approx(after / before - 1, abs=0.08)


def test_a_remedys_terms_add_up_and_agree_with_the_analysis_of_the_changed_model():
    data = split(linear, 600, 2000)
    diagnosis = diagnose(DecisionTreeRegressor(), **data, workers=1)
    remedy, before = diagnosis.remedies[0], diagnosis.decomposition
    after = bias_variance(remedy.estimator, **data, workers=1)
    assert remedy.bias_part + remedy.variance_part == pytest.approx(remedy.loss_change)
    assert remedy.variance_part == pytest.approx((after.variance - before.variance) / before.expected_loss, abs=0.02)


def test_a_model_with_a_lambda_gets_the_code_of_another_learner():
    model = make_pipeline(FunctionTransformer(lambda X: X), DecisionTreeRegressor())
    remedy = diagnose(model, **split(linear), workers=1).remedies[0]
    assert (remedy.kind in ("reference", "blend"), "remedy = " in remedy.code) == (True, True)
