"""The reported intervals of a regressor, which allow for extreme rows that a sample happens to lack.

With heavy-tailed noise, much of the loss comes from rows so rare that most samples hold none. Such a sample shows both
too low a mean and too small a standard error, so an interval from the standard error alone ends too low.
"""

from dataclasses import replace

import numpy as np

from .arrays import Array
from .terms import PerCase, Terms
from .uncertain import Uncertain

ROWS_LACKED = -np.log(0.025)
"""A sample may hold no row of a kind that this many are expected of: the 95% upper limit of a Poisson count of 0."""
HEAVIEST_TAIL = 0.75
"""At a Pareto index of 1 the mean is infinite, and a noisy estimate may come near. Student's t with 3 degrees has ⅔."""
NORMAL_DISPERSION = 2
"""The variance of a squared normal error, over its squared mean. The standard errors were calibrated with that much."""


def intervals(terms: Terms, per_case: PerCase, weights: Array, n_train: int) -> dict[str, tuple[float, float]]:
    loss, bias, variance, share = terms
    losses, biases = (_relative(per_row, weights) for per_row in (per_case.expected_loss, per_case.bias_squared))

    # The fits vary as much as the training rows are noisy, and the test rows show how that differs between samples.
    luck = np.sqrt(max(losses.var() - NORMAL_DISPERSION, 0) / n_train)
    train_lacks, test_lacks = lacked_share(losses, n_train), lacked_share(losses, len(losses))
    share_slope = share.value * max(1 - share.value, 0)
    return {
        "expected_loss": _widened(loss, variance.value * luck, loss.value * test_lacks + variance.value * train_lacks),
        "bias_squared": _widened(bias, 0, bias.value * lacked_share(biases, len(biases))),
        "variance": _widened(variance, variance.value * luck, variance.value * train_lacks),
        "variance_share": _widened(share, share_slope * luck, share_slope * train_lacks),
    }


def lacked_share(losses: Array, n_rows: int) -> float:
    """How much of the mean loss a sample of `n_rows` may lack, by a Pareto tail through the largest `losses`.

    The losses are scaled to a mean of 1.
    """
    count = int(np.sqrt(len(losses)))
    largest = np.sort(losses)[-count - 1 :]
    threshold = largest[0]
    if threshold <= 0:
        return 0.0
    index = min(np.mean(np.log(largest[1:] / threshold)), HEAVIEST_TAIL)  # Hill's estimate
    reach = threshold * (n_rows * count / len(losses)) ** index  # what one row in `n_rows` exceeds
    mean_beyond = reach / (1 - index)
    if_normal = 2 * np.log(n_rows)  # about the same for squared normal errors, for which the standard error is enough
    return float(ROWS_LACKED * max(mean_beyond - if_normal, 0) / n_rows)


def _relative(per_row: Array, weights: Array) -> Array:
    """What each row adds to the mean, scaled to a mean of 1."""
    parts = (per_row * weights)[weights > 0]
    return parts / parts.mean() if parts.mean() > 0 else np.zeros(len(parts))


def _widened(term: Uncertain, error: float, lacked: float) -> tuple[float, float]:
    """A further standard error moves both ends, and what a sample may lack only the upper one."""
    low, high = replace(term, own=float(np.hypot(term.own, error))).positive_interval()
    return low, term.value + float(np.hypot(high - term.value, lacked))
