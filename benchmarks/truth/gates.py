"""How often the default gate rejects, and how often `mismatch` is a false alarm, over simulated pairs of models.

Each pair has its own 1,000 training and 2,000 test rows. The two registered models have different seeds.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scenarios import friedman, ring
from scipy.optimize import brentq
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from bv_mlflow import Policy
from bv_mlflow.compute.model import CallersModel
from bv_mlflow.compute.resources import Resources
from bv_mlflow.data.sample import Sample
from bv_mlflow.data.train_test import TrainTest
from bv_mlflow.diagnosis.advise import advise
from bv_mlflow.diagnosis.job import Job
from bv_mlflow.diagnosis.measure import measure
from bv_mlflow.gating.rules import judge
from bv_mlflow.models.predictions import predict
from bv_mlflow.options import AdviceOptions, ComputeOptions, EstimateOptions

ROWS, TEST_ROWS = 1000, 2000


def fitted(model, X, y, rng):
    seeds = {"random_state": int(rng.integers(2**31))} if "random_state" in model.get_params() else {}
    return clone(model).set_params(**seeds).fit(X, y)


def true_loss(model, world, sets=40):
    rng, losses = np.random.default_rng(10**6), []
    for _ in range(sets):
        model, (X, y) = fitted(model, *world.train(ROWS, rng), rng), world.train(4000, rng)
        losses.append(np.mean(((model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)) - y) ** 2))
    return np.mean(losses)


def ridge_with_loss(ratio, of):
    target = ratio * true_loss(of, friedman)
    return Ridge(brentq(lambda alpha: true_loss(Ridge(alpha), friedman) - target, 1e-3, 1e4, rtol=1e-3))


def worsened(model, name, values, world):
    """The model, a copy with the value that makes it nearest to 10% worse, and the world."""
    target, copies = 1.1 * true_loss(model, world), (clone(model).set_params(**{name: value}) for value in values)
    return model, min(copies, key=lambda copy: abs(true_loss(copy, world) - target)), world


def pairs():
    tree, leafy, random = DecisionTreeRegressor(), DecisionTreeRegressor(min_samples_leaf=6), ExtraTreeRegressor()
    classifier = DecisionTreeClassifier(max_features=2)
    return {
        "equal: ridge": (Ridge(1), Ridge(2), friedman),
        "equal: full tree": (tree, tree, friedman),
        "equal: random tree": (random, random, friedman),
        "equal: tree classifier": (classifier, classifier, ring),
        "equal, unlike: tree to ridge": (leafy, ridge_with_loss(1, leafy), friedman),
        "worse: ridge alpha": (Ridge(1), ridge_with_loss(1.1, Ridge(1)), friedman),
        "worse: neighbours": worsened(KNeighborsRegressor(10), "n_neighbors", (24, 25, 26), friedman),
        "worse: tree leaves": worsened(leafy, "min_samples_leaf", range(22, 32), friedman),
        "worse, unlike: neighbours to ridge": (
            KNeighborsRegressor(10),
            ridge_with_loss(1.1, KNeighborsRegressor(10)),
            friedman,
        ),
        "worse: neighbours classifier": worsened(KNeighborsClassifier(12), "n_neighbors", (33, 35), ring),
    }


def trial(champion, candidate, world, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    train, test = (Sample(*world.train(rows, rng)) for rows in (ROWS, TEST_ROWS))
    problem = TrainTest(train, test, is_classifier(champion))
    # Neither the floor nor the remedies enter the default policy.
    options = EstimateOptions(seed=seed)

    def diagnosis(estimator):
        model = CallersModel(estimator)
        served = predict(fitted(estimator, train.X, train.y, rng), test.X, None, problem.classes)
        with (
            Resources(ComputeOptions(workers=1)) as resources,
            resources.pool(model, problem.for_model, None, None) as pool,
        ):
            job = Job(model, problem, options, pool)
            measured = measure(job)
            measured = measured.model_copy(update={"predictions": replace(measured.predictions, registered=served)})
            return advise(job, measured, AdviceOptions(remedy_fits=0, noise_variance=0))

    new, old = diagnosis(candidate), diagnosis(champion)
    return {
        "rejected": any(check.outcome != "passed" for check in judge(new, old, Policy())),
        "mismatch": new.verdict == "mismatch",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--only", default="")
    args = parser.parse_args()
    for name, (champion, candidate, world) in pairs().items():
        if args.only in name:
            change = true_loss(candidate, world) / true_loss(champion, world) - 1
            rates = pd.DataFrame(
                Parallel(-1)(delayed(trial)(champion, candidate, world, s) for s in range(args.pairs))
            ).mean()
            print(
                f"{name:36} true change {change:+.1%}  rejected {rates.rejected:.1%}  mismatch {rates.mismatch:.1%}",
                flush=True,
            )
