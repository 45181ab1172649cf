"""Seconds to compare 50 trials of a one-second model, beside the same refits in two bare processes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}

import mlflow
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor

ROWS, SPLIT = 5000, (1 / 3, 1, 2 / 3, 1 / 2, 1 / 2, 1 / 3)
X, y = make_friedman1(ROWS + 2000, 10, noise=1, random_state=0)


def params(number):
    rng = np.random.default_rng(number)
    return {"learning_rate": round(rng.uniform(0.02, 0.5), 3), "min_samples_leaf": int(rng.integers(1, 60))}


def bare_split(number):
    for share in SPLIT:
        rows = int(share * ROWS)
        GradientBoostingRegressor(**params(number)).fit(X[:rows], y[:rows]).predict(X[ROWS:])


def log_trials(numbers, with_models):
    for number in numbers:
        with mlflow.start_run(run_name=f"trial {number}"):
            mlflow.log_params(params(number))
            if with_models:
                log_model(GradientBoostingRegressor(**params(number)))


def log_model(model):
    model.fit(X[:ROWS], y[:ROWS])
    return mlflow.sklearn.log_model(model, name="model", serialization_format="cloudpickle", pip_requirements=[])


def compare(*flags):
    started = time.perf_counter()
    files = ["--data", "train.csv", "--test-data", "test.csv"]
    command = [sys.executable, "-m", "bv_mlflow", "compare", "--experiment", "search", *files, "--quiet", *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--with-models", action="store_true", help="each run logs its own model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db", "BV_MLFLOW_CACHE": f"{folder}/cache"}
        table = pd.DataFrame(X).add_prefix("x").assign(y=y)
        table[:ROWS].to_csv("train.csv", index=False)
        table[ROWS:].to_csv("test.csv", index=False)
        with mlflow.start_run():
            base = "--base", log_model(GradientBoostingRegressor()).model_uri
        mlflow.set_experiment("search")
        log_trials(range(args.trials), args.with_models)

        seconds = {"to the ranking": compare(*base, "--remedy-fits", "0"), "then the remedies": compare(*base)}
        runs = mlflow.search_runs(filter_string="attributes.run_name LIKE 'trial %'").dropna(
            subset="params.learning_rate"
        )
        splits = [int(name.split()[1]) for name, n in runs[["tags.mlflow.runName", "metrics.bv/n_refits"]].to_numpy()
                  for _ in range(int(n) // len(SPLIT))]  # fmt: skip
        log_trials(range(args.trials, args.trials + 5), args.with_models)
        seconds["five more"] = compare(*base, "--remedy-fits", "0")

        started = time.perf_counter()
        with ProcessPoolExecutor(2, get_context("fork")) as pool:
            list(pool.map(bare_split, splits))
        bare = time.perf_counter() - started
    print(f"{len(splits)} splits in two bare processes: {bare:.1f} s")
    for name, value in seconds.items():
        print(f"{name}: {value:.1f} s, {value / bare:.2f} times that")
