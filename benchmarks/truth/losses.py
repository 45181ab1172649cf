"""The other losses, against fresh training sets: the default estimate beside 100 bootstrap samples."""

import argparse
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from run import jobs, terms_error
from scenarios import CORE, WIDE, bumps, friedman, sine, sparse, steps
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, PoissonRegressor, QuantileRegressor, TweedieRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from worlds import Simulated, normal

import bv_mlflow


@dataclass(frozen=True)
class Counts(Simulated):
    def train(self, rows, rng):
        X = self.features(rows, rng)
        return X, rng.poisson(self.f(X))


@dataclass(frozen=True)
class Amounts(Simulated):
    def train(self, rows, rng):
        X = self.features(rows, rng)
        return X, self.f(X) * rng.gamma(4, 1 / 4, rows)


@dataclass(frozen=True)
class Claims(Simulated):
    """The sum of a Poisson number of Gamma amounts, which is often 0."""

    def train(self, rows, rng):
        X = self.features(rows, rng)
        return X, rng.gamma(2 * rng.poisson(self.f(X) / 2))


def rate(X):
    return np.exp(1.2 + 0.5 * X[:, 0] - 0.4 * np.abs(X[:, 1]))


def quantile_boosting(quantile, **settings):
    return GradientBoostingRegressor(loss="quantile", alpha=quantile, n_estimators=8, learning_rate=0.5, **settings)


counts, amounts, claims = (world(normal(5), rate) for world in (Counts, Amounts, Claims))
CLASSIFIERS = {name: s for name, s in (CORE | WIDE).items() if name.startswith(("ring", "rare", "xor"))}
COUNTERS = {
    "counts/glm": (PoissonRegressor(alpha=0), counts, 200),
    "counts/tree": (DecisionTreeRegressor(min_samples_leaf=5, criterion="poisson"), counts, 500),
    "counts/5-nn": (KNeighborsRegressor(5), counts, 500),
    "counts/15-nn": (KNeighborsRegressor(15), counts, 500),
    "counts/forest": (RandomForestRegressor(10, min_samples_leaf=3), counts, 400),
}
AMOUNTS = {
    "amounts/glm": (GammaRegressor(alpha=0), amounts, 200),
    "amounts/tree": (DecisionTreeRegressor(), amounts, 500),
    "amounts/tree-leaf-10": (DecisionTreeRegressor(min_samples_leaf=10), amounts, 500),
    "amounts/5-nn": (KNeighborsRegressor(5), amounts, 500),
}
CLAIMS = {
    "claims/glm": (TweedieRegressor(power=1.5, alpha=0), claims, 200),
    "claims/tree": (DecisionTreeRegressor(min_samples_leaf=15, criterion="poisson"), claims, 500),
    "claims/10-nn": (KNeighborsRegressor(10), claims, 500),
    "claims/30-nn": (KNeighborsRegressor(30), claims, 500),
}
MEDIANS = {
    "friedman/tree": (DecisionTreeRegressor(), friedman, 400),
    "friedman/1-nn": (KNeighborsRegressor(1), friedman, 400),
    "friedman/25-nn": (KNeighborsRegressor(25), friedman, 400),
    "sine/median-tree": (DecisionTreeRegressor(criterion="absolute_error", min_samples_leaf=5), sine, 200),
    "sparse/ols": (LinearRegression(), sparse, 170),
}
QUANTILES = {
    "steps/linear": (QuantileRegressor(quantile=0.9, alpha=0), steps, 150),
    "steps/boosting": (quantile_boosting(0.9), steps, 300),
    "bumps/boosting": (quantile_boosting(0.9, max_depth=4), bumps, 400),
    "sine/tree": (DecisionTreeRegressor(), sine, 200),
}
LOSSES = {
    "log": CLASSIFIERS,
    "poisson": COUNTERS,
    "gamma": AMOUNTS,
    "tweedie:1.5": CLAIMS,
    "absolute": MEDIANS,
    "pinball:0.9": QUANTILES,
    "zero_one": CLASSIFIERS,
}


def errors(loss, scenario, resamplers):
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

    return {"true share": exact.variance_share} | {
        name: np.mean([error(job.decomposition(loss=loss, resampler=name)) for job in jobs(*scenario)[:3]])
        for name in resamplers
        if (loss, name) != ("zero_one", "disjoint")
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loss", choices=LOSSES, nargs="+", default=list(LOSSES))
    parser.add_argument("--resampler", nargs="+", default=["disjoint", "bootstrap"])
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()

    for loss in args.loss:
        work = (delayed(errors)(loss, scenario, args.resampler) for scenario in LOSSES[loss].values())
        table = pd.DataFrame(Parallel(args.jobs)(work), index=list(LOSSES[loss]))
        table.loc["MEAN"] = table.mean()
        print(f"\n{loss}\n{table.round(3).to_string()}", flush=True)
