"""Errors of level, and not of structure: probabilities that are shifted, and a total that is off."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from ..data.train_test import Outcomes
from ..models.messages import Served
from ..results.measurement import Predictions
from ..stats.arrays import Array
from .job import Job

LEAST_PROBABILITY = 1e-3
MOST_ROWS = 20_000
OFF_BY = 0.1
CONFIDENCE = 0.99


def recalibration(probabilities: Array, observed: Array, weights: Array) -> Callable[[Array], Array]:
    """Fits softmax(a · log p + b), with one slope and a shift for each class: Platt's scaling, for any classes."""
    from scipy.optimize import minimize

    def logs(values: Array) -> Array:
        return np.log(np.maximum(values[:, 0], LEAST_PROBABILITY))

    given, truth, shares = logs(probabilities), observed[:, 0], weights / weights.sum()

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        fitted = softmax(parameters[0] * given + parameters[1:], axis=1)
        residuals = shares[:, None] * (fitted - truth)
        loss = -shares @ np.log(np.maximum((fitted * truth).sum(axis=1), np.finfo(float).tiny))
        return float(loss), np.append((residuals * given).sum(), residuals.sum(axis=0))

    slope, *shifts = minimize(
        loss_and_gradient, np.append(1.0, np.zeros(truth.shape[1])), jac=True, method="L-BFGS-B"
    ).x
    return lambda values: softmax(slope * logs(values) + np.array(shifts), axis=1)[:, None]


def miscalibration(job: Job, refit: Served) -> float | None:
    """What a recalibration takes off a classifier's loss. Each half of the test rows is recalibrated on the other."""
    data = job.data
    if not data.classify or len(data.widths) > 1:
        return None
    rows = job.subset(len(data.test), MOST_ROWS)
    values, observed, blocks = refit.values[rows], data.observed[rows], data.blocks.take(rows)
    recalibrated, is_even = values.copy(), blocks.of_row % 2 == 0
    for fitted_on in (is_even, ~is_even):
        if blocks.weights[fitted_on].any():
            recalibrated[~fitted_on] = recalibration(values[fitted_on], observed[fitted_on], blocks.weights[fitted_on])(
                values[~fitted_on]
            )
    loss = job.scoring.loss
    return max(blocks.average(loss.of(observed, values) - loss.of(observed, recalibrated)), 0)


def threshold_after_recalibration(probabilities: Array, rows: Outcomes) -> float:
    """What a probability of one half becomes."""
    recalibrate = recalibration(probabilities, rows.observed, rows.blocks.weights)
    return float(f"{recalibrate(np.full((1, 1, 2), 0.5))[0, 0, 1]:.3g}")


def share_of_total(job: Job, predictions: Predictions) -> float | None:
    """The predicted total over the real one, where the test rows and the training rows agree that it is off."""
    data = job.data
    if data.classify or len(data.widths) > 1 or job.model.description.objective.estimates != "the mean":
        return None
    train = data.train_outcomes(predictions.train_rows)
    if min(train.observed.min(), data.observed.min()) < 0 or not (train.observed.any() and data.observed.any()):
        return None
    on_train, on_test = (
        rows.blocks.mean(values.ravel()) / rows.blocks.mean(rows.observed.ravel())
        for rows, values in ((train, predictions.refit_on_train), (data.test_outcomes, predictions.refits[0].values))
    )
    is_beyond_chance = any(abs(share.value - 1) > share.margin(CONFIDENCE) for share in (on_train, on_test))
    is_same_way = (on_train.value - 1) * (on_test.value - 1) > 0
    is_large = abs(on_test.value - 1) > OFF_BY and abs(on_train.value - 1) > OFF_BY / 2
    return on_test.value if is_beyond_chance and is_same_way and is_large else None
