"""The step that trains and registers: python train.py NAME DATA TARGET ALPHA"""

import sys

import mlflow
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

name, data, target, alpha = sys.argv[1:]
X = pd.read_csv(data)
y = X.pop(target)

with mlflow.start_run():
    logged = mlflow.sklearn.log_model(
        make_pipeline(StandardScaler(), Ridge(float(alpha))).fit(X, y),
        name="model",
        registered_model_name=name,
        signature=mlflow.models.infer_signature(X),
        pip_requirements=["scikit-learn"],
    )
    mlflow.set_tag("model_uri", f"models:/{name}/{logged.registered_model_version}")
