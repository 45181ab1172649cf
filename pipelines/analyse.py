"""Pin → train → register → analyse, in one script: python pipelines/analyse.py"""

import mlflow
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

import bv_mlflow

NAME, TARGET = "breast-cancer", "target"

# Pinning first gives a test set that no version has been trained on.
bv_mlflow.pin(NAME, load_breast_cancer(as_frame=True).frame, target=TARGET, train_out="train.parquet")

X = pd.read_parquet("train.parquet")
y = X.pop(TARGET)
with mlflow.start_run():
    logged = mlflow.sklearn.log_model(
        DecisionTreeClassifier(random_state=0).fit(X, y),
        name="model",
        registered_model_name=NAME,
        signature=mlflow.models.infer_signature(X),
        pip_requirements=["scikit-learn"],
        skops_trusted_types=["sklearn.tree._tree.Tree"],
    )

print(bv_mlflow.run(f"models:/{NAME}/{logged.registered_model_version}", "train.parquet"))
