"""Seconds for every command and Python function, on a small and a large table, with a tree as the model."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import mlflow
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor
from speed import show, timed

import bv_mlflow

BIN, ROOT = Path(sys.executable).parent, Path(__file__).resolve().parents[1]


def shell(line):
    done = subprocess.run(
        line, shell=True, capture_output=True, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    )
    assert done.returncode in (0, 3), done.stderr


def measure(rows):
    X, y = make_friedman1(rows, noise=1, random_state=0)
    table, tree = pd.DataFrame(X).add_prefix("x").assign(y=y), DecisionTreeRegressor(max_depth=12)
    table.to_csv("all.csv", index=False)
    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    mlflow.set_experiment("width")
    seconds = {"--help": timed(shell, "bv-mlflow --help"), "import mlflow": timed(shell, "python -c 'import mlflow'")}
    seconds["pin"] = timed(shell, "bv-mlflow pin m --target y --data all.csv --train-out train.csv")
    train = pd.read_csv("train.csv")
    for seed in range(4):
        model = DecisionTreeRegressor(max_depth=12, random_state=seed).fit(train.drop(columns="y"), train.y)
        with mlflow.start_run():
            mlflow.sklearn.log_model(
                model, name="m", registered_model_name="m", serialization_format="cloudpickle", pip_requirements=[]
            )
    mlflow.MlflowClient().set_registered_model_alias("m", "champion", "1")
    commands = {
        "run": "run models:/m/1",
        "run, reused": "run models:/m/1",
        "gate, champion analysed": "gate models:/m/2",
        "compare, both analysed": "compare models:/m/1 models:/m/2",
        "sweep of 3 values": "sweep models:/m/1 --param max_depth=4,8,12",
    }
    seconds |= {name: timed(shell, f"bv-mlflow {line} --data train.csv") for name, line in commands.items()}
    seconds["mlflow run"] = timed(
        shell, f"mlflow run '{ROOT}' --env-manager local -P model_uri=models:/m/3 -P data=train.csv"
    )
    for function in (bv_mlflow.bias_variance, bv_mlflow.diagnose):
        seconds[f"{function.__name__}()"] = timed(function, tree, table)
    seconds["run()"] = timed(bv_mlflow.run, "models:/m/4", train)
    config = {"model_type": "regressor", "evaluators": "bias_variance", "evaluator_config": {"training_data": train}}
    seconds["evaluate()"] = timed(
        mlflow.models.evaluate, "models:/m/1", bv_mlflow.pinned_test_set("m"), targets="y", **config
    )
    return seconds | {"own time of run": median(own_time(tree, train) for _ in range(5))}


def own_time(model, train):
    """A run, less importing MLflow and diagnosing the same rows. It is a difference of noisy times, so repeat it."""
    run = timed(shell, "bv-mlflow run models:/m/1 --data train.csv --no-reuse")
    fitting = timed(bv_mlflow.diagnose, model, train, "y", X_test=bv_mlflow.pinned_test_set("m"))
    return run - timed(shell, "python -c 'import mlflow'") - fitting


if __name__ == "__main__":
    results = {}
    for rows in (700, 50_000):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results[f"{rows:,} rows"] = measure(rows)
    show("Seconds", pd.DataFrame(results).T.to_dict())
