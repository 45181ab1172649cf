import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Rows = NDArray[np.intp]


def divide(numerator: ArrayLike, denominator: ArrayLike, if_zero: float = 0.0) -> Array:
    """A ratio that is `if_zero` where the denominator is 0, as the loss of a perfect model is."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(np.equal(denominator, 0), if_zero, np.divide(numerator, denominator))
