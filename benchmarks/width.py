"""Seconds for every command and Python function with LightGBM as the model, by the rows and by the versions."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import mlflow
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import expit
from speed import show, timed

import bv_mlflow

BIN, ROOT = Path(sys.executable).parent, Path(__file__).resolve().parents[1]
NO_REMEDIES = "--remedy-fits 0"


def shell(line):
    done = subprocess.run(
        line, shell=True, capture_output=True, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    )
    assert done.returncode in (0, 3, 4), done.stderr


def model(seed=0):
    return LGBMClassifier(n_estimators=20, num_leaves=7, learning_rate=0.03, random_state=seed, verbose=-1)


def register(train, seed):
    fitted = model(seed).fit(train.drop(columns="y"), train.y)
    with mlflow.start_run():
        mlflow.sklearn.log_model(
            fitted, name="m", registered_model_name="m", serialization_format="cloudpickle", pip_requirements=[]
        )


def start(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 10)).round(4)).add_prefix("x")
    table.assign(y=rng.binomial(1, expit(2 * table.x0 + table.x1 * table.x2 - 1))).to_csv("all.csv", index=False)
    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    os.environ["BV_MLFLOW_CACHE"] = str(Path("cache").resolve())
    mlflow.set_experiment("width")
    seconds = timed(shell, "bv-mlflow pin m --target y --data all.csv --train-out train.csv")
    train = pd.read_csv("train.csv")
    for seed in range(4):
        register(train, seed)
    mlflow.MlflowClient().set_registered_model_alias("m", "champion", "1")
    return train, seconds


def command(line):
    return timed(shell, f"bv-mlflow {line} --data train.csv")


def reused():
    """In turns with the import, since each is noisy."""
    pairs = [(timed(shell, "python -c 'import mlflow'"), command("run models:/m/1")) for _ in range(3)]
    return dict(zip(("import mlflow", "run, reused"), map(median, zip(*pairs, strict=True)), strict=True))


def by_rows(rows):
    train, pinning = start(rows)
    seconds = {
        "--help": timed(shell, "bv-mlflow --help"),
        "pin": pinning,
        "run": command("run models:/m/1"),
        **reused(),
    }
    seconds |= {
        "apply, analysed": command("apply models:/m/1"),
        "gate, to the decision": command(f"gate models:/m/2 {NO_REMEDIES}"),
        "compare, one analysed": command(f"compare models:/m/2 models:/m/3 {NO_REMEDIES}"),
        "sweep of 3 values": command("sweep models:/m/1 --param num_leaves=3,7,15"),
        "history": timed(shell, "bv-mlflow history m"),
        "mlflow run, to the verdict": timed(
            shell,
            f"mlflow run '{ROOT}' --env-manager local -P model_uri=models:/m/4 -P data=train.csv -P remedy_fits=0",
        ),
        "one fit": timed(model().fit, train.drop(columns="y"), train.y),
        "bias_variance()": timed(bv_mlflow.bias_variance, model(), train),
        "diagnose(), to the verdict": timed(bv_mlflow.diagnose, model(), train, remedy_fits=0),
    }
    config = {"training_data": train, "remedy_fits": 0, "reuse": False}
    evaluation = {"targets": "y", "model_type": "classifier", "evaluators": "bias_variance", "evaluator_config": config}
    test = bv_mlflow.pinned_test_set("m")
    return seconds | {"evaluate(), to the verdict": timed(mlflow.models.evaluate, "models:/m/1", test, **evaluation)}


def with_200_versions():
    """All but a few are analysed and gated. They share one model's files, so that making them takes no refits."""
    train, _ = start(700)
    client = mlflow.MlflowClient()
    source = client.get_model_version("m", "2")
    for _ in range(196):
        version = client.create_model_version("m", source.source, source.run_id).version
        bv_mlflow.gate(f"models:/m/{version}", train, remedy_fits=0)
    seconds = {"run": command("run models:/m/1"), **reused()}
    return seconds | {
        "gate, to the decision": command(f"gate models:/m/3 {NO_REMEDIES}"),
        "history": timed(shell, "bv-mlflow history m"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["700", "50000", "1000000", "versions"], help="rows, or versions")
    results = {}
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results[part] = with_200_versions() if part == "versions" else by_rows(int(part))
        show("Seconds", pd.DataFrame(results).T.to_dict())
