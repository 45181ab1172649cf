"""A model runs with the libraries that it was logged with."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import Ridge
from support import QUICK, table

import bv_mlflow
from bv_mlflow import BadInput
from bv_mlflow.compute.environments import Environment
from bv_mlflow.compute.requirements import LoggedLibraries

OLD_STACK = [
    "mlflow==2.16.*",
    "scikit-learn==1.5.*",
    "xgboost-cpu==2.1.*",
    "pandas==2.2.*",
    "numpy==1.26.*",
    "setuptools<80",
]
OLD_TRAINING = """
import importlib.metadata, mlflow, pandas as pd, xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

X, test = (pd.read_csv(name, parse_dates=["day"]) for name in ("train.csv", "test.csv"))
y = X.pop("y")
prepare = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["kind"]),
    (FunctionTransformer(lambda days: days.astype("int64") / 1e18), ["day"]),
    remainder="passthrough",
)
names = ("mlflow", "scikit-learn", "xgboost-cpu", "pandas", "numpy")
for name, learner in {"sklearn": HistGradientBoostingRegressor(), "xgboost": xgboost.XGBRegressor(max_depth=2)}.items():
    model = make_pipeline(prepare, learner).fit(X, y)
    requirements = [f"{name}=={importlib.metadata.version(name)}" for name in names]
    mlflow.sklearn.save_model(model, name, signature=mlflow.models.infer_signature(X), pip_requirements=requirements)
    print(((model.predict(test[X.columns]) - test.y) ** 2).mean())
"""


def differences(*requirements, **flavors):
    Path("requirements.txt").write_text("\n".join(requirements))
    return LoggedLibraries(Path(), flavors, None).differences()


def test_the_present_environment_serves_only_if_its_libraries_are_those_logged():
    same = f"scikit_learn=={sklearn.__version__}"
    assert differences(same, "mlflow==2.0", "numpy>=1 # why", "xgboost", "pywin32; os_name == 'none'", "-c c.txt") == []
    assert differences("pandas==1.5.3") == [f"pandas==1.5.3 (here: {pd.__version__})"]
    assert differences("no-such-library") == ["no-such-library (here: none)"]
    assert differences(sklearn={"sklearn_version": "1.0"}) == [f"scikit-learn==1.0 (here: {sklearn.__version__})"]
    assert differences(python_function={"python_version": "3.8.1"})[0].startswith("Python 3.8")


def test_an_environment_that_cannot_be_built_names_the_cause_and_the_way_out(registry, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "true")
    uri = registry.add(Ridge(), table(), pip_requirements=["no-such-library==1.0"])
    with pytest.raises(BadInput, match=r"(?s)m v1 was logged with other.*uv says.*--model-env current"):
        bv_mlflow.run(uri, table(), **QUICK)
    assert registry.runs("bv-mlflow test sets") == []
    assert "no-such-library==1.0 (here: none)" in bv_mlflow.run(uri, table(), model_env="current", **QUICK).notes[0]


@pytest.mark.parametrize("switch", ["MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "MLFLOW_ALLOW_MODEL_CODE_EXECUTION"])
def test_mlflows_switches_hold_before_anything_is_built(registry, monkeypatch, switch):
    uri = registry.add(Ridge(), table(), pip_requirements=["pandas==1.5.3"])
    monkeypatch.setenv(switch, "False")
    monkeypatch.setenv("UV_OFFLINE", "true")
    with pytest.raises(BadInput, match=f"disallowed by {switch}"):
        bv_mlflow.run(uri, table())
    assert not Path("cache/environments").exists()


def test_a_damaged_environment_is_built_again(monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "true")
    environment, said = Environment("{}.{}".format(*sys.version_info), {"requirements.txt": b""}), []
    python = environment.python_path(said.append)
    assert environment.python_path(said.append) == python
    python.unlink()
    environment.python_path(said.append)
    assert sum(line.startswith("Building") for line in said) == 2


@pytest.mark.installs
def test_old_models_predict_as_their_own_libraries_do_here_and_on_ray(registry, capsys):
    def rows(count, seed):
        rng, data = np.random.default_rng(seed), table(count, seed)
        kind, days = rng.choice(["x", "x", "y", ""], count), rng.integers(900, size=count)
        return data.assign(kind=kind, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), y=data.y + days / 99)

    rows(600, 0).to_csv("train.csv", index=False)
    rows(600, 1).to_csv("test.csv", index=False)
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, "old"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", "old", *OLD_STACK], check=True)
    clean = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    own_losses = subprocess.check_output(["old/bin/python", "-c", OLD_TRAINING], env=clean).split()

    registry.client.create_registered_model("m")
    for name, own_loss, workers in zip(("sklearn", "xgboost"), own_losses, (1, 2), strict=True):
        run = registry.client.create_run(registry.training).info
        registry.client.log_artifacts(run.run_id, name, "model")
        version = registry.client.create_model_version("m", f"{run.artifact_uri}/model", run.run_id).version
        options = {"n_resamples": 2, "workers": workers, "progress": True}
        analysis = bv_mlflow.run(f"models:/m/{version}", "train.csv", test_data="test.csv", **options)
        assert analysis.metrics["bv/registered_loss"] == pytest.approx(float(own_loss), rel=1e-6)
        assert analysis.metrics["bv/test_loss"] == pytest.approx(float(own_loss), rel=0.05)
        assert analysis.versions["scikit-learn"].startswith("1.5.")
        assert (len(analysis.diagnosis.references) >= 3, analysis.diagnosis.findings) == (True, [])
    assert capsys.readouterr().err.count("Building an environment") == 1
