"""Time and peak memory, over all processes, on large tables; and what each refit costs the driver on a wide cluster."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

COLUMNS = 50


def work(model, rows, test_rows, call, **options):
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import LinearRegression

    import bv_mlflow
    from bv_mlflow.report import pages

    estimator = LinearRegression() if model == "linear" else HistGradientBoostingRegressor(max_iter=40)
    rng = np.random.default_rng(0)
    X, X_test = rng.random((rows, COLUMNS)), rng.random((test_rows, COLUMNS))
    y, y_test = (3 * x[:, 0] + np.sin(6 * x[:, 1]) + rng.normal(size=len(x)) for x in (X, X_test))
    started = time.perf_counter()
    result = getattr(bv_mlflow, call)(estimator, X, y, X_test=X_test, y_test=y_test, **options)
    seconds, report = time.perf_counter() - started, pages.files(result, "advice.md")["report.html"]
    started = time.perf_counter()
    estimator.fit(X, y).predict(X_test)
    fit = time.perf_counter() - started
    print(
        f"{seconds:.1f} s = {seconds / fit:.1f} fits, {result.n_refits} refits, report {len(report) / 1e6:.2f} MB",
        end="",
    )


def measure(model, rows, test_rows, call="diagnose", **options):
    print(f"{call} {model} {rows:,} + {test_rows:,} rows {options or ''}: ", end="", flush=True)
    code = f"import scale; scale.work({model!r}, {rows}, {test_rows}, {call!r}, **{options!r})"
    watch([sys.executable, "-c", code], rows + test_rows, cwd=sys.path[0])


def watch(command, rows, **options):
    job, peak = psutil.Popen(command, stdin=subprocess.DEVNULL, **options), 0
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):  # proportional sizes, so that shared pages count once
            peak = max(peak, sum(p.memory_full_info().pss for p in (job, *job.children(recursive=True))))
        time.sleep(0.1)
    assert job.returncode == 0
    print(f"; peak {peak / 1e9:.2f} GB of {1.5 + 5 * 8 * COLUMNS * rows / 1e9:.2f} allowed", flush=True)


def command_line(rows=1_000_000):
    import mlflow
    import pandas as pd
    import pyarrow.csv
    from sklearn.linear_model import LinearRegression

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((rows, COLUMNS)).round(6)).add_prefix("x")
    y = 3 * X.x0 + np.sin(6 * X.x1) + rng.normal(size=rows)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
        pyarrow.csv.write_csv(pyarrow.table(X.assign(y=y)), "data.csv")
        with mlflow.start_run():
            model = LinearRegression().fit(X[:5000], y[:5000])
            mlflow.sklearn.log_model(model, name="m", registered_model_name="m", pip_requirements=[])
        started, run = time.perf_counter(), ["run", "models:/m/1", "--data", "data.csv", "--quiet"]
        print(f"bv-mlflow run, linear, a CSV of {rows:,} rows", end="")
        watch([sys.executable, "-m", "bv_mlflow", *run], rows, stdout=subprocess.DEVNULL)
        print(f"  in {time.perf_counter() - started:.0f} s")


def driver_cost(slots=64, refits=1280, seconds=1.0):
    """Slots are simulated by fits that sleep, on workers that this machine's cores only have to wake."""
    from sklearn.dummy import DummyRegressor

    import bv_mlflow
    from bv_mlflow.compute.ray_session import RaySession

    class Sleeper(DummyRegressor):
        def fit(self, X, y):
            time.sleep(self.constant)
            return super().fit(X, y)

    session = RaySession(None, slots, wants_gpus=False)
    session.wait()
    X = np.random.default_rng(0).random((15_000, 10))
    for count, nap in ((slots, slots / 2), (refits, seconds)):  # the first lasts until every worker has started
        wall, cpu = time.perf_counter(), time.process_time()
        bv_mlflow.bias_variance(Sleeper(constant=nap), X, resampler="bootstrap", n_resamples=count)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    session.close()
    print(
        f"{slots} slots: {1000 * cpu / refits:.1f} ms of driver CPU a refit, "
        f"slots {refits * seconds / slots / wall:.0%} busy"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["tables", "resamples", "command", "driver"],
        help="tables, resamples, command or driver",
    )
    parts = parser.parse_args().parts
    if "tables" in parts:
        for model in ("linear", "boosting"):
            for rows, test_rows in ((70_000, 30_000), (700_000, 300_000)):
                measure(model, rows, test_rows)
        for test_rows in (100_000, 1_000_000):
            measure("linear", 10_000, test_rows)
    if "resamples" in parts:
        for count in (20, 200):
            measure("linear", 10_000, 1_000_000, "bias_variance", resampler="bootstrap", n_resamples=count, workers=2)
    if "command" in parts:
        command_line()
    if "driver" in parts:
        driver_cost()
