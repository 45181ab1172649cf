"""Runs the steps of ./MLproject in order, and fails unless the gate passes.

With no arguments it trains an example on the diabetes table. For your own model:

    python pipelines/promote.py --name churn --data all.csv --target churned --model runs:/RUN_ID/model
"""

import argparse
import os
import tempfile
from pathlib import Path

import mlflow
from sklearn.datasets import load_diabetes

HERE = Path(__file__).parent


def step(entry_point, **parameters):
    return mlflow.get_run(mlflow.run(str(HERE), entry_point, parameters=parameters, env_manager="local").run_id)


def file(text):
    """MLproject cannot leave a path out."""
    return None if text == os.devnull else str(Path(text).resolve())


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("alpha", nargs="?", default=20, help="for the example's ridge regression")
parser.add_argument("--name", default="diabetes", help="the registered model")
parser.add_argument("--data", type=file, help="the whole table")
parser.add_argument("--target", default="target")
parser.add_argument("--model", help="a version of that name, or any other model URI to register under it")
parser.add_argument("--policy", type=file)
args = parser.parse_args()

with mlflow.start_run(), tempfile.TemporaryDirectory() as folder:
    data, train, policy = args.data, f"{folder}/train.csv", args.policy
    if data is None:
        data, policy = f"{folder}/diabetes.csv", policy or str(HERE / "policy.yaml")
        load_diabetes(as_frame=True, scaled=False).frame.to_csv(data, index=False)

    step("pin", name=args.name, data=data, target=args.target, train_out=train)
    if not args.model:
        uri = step("train", name=args.name, data=train, target=args.target, alpha=args.alpha).data.tags["model_uri"]
    elif args.model.startswith((f"models:/{args.name}/", f"models:/{args.name}@")):
        uri = args.model
    else:
        uri = f"models:/{args.name}/{mlflow.register_model(args.model, args.name).version}"
    step("gate", model_uri=uri, data=data, policy=policy or os.devnull)
