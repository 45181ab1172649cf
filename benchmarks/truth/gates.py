"""How often the default gate holds back an equally good candidate, and stops one that is 10% worse.

Each trial draws its own 2,400 training and 2,000 test rows. The equal candidate is the champion with another seed. The
worse one has fewer rounds, or larger leaves: as many as make its squared error, or its 1 − AUC, 10% higher.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier, LGBMRegressor
from scenarios import friedman
from scipy import special
from sklearn.base import clone, is_classifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor
from worlds import Simulated, normal
from xgboost import XGBClassifier, XGBRegressor

from bv_mlflow import Policy
from bv_mlflow.compute.model import CallersModel
from bv_mlflow.compute.resources import Resources
from bv_mlflow.data.sample import Sample
from bv_mlflow.data.train_test import TrainTest
from bv_mlflow.diagnosis.advise import advise
from bv_mlflow.diagnosis.job import Job
from bv_mlflow.diagnosis.measure import measure, with_registered_weights
from bv_mlflow.gating.contender import Contender
from bv_mlflow.gating.rules import judge
from bv_mlflow.options import AdviceOptions, ComputeOptions, EstimateOptions

ROWS, TEST_ROWS = 2400, 2000
SETTINGS = {"n_estimators": 40, "learning_rate": 0.2, "subsample": 0.8, "colsample_bytree": 0.8, "n_jobs": 1}
LIGHTGBM = SETTINGS | {"num_leaves": 6, "subsample_freq": 1, "max_bin": 63, "verbose": -1}
XGBOOST = SETTINGS | {"max_depth": 3, "max_bin": 63}


def events(shift):
    return Simulated(
        normal(6), lambda X: special.expit(X @ [1, 0.8, 0.6, 0.5, 0.4, 0.3] + 0.7 * X[:, 0] * X[:, 1] + shift)
    )


def tasks():
    """For each, the world and the learners that take turns."""
    classifiers = [LGBMClassifier(**LIGHTGBM), XGBClassifier(**XGBOOST)]
    return {
        "regression": (friedman, [LGBMRegressor(**LIGHTGBM), XGBRegressor(**XGBOOST)]),
        "balanced classes": (events(0), classifiers),
        "10% positives": (events(-3.3), classifiers),
        "1% positives": (events(-6.1), classifiers),
        "single trees": (friedman, [DecisionTreeRegressor(min_samples_leaf=8, max_features=0.8)]),
    }


def fitted(model, X, y, rng):
    return clone(model).set_params(random_state=int(rng.integers(2**31))).fit(X, y)


def true_loss(model, world, sets=12):
    rng, losses = np.random.default_rng(10**6), []
    for _ in range(sets):
        fit, (X, y) = fitted(model, *world.train(ROWS, rng), rng), world.train(20_000, rng)
        if is_classifier(model):
            losses.append(1 - roc_auc_score(y, fit.predict_proba(X)[:, 1]))
        else:
            losses.append(np.mean((fit.predict(X) - y) ** 2))
    return np.mean(losses)


def worsened(model, world):
    """By bisection. Also gives the true change."""
    name, good, bad = ("n_estimators", 40, 1) if "n_estimators" in model.get_params() else ("min_samples_leaf", 8, 80)
    base, changes = true_loss(model, world), {}
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        changes[middle] = true_loss(clone(model).set_params(**{name: middle}), world) / base - 1
        good, bad = (middle, bad) if changes[middle] < 0.1 else (good, middle)
    value = min(changes, key=lambda value: abs(changes[value] - 0.1))
    return clone(model).set_params(**{name: value}), changes[value]


def contenders(models, world, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    data = TrainTest(*(Sample(*world.train(rows, rng)) for rows in (ROWS, TEST_ROWS)), is_classifier(models[0]))

    def contender(estimator):
        model = CallersModel(fitted(estimator, data.train.X, data.train.y, rng))
        with Resources(ComputeOptions(workers=1)) as shared, shared.pool(model, data.for_model, None, None) as pool:
            job = Job(model, data, EstimateOptions(seed=seed), pool)
            measurement = with_registered_weights(job, measure(job))
            # Neither the floor nor the remedies enter the default policy.
            diagnosis = advise(job, measurement, AdviceOptions(remedy_fits=0, noise_variance=0))
        return Contender.of("", model.description.objective, measurement, diagnosis)

    return data, *map(contender, models)


def trial(learner, worse, world, seed):
    data, champion, *candidates = contenders([learner, learner, worse], world, seed)
    return [any(c.outcome != "passed" for c in judge(each, [champion], data, Policy())) for each in candidates]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--only", default="")
    args = parser.parse_args()
    for task, (world, learners) in tasks().items():
        if args.only in task:
            worse, changes = zip(*(worsened(learner, world) for learner in learners), strict=True)
            turns = [(learners[seed % len(worse)], worse[seed % len(worse)], world, seed) for seed in range(args.pairs)]
            equal, stopped = pd.DataFrame(Parallel(-1)(delayed(trial)(*turn) for turn in turns)).mean()
            print(
                f"{task:18} equal, held back {equal:5.1%}   {np.mean(changes):+.1%}, stopped {stopped:5.1%}", flush=True
            )
