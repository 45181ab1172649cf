"""A refit is the model that was trained, or the job says why it cannot be."""

from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from own_steps import GroupMeans, Net, OnArrays, Restarter, Trainer
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import QUICK, ROOT, table

import bv_mlflow
from bv_mlflow import BadInput, CouldNotFinish, bias_variance
from bv_mlflow.data.sample import Sample
from bv_mlflow.data.train_test import TrainTest
from bv_mlflow.models.estimators import unfitted
from bv_mlflow.models.fit import Recipe
from bv_mlflow.models.host import Host
from bv_mlflow.models.messages import FitData
from bv_mlflow.models.pyfunc import PyfuncClassifier

TRAIN, TEST = table(), table(300, 1)
X, y = TRAIN.drop(columns="y"), TRAIN.y
OWN_STEPS = [str(ROOT / "tests/own_steps.py")]
WEIGHTS = np.where(y > 0, 8.0, 1.0)
GROUPS = np.arange(len(X)) // 10


def assert_refits_the_same(model, X=X, y=y, **per_row):
    """`apply` fits this way too."""
    sample = Sample.of("training", X, y, **per_row)
    refit = Recipe(unfitted(model)[0], TrainTest(sample, sample, False).for_model).fitted(0)
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    assert getattr(refit, method)(X) == pytest.approx(getattr(model, method)(X), abs=1e-5)


def run(uri, train=TRAIN, test=TEST, **options):
    return bv_mlflow.run(uri, train, test_data=test, target="y", **QUICK, **options)


def with_shops(data):
    shop = np.arange(len(data)) % 12
    kind = pd.Categorical(np.where(data.a > 0, "p", "q"))
    return data.assign(shop=shop, kind=kind, y=data.y + 4 * np.sin(5 * shop))


@pytest.mark.parametrize("named", [["shop"], ["shop", "kind"]])
@pytest.mark.parametrize("native", [False, True])
def test_lightgbm_keeps_the_categories_that_were_named_at_fit(registry, native, named):
    train, test = (with_shops(data)[["a", "b", *named, "y"]] for data in (TRAIN, TEST))
    features, params = train.drop(columns="y"), {"num_leaves": 4, "min_data_per_group": 5, "verbosity": -1}
    if native:
        model = lightgbm.train(params, lightgbm.Dataset(features, train.y, categorical_feature=named), 20)
    else:
        model = lightgbm.LGBMRegressor(n_estimators=20, **params).fit(features, train.y, categorical_feature=named)
    metrics = run(registry.log(model, flavor="lightgbm"), train, test).metrics
    assert metrics["bv/test_loss"] == pytest.approx(metrics["bv/registered_loss"], rel=1e-4)


def test_so_does_a_booster_that_another_estimator_has_fitted():
    data = with_shops(TRAIN)
    model = TransformedTargetRegressor(lightgbm.LGBMRegressor(n_estimators=9, min_data_per_group=5, verbosity=-1))
    features = data[["a", "shop"]]
    assert_refits_the_same(model.fit(features, data.y, categorical_feature=["shop"]), features, data.y)


@pytest.mark.parametrize(
    "aliases",
    [
        {"num_iterations": 500, "early_stopping_round": 3},
        {"num_trees": 7, "eta": 0.4, "min_data": 3, "max_leaves": 4},
        {"min_data_in_leaf": 40, "min_data": 3, "lambda_l2": 9},
    ],
)
def test_lightgbms_aliases_count_as_they_did_in_training(aliases):
    model = lightgbm.LGBMRegressor(verbosity=-1, **aliases).fit(X, y, eval_X=TEST.drop(columns="y"), eval_y=TEST.y)
    assert_refits_the_same(model)
    assert aliases.keys() & unfitted(model)[0].get_params() <= {"early_stopping_round"}


@pytest.mark.parametrize("kind", ["CatBoostRegressor", "CatBoostClassifier", "CatBoost"])
def test_catboosts_flavor_needs_no_factory_and_leaves_no_files(registry, kind):
    train, test = (with_shops(data).astype({"kind": str}) for data in (TRAIN, TEST))
    if kind != "CatBoostRegressor":
        train, test = (data.assign(y=np.where(data.y > 0, "yes", "no")) for data in (train, test))
    params = {"iterations": 30, "depth": 3, "verbose": 0, "train_dir": "trained"}
    model = catboost.CatBoost(params | {"loss_function": "Logloss"})
    model = model if kind == "CatBoost" else getattr(catboost, kind)(**params)
    uri = registry.log(model.fit(train.drop(columns="y"), train.y, cat_features=["shop", "kind"]), flavor="catboost")
    Path("trained").rename("kept")
    analysis = run(uri, train, test)
    assert analysis.metrics["bv/test_loss"] == pytest.approx(analysis.metrics["bv/registered_loss"], rel=0.25)
    assert analysis.diagnosis.findings == []
    assert not [*Path().glob("trained"), *Path().glob("catboost_info")]


def test_catboost_in_a_pipeline_keeps_its_lists_its_rate_and_the_rounds_that_it_kept():
    quiet = {"verbose": 0, "allow_writing_files": False}
    booster = catboost.CatBoostRegressor(n_estimators=150, max_depth=2, monotone_constraints=[1, 0, 0, 0], **quiet)
    assert_refits_the_same(make_pipeline(StandardScaler(), booster).fit(X, y))
    stopped = catboost.CatBoostRegressor(depth=2, **quiet).fit(X, y, eval_set=(X, y / 3), early_stopping_rounds=3)
    assert stopped.tree_count_ < 100
    assert_refits_the_same(stopped)


@pytest.mark.parametrize(
    "params",
    [
        {"class_weights": [1, 3], "ignored_features": ["d"], "custom_metric": ["AUC"]},
        {"class_weights": {0: 1, 1: 3}, "feature_weights": [1, 0.5, 1, 1], "monotone_constraints": {"a": 1}},
        {"auto_class_weights": "Balanced", "ignored_features": [3], "feature_weights": {"a": 0.2}},
    ],
)
def test_catboosts_lists_and_dicts_survive_copying_and_saving(params):
    model = catboost.CatBoostClassifier(15, verbose=0, allow_writing_files=False, **params).fit(X, (y > 0) * 1)
    model.save_model("model.cb")
    for each in (model, catboost.CatBoostClassifier().load_model("model.cb")):
        assert_refits_the_same(each, y=(y > 0) * 1)


def costly_misses(truth, prediction):
    weight = np.where(truth > prediction, 6.0, 1.0)
    return weight * (prediction - truth), weight


def test_a_custom_objective_is_kept_or_refused(registry):
    model = xgboost.XGBRegressor(objective=costly_misses, n_estimators=5, max_depth=2).fit(X, y)
    assert_refits_the_same(model)
    assert Host().adopt(model).is_constrained  # so no other learner is offered in its place
    with pytest.raises(BadInput, match=r"custom objective.*--factory"):
        run(registry.log(model, flavor="xgboost", params=model.get_params()))
    native = lightgbm.LGBMRegressor(objective=costly_misses, n_estimators=5, verbosity=-1).fit(X, y).booster_
    with pytest.raises(BadInput, match=r"custom objective.*--factory"):
        run(registry.log(native, flavor="lightgbm"))


def test_forgotten_weights_are_named(registry):
    uri = registry.log(Ridge().fit(X, y, sample_weight=WEIGHTS))
    assert "Was it trained with sample weights (give --weight-column)" in run(uri).diagnosis.findings[0]
    uri = registry.log(Ridge().fit(X, y, sample_weight=WEIGHTS), "weighted")
    assert run(uri, TRAIN.assign(w=WEIGHTS), TEST.assign(w=1.0), weight_column="w").diagnosis.findings == []


def test_a_setting_that_was_not_logged_is_named_and_another_seed_is_not(registry):
    logged = {"n_estimators": 7, "max_depth": 2}
    model = xgboost.XGBRegressor(colsample_bytree=0.5, **logged).fit(X, y)
    assert "colsample_bytree" in run(registry.log(model, flavor="xgboost", params=logged)).diagnosis.findings[0]
    assert run(registry.log(RandomForestRegressor(5).fit(X, y))).diagnosis.findings == []


@pytest.mark.parametrize("name", [True, "importance"])
def test_weights_are_routed_as_the_parts_asked_though_the_setting_is_gone(name):
    with sklearn.config_context(enable_metadata_routing=True):
        steps = StandardScaler(), Ridge(500)
        model = make_pipeline(*(step.set_fit_request(sample_weight=name) for step in steps))
        model.fit(X, y, **{"sample_weight" if name is True else name: WEIGHTS})
    assert_refits_the_same(model, weights=WEIGHTS)


def test_an_inner_cross_validation_gets_its_groups():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LassoCV(cv=GroupKFold(3)).fit(X, y, groups=GROUPS)
    assert_refits_the_same(model, groups=GROUPS)
    with pytest.raises(BadInput, match="--group-column"):
        bias_variance(model, X, y)


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_fixed_folds_are_drawn_anew(groups):
    model = StackingRegressor([("ridge", Ridge())], cv=list(GroupKFold(3).split(X, y, GROUPS))).fit(X, y)
    assert "fixed folds" in bias_variance(model, X, y, groups=groups, n_resamples=2, workers=1).notes[0]
    if groups is not None:
        assert_refits_the_same(model, groups=groups)


def test_steps_get_the_target_in_the_form_that_they_need(registry):
    metrics = run(registry.log(GroupMeans().fit(X, y), code_paths=OWN_STEPS)).metrics
    assert metrics["bv/test_loss"] == pytest.approx(metrics["bv/registered_loss"])
    assert_refits_the_same(OnArrays().fit(X, y.to_numpy()))


def test_rare_labels_of_several_targets_reach_every_refit():
    rows = np.arange(len(X))
    labels = np.column_stack([y > 0, np.isin(rows, [1, 2, 3]), np.isin(rows, [3, 9]), rows == 7]).astype(int)
    model = MultiOutputClassifier(LogisticRegression())
    assert bias_variance(model, X, labels, n_resamples=6, workers=1).expected_loss < 0.2


def test_a_precomputed_kernel_is_refused_for_what_it_is():
    with pytest.raises(BadInput, match="precomputed kernel"):
        bias_variance(SVC(kernel="precomputed"), X.to_numpy() @ X.to_numpy().T, y > 0)


def test_more_rows_are_not_advised_for_a_model_that_fails_on_all_of_them():
    with pytest.raises(CouldNotFinish, match="all the training rows too") as failure:
        bias_variance(Ridge(), X.assign(a=np.nan), y, workers=1)
    assert "number of rows" not in str(failure.value)


def test_weights_inside_an_argument_do_not_go_unnoticed(registry):
    trained = Trainer(Net()).fit(X, y)
    assert bias_variance(Trainer(Net()), X, y, n_resamples=2, workers=1).notes == []
    assert "'net' holds weights" in bias_variance(trained, X, y, n_resamples=2, workers=1).notes[0]
    with pytest.raises(CouldNotFinish, match=r"training the argument 'net'.*--factory"):
        run(registry.log(trained, code_paths=OWN_STEPS))
    assert run(registry.log(Restarter(Net()).fit(X, y), code_paths=OWN_STEPS)).diagnosis.findings == []


@pytest.mark.parametrize("score", [lambda p: p[:, 1], lambda p: p[:, 0], lambda p: p.max(axis=1)])
def test_a_score_beside_a_label_is_read_for_what_it_is(score):
    labels = np.where(y > 0, "yes", "no")
    inner = LogisticRegression().fit(X, labels)

    class Pyfunc:
        def predict(self, X):
            return pd.DataFrame({"label": inner.predict(X), "score": score(inner.predict_proba(X))})

    understood = PyfuncClassifier(Pyfunc()).for_classes(FitData(X, labels, None, X, [inner.classes_]))
    assert understood.predict_proba(X) == pytest.approx(inner.predict_proba(X))
