"""compare --experiment and --parent."""

import mlflow
import numpy as np
import pytest
from estimators import Spy, fits
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support import ESTIMATORS, QUICK, QUICK_FLAGS, cli_json, table

import bv_mlflow
from bv_mlflow import BadInput

TRAIN, TEST = table(), table(600, 1)
X, y = TRAIN.drop(columns="y"), TRAIN.y


def add_trial(registry, name, params, parent=None, status="FINISHED", **metrics):
    run = registry.client.create_run(
        registry.training, run_name=name, tags={"mlflow.parentRunId": parent} if parent else {}
    )
    for key, value in params.items():
        registry.client.log_param(run.info.run_id, key, value)
    for key, value in metrics.items():
        registry.client.log_metric(run.info.run_id, key, value)
    registry.client.set_terminated(run.info.run_id, status)
    return registry.client.get_run(run.info.run_id)


def compare(**options):
    return bv_mlflow.compare(**{"data": TRAIN, "test_data": TEST} | QUICK | options)


def test_nested_runs_are_rebuilt_ranked_and_given_their_metrics(registry):
    registry.add(make_pipeline(StandardScaler(), Ridge(7)), TRAIN, name=None)
    parent = registry.last.run_id
    alphas = [0.1, 1, 5, 100, 300, 1000, 3000]
    before = [
        add_trial(registry, f"t{a}", {"alpha": a, "trial_number": at}, parent, cv=a) for at, a in enumerate(alphas)
    ]
    add_trial(registry, "crashed", {"alpha": 2}, parent, "FAILED")
    add_trial(registry, "negative", {"alpha": -1}, parent)
    add_trial(registry, "unknown", {"alpha": 2, "depth": 3}, parent)

    result = compare(parent=parent)
    assert [trial.name for trial in result.trials[3:]] == ["t100", "t300", "t1000", "t3000"]
    assert [trial.is_like_best for trial in result.trials[3:]] == [False] * 4
    assert result.simplest.variance == min(trial.variance for trial in result.trials if trial.is_like_best)
    assert (result.trials[-1].verdict, result.best.verdict, result.notes) == ("underfit", "balanced", [])
    assert [(d.hyperparameter, d.direction) for d in result.drivers if d.term == "bias_squared"] == [
        ("ridge__alpha", "rises with it")
    ]
    reasons = {skipped.name: skipped.reason for skipped in result.skipped}
    assert (
        "FAILED" in reasons["crashed"],
        "alpha" in reasons["negative"],
        "--ignore-param depth" in reasons["unknown"],
    ) == (True,) * 3
    assert result.best.variance == pytest.approx(result.analysis.metrics["bv/variance"])

    alone = bv_mlflow.run(f"models:/{registry.last.model_id}", TRAIN, test_data=TEST, params={"alpha": 3000}, **QUICK)
    old, new = before[-1], registry.client.get_run(before[-1].info.run_id)
    assert new.data.metrics["bv/variance"] == pytest.approx(alone.metrics["bv/variance"])
    assert (new.info, new.data.params, new.data.metrics["cv"]) == (old.info, old.data.params, 3000)
    assert new.data.tags["bv.verdict"] == "underfit"
    assert registry.client.get_run(result.run_id).info.experiment_id == registry.training
    assert len(compare(parent=parent, ignore_params="depth", filter="params.alpha != '5'").trials) == 7


def test_a_second_comparison_fits_only_the_new_trials(registry, tmp_path):
    base = registry.add(Spy(str(tmp_path / "fits")), TRAIN, code_paths=[ESTIMATORS])
    for at in range(3):
        add_trial(registry, "same name", {"seconds": at / 1e6})
    first = compare(experiment="training", base=base, filter="attributes.run_name = 'same name'")
    assert len({trial.name for trial in first.trials}) == 3
    assert first.analysis.pin.hash == registry.client.get_registered_model("m").tags["bv.test_set"]

    before = len(fits(tmp_path / "fits"))
    add_trial(registry, "same name", {"seconds": 1e-5})
    assert len(compare(experiment="training", base=base, filter="attributes.run_name = 'same name'").trials) == 4
    assert len(fits(tmp_path / "fits")) - before == 12


def test_runs_with_their_own_models_share_one_pin_and_a_search_that_used_it_is_told(registry):
    for model in (Ridge(), DecisionTreeRegressor(max_depth=2), DecisionTreeRegressor()):
        registry.add(model, TRAIN, name=None)
        rmse = root_mean_squared_error(TEST.y, model.predict(TEST.drop(columns="y")))
        registry.client.log_metric(registry.last.run_id, "val_rmse", rmse)
    registry.add(LogisticRegression(), TRAIN.assign(y=y > 0), name=None)
    TRAIN.to_csv("train.csv", index=False)
    TEST.to_csv("test.csv", index=False)

    printed = cli_json(
        "compare", "--experiment", "training", "--data", "train.csv", "--test-data", "test.csv", *QUICK_FLAGS
    )
    assert printed["trials"][0]["hyperparameters"]["estimator"] == "Ridge"
    assert {"balanced", "overfit"} <= {trial["verdict"] for trial in printed["trials"]}
    assert "classifier" in printed["skipped"][0]["reason"]
    assert "'val_rmse'" in printed["notes"][0]
    assert len(registry.runs("bv-mlflow test sets")) == 1
    assert len(compare(experiment="training").trials) == 3


def test_an_autologged_search_with_steps_that_are_objects(registry):
    data = TRAIN.assign(kind=["rare", *np.resize(["p", "q"], len(TRAIN) - 1)])
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encode, StandardScaler(), Ridge())
    grids = [{"ridge__alpha": np.array([1.0, 500])}], [{"standardscaler": [StandardScaler(), MinMaxScaler()]}]
    mlflow.sklearn.autolog(serialization_format="cloudpickle", silent=True)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("mlflow.models.infer_pip_requirements", lambda *_, **__: [])
            for grid in grids:
                with mlflow.start_run(experiment_id=registry.training):
                    GridSearchCV(model, grid, cv=[(np.arange(200), np.arange(200, 300))]).fit(data.drop(columns="y"), y)
    finally:
        mlflow.sklearn.autolog(disable=True)

    result = compare(experiment="training", data=data, test_data=TEST.assign(kind="rare"), scoring="r2")
    assert [trial.hyperparameters for trial in result.trials] == [{"ridge__alpha": "1.0"}, {"ridge__alpha": "500.0"}]
    assert ["is an object" in skipped.reason for skipped in result.skipped] == [True, True]
    assert result.best.metrics["bv/score/r2"] > result.trials[1].metrics["bv/score/r2"]


def test_a_boosters_other_names_are_known(registry):
    base = registry.add(
        LGBMRegressor(n_estimators=5, verbose=-1), TRAIN, flavor="lightgbm", serialization_format="cloudpickle"
    )
    for rate in (0.01, 0.4):
        add_trial(registry, f"eta {rate}", {"eta": rate, "min_data_in_leaf": 5, "metric": "l2"})
    result = compare(experiment="training", base=base, filter="params.metric = 'l2'")
    assert (result.best.name, result.analysis.model.what_if) == (
        "eta 0.4",
        {"learning_rate": "0.4", "min_child_samples": "5"},
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "in one way"),
        ({"experiment": "trainin"}, "Did you mean 'training'"),
        ({"parent": "0" * 32}, "no run"),
        ({"experiment": "training", "filter": "alpha ="}, "refuses this --filter"),
        ({"experiment": "training", "filter": "params.alpha = '1'"}, "has 1 such runs"),
        ({"experiment": "training"}, "Give --base"),
        ({"experiment": "training", "resampler": "kfold"}, "disjoint splits"),
        ({"model_uris": ["a", "b"], "base": "c"}, "are for runs"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_anything_is_written(registry, options, message):
    for alpha in (1, 2):
        add_trial(registry, "t", {"alpha": alpha})
    with pytest.raises(BadInput, match=message):
        compare(**options)
    assert (len(registry.runs("training")), registry.runs("bv-mlflow test sets")) == (2, [])
