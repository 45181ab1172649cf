"""Runs the steps of ./MLproject in order. It fails if the gate rejects."""

import sys
import tempfile
from pathlib import Path

import mlflow
from sklearn.datasets import load_diabetes

NAME, TARGET = "diabetes", "target"


def step(entry_point, **parameters):
    run = mlflow.run(str(Path(__file__).parent), entry_point, parameters=parameters, env_manager="local")
    return mlflow.get_run(run.run_id)


with mlflow.start_run(), tempfile.TemporaryDirectory() as folder:
    everything, train = f"{folder}/diabetes.csv", f"{folder}/train.csv"
    load_diabetes(as_frame=True, scaled=False).frame.to_csv(everything, index=False)

    step("pin", name=NAME, data=everything, target=TARGET, train_out=train)
    trained = step("train", name=NAME, data=train, target=TARGET, alpha=sys.argv[1])
    step("gate", model_uri=trained.data.tags["model_uri"], data=train)
