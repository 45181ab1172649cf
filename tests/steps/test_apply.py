"""From a remedy to a registered version."""

import subprocess
import sys
from pathlib import Path

import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from support import cli, cli_json, ring, sine, table

import bv_mlflow

TRAIN, TEST = table(), table(1000, 1)
FEW = {"n_resamples": 4, "workers": 1}


def frame(world, rows, seed=0):
    X, y, _ = world(rows, seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def test_run_apply_gate(registry):
    old = registry.add(Ridge(5000), TRAIN, signature=True)
    registry.client.set_registered_model_alias("m", "champion", "1")
    analysis = bv_mlflow.run(old, TRAIN, test_data=TEST, **FEW)
    applied = bv_mlflow.apply(old, TRAIN, **FEW)

    assert applied.analysis.reused
    assert applied.remedy.change == analysis.diagnosis.remedies[0].change
    assert (applied.model_uri, registry.aliases()) == ("models:/m/2", {"champion": 1})
    version = registry.client.get_model_version("m", "2")
    assert version.tags == {"bv.applied_from": "1", "bv.applied_run_id": applied.analysis.run_id}
    assert applied.analysis.run_id in version.description
    assert registry.client.get_run(version.run_id).data.params["alpha"] == str(applied.remedy.params["alpha"])

    new = mlflow.pyfunc.load_model(applied.model_uri)
    assert new.metadata.get_input_schema() == mlflow.models.get_model_info(old).signature.inputs
    by_hand = applied.remedy.estimator.fit(TRAIN.drop(columns="y"), TRAIN.y)
    np.testing.assert_allclose(new.predict(TEST.drop(columns="y")), by_hand.predict(TEST.drop(columns="y")))
    assert bv_mlflow.gate(applied.model_uri, TRAIN, promote="champion", **FEW).gate.passed


def test_pinned_rows_in_the_data_are_not_fitted_on(registry):
    whole = table(600)
    bv_mlflow.pin("m", whole, target="y", train_out="train.csv")
    train = pd.read_csv("train.csv")
    applied = bv_mlflow.apply(registry.add(Ridge(5000), train), whole, **FEW)
    by_hand = clone(applied.remedy.estimator).fit(train.drop(columns="y"), train.y)
    np.testing.assert_allclose(mlflow.sklearn.load_model(applied.model_uri).coef_, by_hand.coef_)


def test_another_learner_serves_without_this_package(registry):
    train = frame(sine, 400)
    train.to_csv("train.csv", index=False)
    frame(sine, 1000, 1).to_csv("test.csv", index=False)
    uri = registry.add(LinearRegression(), train, pip_requirements=["scikit-learn", "click"])
    printed = cli_json("apply", uri, "--data", "train.csv", "--test-data", "test.csv", "--remedy", "1")
    assert printed["remedy"]["kind"] in ("reference", "blend")

    requirements = Path(mlflow.pyfunc.get_model_dependencies(printed["model_uri"])).read_text()
    assert "scikit-learn==" in requirements
    assert "click" in requirements
    assert "bv" not in requirements
    serve = f"""
import sys; sys.modules["bv_mlflow"] = None
import mlflow, pandas as pd
rows = pd.read_csv("test.csv"); y = rows.pop("y")
print(((mlflow.pyfunc.load_model("{printed["model_uri"]}").predict(rows) - y) ** 2).mean())"""
    _, y, f = sine(1000, 1)
    assert float(subprocess.check_output([sys.executable, "-c", serve])) == pytest.approx(
        np.mean((y - f) ** 2), rel=0.3
    )


def test_a_model_that_served_probabilities_or_text_labels_still_does(registry):
    train, test = frame(ring, 400), frame(ring, 1000, 1)
    X = train.drop(columns="y")
    for name, uri in {
        "asked": registry.add(LogisticRegression(), train, "asked", pyfunc_predict_fn="predict_proba"),
        "native": registry.log(
            lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, train.y), 3),
            "native",
            "lightgbm",
        ),
    }.items():
        applied = bv_mlflow.apply(uri, train, test_data=test, **FEW)
        assert mlflow.pyfunc.load_model(applied.model_uri).predict(X).sum(axis=1) == pytest.approx(1), name

    train, test = (rows.assign(y=np.where(rows.y, "yes", "no")) for rows in (train, test))
    applied = bv_mlflow.apply(registry.add(LogisticRegression(), train), train, test_data=test, **FEW)
    assert set(mlflow.pyfunc.load_model(applied.model_uri).predict(X)) == {"yes", "no"}


def test_nothing_is_registered_without_a_remedy(registry):
    TRAIN.to_csv("train.csv", index=False)
    bv_mlflow.pin("m", test_data=TEST, target="y")
    good, bad = registry.add(LinearRegression(), TRAIN), registry.add(Ridge(5000), TRAIN)
    with pytest.raises(bv_mlflow.BadInput, match="No change that was tried made m v1 better"):
        bv_mlflow.apply(good, TRAIN, **FEW)
    with pytest.raises(bv_mlflow.BadInput, match=r"no remedy 9 that can be fitted\. Choose from 1: alpha"):
        bv_mlflow.apply(bad, TRAIN, remedy=9, **FEW)
    assert "from 1" in cli("apply", bad, "--data", "train.csv", "--remedy", "0", expect=2).stderr
    assert len(registry.client.search_model_versions("name = 'm'")) == 2


def test_another_version_on_the_pin_lowers_the_floor(registry):
    def product(rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, 6))
        return X, 3 * X[:, :3].prod(axis=1) + rng.normal(size=rows), None

    train, options = frame(product, 600), FEW | {"remedy_fits": 0}
    cubic, plain = (
        registry.add(m, train) for m in (make_pipeline(PolynomialFeatures(3), Ridge()), KNeighborsRegressor())
    )
    bv_mlflow.run(cubic, train, test_data=frame(product, 1500, 1), **options)
    diagnosis = bv_mlflow.run(plain, train, **options).diagnosis
    assert diagnosis.floor_source == "m v1"
    assert diagnosis.noise_floor == pytest.approx(1, abs=0.3)
