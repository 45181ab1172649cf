"""Search → compare, in one script: python pipelines/search.py"""

import mlflow
from scipy.stats import randint
from sklearn.datasets import load_diabetes
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.tree import DecisionTreeRegressor

import bv_mlflow

train, test = train_test_split(load_diabetes(as_frame=True, scaled=False).frame, test_size=0.3, random_state=0)
space = {"max_depth": randint(1, 9), "min_samples_leaf": randint(1, 40)}

# Autolog keeps only the five best trials, unless it is told otherwise.
mlflow.sklearn.autolog(max_tuning_runs=None, serialization_format="cloudpickle")
mlflow.set_experiment("diabetes search")
with mlflow.start_run(run_name="trees") as search:
    RandomizedSearchCV(DecisionTreeRegressor(), space, n_iter=20, random_state=0).fit(
        train.drop(columns="target"), train["target"]
    )

print(bv_mlflow.compare(data=train, test_data=test, parent=search.info.run_id))
