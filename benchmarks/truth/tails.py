"""How often the 95% intervals hold the truth when the noise is heavy-tailed. Each draw has new training and test rows.

The truth is that of the whole population, and also that on the draw's own test rows.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from methods import Job, fit_predict
from scenarios import TAILS
from worlds import gaussian, log_normal, student

FRESH_TRAINING_SETS = 400
POPULATION = 5000
TERMS = {"loss": "expected_loss", "bias": "bias_squared", "var": "variance"}


def coverage(learner, world, rows, test_rows, draws):
    rng = np.random.default_rng(10**6)
    X = world.features(POPULATION, rng)
    fits = np.array([fit_predict(learner, *world.train(rows, rng), X, rng) for _ in range(FRESH_TRAINING_SETS)])
    f, centre, variance = world.f(X), fits.mean(0), fits.var(0)

    def truth(bias, variance):
        return {"loss": np.mean(bias + variance), "bias": np.mean(bias), "var": np.mean(variance)}

    population = truth((centre - f) ** 2 + world.noise_sd**2, variance)
    answers = []
    for seed in range(draws):
        at = rng.choice(POPULATION, test_rows)
        y = f[at] + world.noise_sd * world.noise(test_rows, rng)
        same_rows = truth((centre[at] - y) ** 2, variance[at])
        result, row = Job(learner, *world.train(rows, rng), X[at], y, seed).decomposition(), {}
        for short, name in TERMS.items():
            low, high = result.interval(name)
            plain_low, plain_high = getattr(result.evidence.terms(), name).positive_interval()
            row |= {
                f"{short}: holds": low <= population[short] <= high,
                f"{short}: same rows": low <= same_rows[short] <= high,
                f"{short}: plain holds": plain_low <= population[short] <= plain_high,
                f"{short}: widened": (high - low) / (plain_high - plain_low),
            }
        answers.append(row)
    return pd.DataFrame(answers).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()

    for noise in (gaussian, student, log_normal):
        work = (
            delayed(coverage)(learner, replace(world, noise=noise), rows, test_rows, args.draws)
            for learner, world, rows, test_rows in TAILS.values()
        )
        table = pd.DataFrame(Parallel(args.jobs)(work), index=list(TAILS))
        table.loc["MEAN"] = table.mean()
        print(f"\n{noise.__name__}\n{table.T.round(2).to_string()}", flush=True)
