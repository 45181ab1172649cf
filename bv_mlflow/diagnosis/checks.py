"""Signs that the numbers do not describe what they should. Any failed check makes the verdict `mismatch`."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.keys import overlap, sample_keys
from ..data.train_test import TrainTest
from ..results.verdict import Check
from ..stats.arrays import Array
from ..stats.uncertain import Uncertain
from ..values import number

CONFIDENCE = 0.998
FAR_WORSE, FAR_BETTER = 1.5, 0.75
TITLES = {
    "BV001": "Test error is not below training error",
    "BV002": "Test rows are not in the training data",
    "BV003": "The registered model is not far worse than its refits",
    "BV004": "The registered model is not far better than its refits",
}


@dataclass(frozen=True)
class Registered:
    """The registered weights on the test rows."""

    predictions: Array | None
    may_have_seen_test: bool = False
    why_missing: str = "There is no registered model."


def _check(code: str, failed: bool | None, detail: str, remedy: str = "") -> Check:
    if failed:
        return Check(code=code, title=TITLES[code], state="failed", detail=f"{detail} {remedy}")
    return Check(code=code, title=TITLES[code], state="not applicable" if failed is None else "passed", detail=detail)


def test_below_train(train: Uncertain, test: Uncertain, size_ratio: float, negligible: float) -> Check:
    """`size_ratio` is training rows scored to test rows."""
    # A small test set can miss the rare large errors, and its own spread would not show it: the training rows' does.
    error = np.hypot(train.error, max(test.error, train.error * np.sqrt(size_ratio)))
    gap = Uncertain(train.value - test.value, own=float(error), blocks=min(train.blocks, test.blocks))
    failed = gap.interval(CONFIDENCE)[0] > 0 and gap.value > max(0.1 * train.value, negligible)
    detail = f"Test error is {number(test.value)} and training error {number(train.value)}."
    return _check("BV001", failed, detail, "Look for leakage, or test rows that are easier than the training rows.")


def leaked_rows(problem: TrainTest) -> Check:
    found, too_many = overlap(*(sample_keys(sample.X, sample.y) for sample in (problem.test, problem.train)))
    detail = f"{found:,} of {len(problem.test):,} test rows are in the training data"
    detail += (
        ", more than its own duplicates explain." if too_many else ", as its own duplicates explain." if found else "."
    )
    return _check("BV002", too_many, detail, "Take them out of the training data.")


def against_refits(
    registered: Registered, loss: Uncertain | None, refits: Uncertain, training_set_error: float, negligible: float
) -> list[Check]:
    if loss is None:
        return [_check(code, None, registered.why_missing) for code in ("BV003", "BV004")]
    # The registered model is one more draw, with a training-set error of its own.
    low, high = (replace(loss, own=training_set_error * refits.value) - refits).interval(CONFIDENCE)
    detail = f"Its loss is {number(loss.value)}, and that of its refits {number(refits.value)}."
    worse = low > negligible and loss.value > FAR_WORSE * refits.value
    better = high < -negligible and loss.value < FAR_BETTER * refits.value
    return [
        _check("BV003", worse, detail, "Was it trained on other data, another target or other preprocessing?"),
        _check("BV004", None, "The test rows were cut from data that it may have been trained on.")
        if registered.may_have_seen_test
        else _check("BV004", better, detail, "Was it trained on the test rows, or on much more data?"),
    ]
