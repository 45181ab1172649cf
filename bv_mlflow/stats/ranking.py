"""How badly scores rank one class above the others. Each is 0 at best, and has errors that pair with any other."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, divide
from .uncertain import Blocks, Uncertain

Mask = NDArray[np.bool_]


def auc_error(scores: Array, is_positive: Mask, blocks: Blocks) -> Uncertain:
    """1 − ROC AUC: the chance that a negative row outranks a positive one. Its errors are DeLong's."""
    rank = np.unique(scores, return_inverse=True)[1]

    def share_below(rows: Mask) -> Array:
        at_rank = np.bincount(rank, blocks.weights * rows)
        return ((np.cumsum(at_rank) - at_rank / 2) / at_rank.sum())[rank]

    of_positives = blocks.mean_where(1 - share_below(~is_positive), is_positive)
    of_negatives = blocks.mean_where(share_below(is_positive), ~is_positive)
    return replace(of_positives + of_negatives, value=of_positives.value)


def precision_error(scores: Array, is_positive: Mask, blocks: Blocks) -> Uncertain:
    """1 − average precision."""
    # Only the thresholds at a positive row count.
    thresholds = np.unique(-scores[is_positive])
    level = np.searchsorted(thresholds, -scores)

    def error(weights: Array) -> float:
        found, flagged = np.bincount(level, weights * is_positive), np.bincount(level, weights)
        precision = divide(np.cumsum(found), np.cumsum(flagged))
        return 1 - float(divide(found @ precision, found.sum()))

    return blocks.jackknife(error)
