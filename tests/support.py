"""Data with known answers, a registry to put models in, and real processes."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import psutil
from mlflow.models import infer_signature

from bv_mlflow.compute.model import CallersModel
from bv_mlflow.compute.resources import Resources
from bv_mlflow.data.sample import Sample
from bv_mlflow.data.train_test import TrainTest
from bv_mlflow.diagnosis.job import Job
from bv_mlflow.options import ComputeOptions, EstimateOptions

ROOT = Path(__file__).parents[1]
ESTIMATORS = str(ROOT / "tests/estimators.py")
QUICK = {"n_resamples": 2, "remedy_fits": 0, "noise_variance": 1.0, "workers": 1}
QUICK_FLAGS = ["--n-resamples", "2", "--remedy-fits", "0", "--noise-variance", "1"]


def linear(rows, seed=0, columns=4, noise=1.0):
    """X, y and f(X)."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    f = X @ np.resize([2.0, -1.0, 0.5, 0.0], columns)
    return X, f + noise * rng.normal(size=rows), f


def sine(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 1))
    f = np.sin(2 * np.pi * X[:, 0])
    return X, f + 0.3 * rng.normal(size=rows), f


def ring(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    p = 1 / (1 + np.exp(-3 * (X[:, 0] ** 2 + X[:, 1] ** 2 - 1.4)))
    return X, rng.binomial(1, p), p


def split(world, rows=400, test_rows=1000, seed=0):
    """Keywords for `bias_variance` and `diagnose`."""
    (X, y, _), (X_test, y_test, _) = world(rows, seed), world(test_rows, 999)
    return {"X": X, "y": y, "X_test": X_test, "y_test": y_test}


def train_test(world, rows, test_rows, classify=False, seed=0):
    return TrainTest(Sample(*world(rows, seed)[:2]), Sample(*world(test_rows, 999)[:2]), classify)


@contextlib.contextmanager
def open_job(estimator, data, **options):
    model = CallersModel(estimator)
    with Resources(ComputeOptions(workers=1)) as shared, shared.pool(model, data.for_model, None, None) as pool:
        yield Job(model, data, EstimateOptions(**options), pool)


def table(rows=300, seed=0):
    X, y, _ = linear(rows, seed)
    return pd.DataFrame(X, columns=list("abcd")).assign(y=y)


def row_set(frame):
    return set(frame[list("abcd")].round(9).itertuples(index=False))


class Registry:
    """Points MLflow at a store, and puts everything back after."""

    def __init__(self, uri, experiment="training"):
        self.uri, self._experiment = uri, experiment

    def __enter__(self):
        self._environment = dict(os.environ)
        os.environ["MLFLOW_TRACKING_URI"] = self.uri
        mlflow.set_tracking_uri(self.uri)
        self.client = mlflow.MlflowClient()
        self.training = self.client.create_experiment(self._experiment)
        return self

    def __exit__(self, *exception):
        while mlflow.active_run():
            mlflow.end_run()
        mlflow.tracking.fluent._active_experiment_id = None
        mlflow.set_tracking_uri(None)
        os.environ.clear()
        os.environ.update(self._environment)

    def log(self, model, name="m", flavor="sklearn", params=None, **more):
        if flavor == "sklearn":
            more.setdefault("serialization_format", "cloudpickle")
        with mlflow.start_run(experiment_id=self.training):
            mlflow.log_params(params or {})
            arguments = {"name": "model", "registered_model_name": name, "pip_requirements": [], **more}
            self.last = getattr(mlflow, flavor).log_model(*[model] * (model is not None), **arguments)
        return f"models:/{name}/{self.last.registered_model_version}"

    def add(self, estimator, data, name="m", target="y", signature=False, **more):
        X = data.drop(columns=target)
        return self.log(
            estimator.fit(X, data[target]), name, signature=infer_signature(X) if signature else False, **more
        )

    def tags(self, version, name="m"):
        return self.client.get_model_version(name, str(version)).tags

    def aliases(self, name="m"):
        return {alias: int(version) for alias, version in self.client.get_registered_model(name).aliases.items()}

    def runs(self, experiment="bias-variance"):
        found = self.client.get_experiment_by_name(experiment)
        return self.client.search_runs([found.experiment_id]) if found else []


def command(*arguments):
    return [sys.executable, "-m", "bv_mlflow", *map(str, arguments)]


def cli(*arguments, expect=0):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, expect=0):
    return json.loads(cli(*arguments, "--json", expect=expect).stdout)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in (*psutil.Process(process.pid).children(recursive=True), process):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)
    process.wait()


class mlflow_server(contextlib.AbstractContextManager):
    def __init__(self, folder, *flags, prefix="", variables=None):
        self._folder, self._port, self._variables = folder, free_port(), variables or {}
        self._flags = [*flags, *(["--static-prefix", prefix] if prefix else [])]
        self.uri = f"http://127.0.0.1:{self._port}{prefix}"

    def __enter__(self):
        arguments = ["--backend-store-uri", f"sqlite:///{self._folder}/mlflow.db", "--port", str(self._port)]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "mlflow", "server", *arguments, "--workers", "1", *self._flags],
            cwd=self._folder,
            env={k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
            | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
            | self._variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._answers)
        return self

    def __exit__(self, *exception):
        kill_tree(self._process)

    def _answers(self):
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"{self.uri}/health", timeout=5).status == 200
