"""The other losses, against fresh training sets: the default estimate beside 100 bootstrap samples."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from run import jobs, terms_error
from scenarios import CORE, WIDE
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from worlds import Simulated, normal

import bv_mlflow


@dataclass(frozen=True)
class Counts(Simulated):
    def train(self, rows, rng):
        X = self.features(rows, rng)
        return X, rng.poisson(self.f(X))


counts = Counts(normal(5), lambda X: np.exp(1.2 + 0.5 * X[:, 0] - 0.4 * np.abs(X[:, 1])))
CLASSIFIERS = {name: s for name, s in (CORE | WIDE).items() if name.startswith(("ring", "rare", "xor"))}
COUNTERS = {
    "counts/glm": (PoissonRegressor(alpha=0), counts, 200),
    "counts/tree": (DecisionTreeRegressor(min_samples_leaf=5, criterion="poisson"), counts, 500),
    "counts/5-nn": (KNeighborsRegressor(5), counts, 500),
    "counts/15-nn": (KNeighborsRegressor(15), counts, 500),
    "counts/forest": (RandomForestRegressor(10, min_samples_leaf=3), counts, 400),
}


def errors(loss, scenario):
    warnings.simplefilter("ignore")
    learner, world, rows = scenario
    rng, (X_test, y_test) = np.random.default_rng(10**6), world.test()
    X, y = world.train(200 * rows, rng)
    fresh = np.arange(len(y)).reshape(200, rows)
    exact = bv_mlflow.bias_variance(learner, X, y, X_test=X_test, y_test=y_test, loss=loss, resampler=fresh, workers=1)

    def error(result):
        if loss == "zero_one":
            return (
                abs(result.bias_squared - exact.bias_squared) + abs(result.variance - exact.variance)
            ) / exact.expected_loss
        return terms_error(
            (result.bias_squared, result.variance), {"loss": exact.expected_loss, "variance": exact.variance}
        )

    return {
        name: np.mean([error(job.decomposition(loss=loss, resampler=name)) for job in jobs(*scenario)[:3]])
        for name in ("disjoint", "bootstrap")[loss == "zero_one" :]
    }


if __name__ == "__main__":
    for loss, scenarios in (("log", CLASSIFIERS), ("poisson", COUNTERS), ("zero_one", CLASSIFIERS)):
        table = pd.DataFrame(Parallel(-1)(delayed(errors)(loss, s) for s in scenarios.values()), index=list(scenarios))
        table.loc["MEAN"] = table.mean()
        print(f"\n{loss}\n{table.round(3).to_string()}", flush=True)
