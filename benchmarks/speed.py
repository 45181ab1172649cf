"""Seconds beside mlxtend and mvtk, all from one run. Each timing has a fresh process, so Ray's start is included.

See docs/benchmarks.md for how to install mvtk. Without it, its column is left out.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import jobs
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}


ROUNDS = 200


def timed(call, *arguments, **keywords):
    started = time.perf_counter()
    call(*arguments, **keywords)
    return time.perf_counter() - started


def one_fit(estimator, data, rounds):
    return timed(estimator.fit, *data[:2])


def mlxtend(estimator, data, rounds):
    from mlxtend.evaluate import bias_variance_decomp

    return timed(bias_variance_decomp, estimator, *data, loss="mse", num_rounds=rounds) * ROUNDS / rounds


def mvtk(estimator, data, rounds):
    from mvtk.bias_variance import bias_variance_compute_parallel
    from mvtk.bias_variance.estimators import SciKitLearnEstimatorWrapper

    from bv_mlflow.compute.ray_session import RaySession

    started = time.perf_counter()
    session = RaySession(None, os.cpu_count(), wants_gpus=False)  # quicker to start than stock Ray
    session.wait()
    wrapped = SciKitLearnEstimatorWrapper(estimator)
    bias_variance_compute_parallel(wrapped, *data, iterations=2)  # starts the workers, which must not be scaled up
    rest = timed(bias_variance_compute_parallel, wrapped, *data, iterations=rounds - 2)
    session.close()
    return time.perf_counter() - started + rest * ((ROUNDS - 2) / (rounds - 2) - 1)


def ours(estimator, data, rounds, **options):
    from bv_mlflow import bias_variance

    return timed(bias_variance, estimator, *data[:2], X_test=data[2], y_test=data[3], **options)


def by_default(estimator, data, rounds):
    return ours(estimator, data, rounds, resampler="bootstrap", n_resamples=rounds)


def on_ray(estimator, data, rounds):
    return ours(estimator, data, rounds, resampler="bootstrap", n_resamples=rounds, workers=2)


def _bootstraps(estimator, data, rounds):
    from threadpoolctl import threadpool_limits

    X, y, X_test, _ = data
    with threadpool_limits(1):
        for rows in np.random.default_rng().choice(len(y), (rounds, len(y))):
            clone(estimator).fit(X[rows], y[rows]).predict(X_test)


def two_bare_processes(estimator, data, rounds):
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        return timed(lambda: list(pool.map(_bootstraps, [estimator] * 2, [data] * 2, [rounds // 2] * 2)))


def commands(estimator, data, rounds):
    """`bv-mlflow run` up to the verdict on a fresh store, and then a gate whose champion is already analysed."""
    import mlflow

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db", "BV_MLFLOW_CACHE": f"{folder}/cache"}
        for name, X, y in (("train", *data[:2]), ("test", *data[2:])):
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(f"{name}.csv", index=False)
        for version in range(2):
            estimator.fit(*data[:2]).version_ = version  # or the gate would reuse the candidate's analysis too
            with mlflow.start_run():
                mlflow.sklearn.log_model(
                    estimator,
                    name="m",
                    registered_model_name="m",
                    serialization_format="cloudpickle",
                    pip_requirements=[],
                )
        mlflow.MlflowClient().set_registered_model_alias("m", "champion", "1")

        def command(*arguments):
            files = ["--data", "train.csv", "--test-data", "test.csv", "--remedy-fits", "0", "--quiet"]
            done = subprocess.run(
                [sys.executable, "-m", "bv_mlflow", *arguments, *files], capture_output=True, text=True
            )
            assert done.returncode in (0, 3, 4), done.stderr

        return timed(command, "run", "models:/m/1"), timed(command, "gate", "models:/m/2")


def _on_job(method, name, rounds):
    warnings.simplefilter("ignore")
    return method(*jobs.load(name), rounds)


def fresh(method, name, rounds):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_on_job, method, name, rounds).result()


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(2).to_string()}", flush=True)


def large(names, rounds):
    rows, peers = {}, [mlxtend] + [mvtk] * bool(importlib.util.find_spec("mvtk"))
    for name in names:
        row = rows[name] = {method.__name__: fresh(method, name, rounds) for method in (one_fit, ours, *peers)}
        row["run"], row["gate"] = fresh(commands, name, rounds)
        row |= {f"{peer.__name__}/ours": row[peer.__name__] / row["ours"] for peer in peers}
        row |= {"mlxtend/run": row["mlxtend"] / row["run"], "gate/run": row["gate"] / row["run"]}
        print(name, {key: round(value, 2) for key, value in row.items()}, file=sys.stderr, flush=True)
    show("Large jobs, in seconds", rows | {"geometric mean": pd.DataFrame(rows).apply(gmean, axis=1)})


def small(names, rounds):
    rows = {}
    for name in names:
        row = rows[name] = {m.__name__: np.median([fresh(m, name, rounds) for _ in range(3)]) for m in (ours, mlxtend)}
        row["mlxtend/ours"] = row["mlxtend"] / row["ours"]
        row["run"], row["gate"] = fresh(commands, name, rounds)
    show("Small jobs, in seconds", rows)


def same_refits(name, rounds, turns):
    """In turns, since a machine's own speed can drift by more than the gap to be measured."""
    methods = by_default, two_bare_processes, on_ray
    times = pd.DataFrame([{method.__name__: fresh(method, name, rounds) for method in methods} for _ in range(turns)])
    for method in ("by_default", "on_ray"):
        times[f"bare/{method}"] = times.two_bare_processes / times[method]
    show("The same refits", times.T.to_dict() | {"median": times.median()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["small", "large", "same"], help="small, large or same")
    parser.add_argument("--only", default="", help="run the jobs whose name contains this")
    parser.add_argument(
        "--rounds", type=int, default=ROUNDS, help="time this many of the peers' rounds on large jobs, and scale up"
    )
    parser.add_argument("--turns", type=int, default=3, help="how often to time the same refits")
    args = parser.parse_args()
    if "small" in args.parts:
        small([name for name in jobs.SMALL if args.only in name], ROUNDS)
    if "large" in args.parts:
        large([name for name in jobs.LARGE if args.only in name], args.rounds)
    if "same" in args.parts:
        same_refits("forest", ROUNDS, args.turns)
