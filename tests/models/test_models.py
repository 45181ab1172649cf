import os
import re
import subprocess
import sys
from pathlib import Path

import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from support import QUICK, QUICK_FLAGS, ROOT, cli_json, table

import bv_mlflow
from bv_mlflow import BadInput
from bv_mlflow.models.adapters.xgboost import XGBoost
from bv_mlflow.models.messages import Logged

TRAIN, TEST = table(), table(300, 1)
X, y = TRAIN.drop(columns="y"), TRAIN.y
VALID = TEST.drop(columns="y"), TEST.y


def refits_match_the_registered_model(uri, train=TRAIN, test=TEST, **options):
    """A deterministic model refitted on its own rows must score as the registered weights do."""
    analysis = bv_mlflow.run(uri, train, test_data=test, **QUICK, **options)
    assert analysis.metrics["bv/test_loss"] == pytest.approx(analysis.metrics["bv/registered_loss"], rel=1e-4)
    return analysis.model.hyperparameters


def labelled(data, classes):
    return data.assign(y=np.digitize(data.y, [0, 2][: classes - 1])) if classes else data


@pytest.fixture
def autolog():
    mlflow.xgboost.autolog(log_models=False, log_datasets=False, importance_types=[])
    yield
    mlflow.xgboost.autolog(disable=True)


def autologged(registry, train):
    with mlflow.start_run(experiment_id=registry.training):
        mlflow.xgboost.log_model(train(), name="model", registered_model_name="m", pip_requirements=[])
    return "models:/m/latest"


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("native", [False, True])
def test_xgboost_recovers_its_autologged_hyperparameters(registry, autolog, classes, native):
    train, test = labelled(TRAIN, classes), labelled(TEST, classes)
    objective = {0: {}, 2: {"objective": "binary:logistic"}, 3: {"objective": "multi:softprob", "num_class": 3}}[
        classes
    ]

    def fit():
        if native:
            return xgboost.train(
                {"max_depth": 2, "eta": 0.5, "alpha": 0.5, **objective}, xgboost.DMatrix(X, train.y), 7
            )
        kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
        return kind(n_estimators=7, max_depth=2, learning_rate=0.5, reg_lambda=4).fit(X, train.y)

    found = refits_match_the_registered_model(autologged(registry, fit), train, test)
    assert (found["n_estimators"], found["max_depth"], found["base_score"]) == ("7", "2", "None")


def test_xgboost_with_its_defaults_autologged(registry, autolog):
    refits_match_the_registered_model(autologged(registry, lambda: xgboost.XGBRegressor().fit(X, y)))


def test_early_stopped_xgboost_refits_the_rounds_that_it_kept(registry, autolog):
    model = xgboost.XGBRegressor(n_estimators=500, max_depth=3, early_stopping_rounds=3)
    uri = autologged(registry, lambda: model.fit(X, y, eval_set=[VALID], verbose=False))
    assert refits_match_the_registered_model(uri)["n_estimators"] == str(model.best_iteration + 1)
    assert refits_match_the_registered_model(registry.log(model))["n_estimators"] == str(model.best_iteration + 1)


TRUE_PARAMS = {"n_estimators": 7, "max_depth": 2, "learning_rate": 0.5}


@pytest.mark.parametrize(
    ("logged", "message"),
    [
        ({}, "none were logged"),
        ({"n_estimators": 7, "learning_rate": 0.5}, "max_depth is 6"),
        ({"n_estimators": 7, "max_depth": 2}, "learning_rate is 0.3"),
        (TRUE_PARAMS | {"max_depth": 1}, "trees have depth 2"),
        (TRUE_PARAMS | {"n_estimators": 50}, "7 rounds"),
        (TRUE_PARAMS | {"subsample": 0.5}, "subsample"),
    ],
)
def test_xgboost_is_never_refitted_with_the_wrong_hyperparameters(registry, logged, message):
    uri = registry.log(xgboost.XGBRegressor(**TRUE_PARAMS).fit(X, y), flavor="xgboost", params=logged)
    with pytest.raises(BadInput, match=f"{message}.*--params"):
        bv_mlflow.run(uri, TRAIN)
    if not logged:
        assert bv_mlflow.run(uri, TRAIN, params=TRUE_PARAMS, **QUICK).model.hyperparameters["max_depth"] == "2"
        mlflow.log_model_params(TRUE_PARAMS, model_id=registry.last.model_id)
        bv_mlflow.pin("m", test_data=TEST, target="y", replace=True)
        refits_match_the_registered_model(uri)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("native", [False, True])
def test_lightgbm_refits_exactly(registry, classes, native):
    train, test = (labelled(data, classes).rename(columns={"a": "a b"}) for data in (TRAIN, TEST))
    features, params = train.drop(columns="y"), {"num_leaves": 5, "min_child_samples": 7, "verbosity": -1}
    if native:
        objective = {0: {}, 2: {"objective": "binary"}, 3: {"objective": "multiclass", "num_class": 3}}[classes]
        model = lightgbm.train(params | objective, lightgbm.Dataset(features, train.y), 9)
    else:
        model = (lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor)(n_estimators=9, **params).fit(
            features, train.y
        )
    assert refits_match_the_registered_model(registry.log(model, flavor="lightgbm"), train, test)["num_leaves"] == "5"


@pytest.mark.parametrize("native", [False, True])
def test_early_stopped_lightgbm_refits_the_rounds_that_it_kept(registry, native):
    params = {"learning_rate": 0.5, "verbosity": -1, "early_stopping_round": 3}
    if native:
        model = lightgbm.train(params, lightgbm.Dataset(X, y), 500, valid_sets=[lightgbm.Dataset(*VALID)])
    else:
        model = lightgbm.LGBMRegressor(n_estimators=500, **params).fit(X, y, eval_X=VALID[0], eval_y=VALID[1])
    assert int(refits_match_the_registered_model(registry.log(model, flavor="lightgbm"))["n_estimators"]) < 100


@pytest.mark.parametrize(
    ("model", "flavor"),
    [
        (HistGradientBoostingRegressor(max_iter=5), "sklearn"),
        (lightgbm.LGBMRegressor(n_estimators=5, verbosity=-1), "lightgbm"),
        (xgboost.XGBRegressor(n_estimators=5, enable_categorical=True), "xgboost"),
    ],
)
def test_native_categories_come_back_from_a_csv(registry, model, flavor):
    train, test = (
        d.assign(a=pd.Categorical(np.array(["NA", "007", "x"])[np.digitize(d.a, [-1, 1])])) for d in (TRAIN, TEST)
    )
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    uri = registry.add(model, train, flavor=flavor, params={"n_estimators": 5})
    refits_match_the_registered_model(uri, "train.csv", "test.csv")


def test_a_model_fitted_on_arrays_and_one_on_documents(registry):
    refits_match_the_registered_model(registry.log(Ridge().fit(X.to_numpy(), y), serialization_format="skops"))
    train, test = (
        pd.DataFrame({"text": [f"word{a:.0f} and{b:.0f}" for a, b in zip(d.a, d.b, strict=True)], "y": d.y > 0})
        for d in (TRAIN, TEST)
    )
    uri = registry.log(make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train.text, train.y), "texts")
    refits_match_the_registered_model(uri, train, test)


def test_labels_other_than_those_trained_on_are_refused(registry):
    uri = registry.add(LogisticRegression(), labelled(TRAIN, 2))
    with pytest.raises(BadInput, match="predicts '0', '1', but the target 'y' holds"):
        bv_mlflow.run(uri, TRAIN.assign(y=np.where(y > 0, 7, 8)))


def test_the_factory_in_the_docs(registry):
    blocks = re.findall(r"```python\n(# (\w+\.py)\n.*?)```", (ROOT / "docs/models.md").read_text(), re.DOTALL)
    for code, name in blocks:
        Path(name).write_text(code)
    TRAIN.to_csv("train.csv", index=False)
    TEST.to_csv("test.csv", index=False)
    subprocess.run(
        [sys.executable, "train.py"], check=True, env=os.environ | {"MLFLOW_EXPERIMENT_ID": registry.training}
    )
    with pytest.raises(BadInput, match="--factory"):
        bv_mlflow.run("models:/custom/1", "train.csv")
    with pytest.raises(BadInput, match="factory failed"):
        bv_mlflow.run("models:/custom/1", "train.csv", factory="nowhere:build")
    flags = ["--data", "train.csv", "--test-data", "test.csv", "--factory", "ridge:build", *QUICK_FLAGS]
    metrics = cli_json("run", "models:/custom/1", *flags)["metrics"]
    assert metrics["bv/test_loss"] == pytest.approx(metrics["bv/registered_loss"])


def test_a_model_that_is_not_supervised_is_refused(registry):
    with pytest.raises(BadInput, match="not a supervised model"):
        bv_mlflow.run(registry.log(KMeans(2).fit(X)), TRAIN)


@pytest.mark.parametrize("switch", ["MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "MLFLOW_ALLOW_MODEL_CODE_EXECUTION"])
def test_mlflows_switch_against_running_a_models_code_holds(registry, monkeypatch, switch):
    uri = registry.add(Ridge(), TRAIN)
    monkeypatch.setenv(switch, "false")
    with pytest.raises(BadInput, match="disallowed"):
        bv_mlflow.run(uri, TRAIN)


@pytest.mark.parametrize("seed", range(30))
def test_true_xgboost_params_are_never_refused(seed):
    rng = np.random.default_rng(seed)
    choices = {
        "max_depth": [None, 0, 1, 3, 9], "learning_rate": [None, 0.01, 1], "reg_lambda": [None, 0, 20],
        "reg_alpha": [None, 2], "gamma": [None, 3], "subsample": [None, 0.6], "min_child_weight": [None, 0, 8],
        "tree_method": [None, "exact", "approx"], "booster": [None, None, "dart"], "colsample_bytree": [None, 0.5],
        "num_parallel_tree": [None, None, 2], "max_delta_step": [None, None, 0.3],
    }  # fmt: skip
    params = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    if params["tree_method"] == "exact":
        params["max_depth"] = params["max_depth"] or 4
    classes, weights = [0, 0, 2, 3][seed % 4], rng.uniform(0.5, 2, len(X)) if seed % 3 else None
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    model = kind(n_estimators=6, **params).fit(X, labelled(TRAIN, classes).y, sample_weight=weights)
    model.save_model("model.ubj")
    (reloaded := kind()).load_model("model.ubj")
    recovered, _ = XGBoost().recover(reloaded, Logged("", "xgboost", params=model.get_params()))
    assert {name: recovered.get_params()[name] for name in params} == params
