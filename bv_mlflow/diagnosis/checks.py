"""Signs that the numbers do not describe what they should. Any failed check makes the verdict `mismatch`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.keys import overlap, sample_keys
from ..data.train_test import TrainTest
from ..results.measurement import Measurement
from ..results.verdict import Check
from ..stats.terms import negligible
from ..stats.uncertain import Uncertain
from ..values import number

CONFIDENCE = 0.998
LEAST_GAP = 0.1
FAR_WORSE, FAR_BETTER = 1.5, 0.75
TITLES = {
    "BV001": "Test error is not below training error",
    "BV002": "Test rows are not in the training data",
    "BV003": "The registered model is not far worse than its refits",
    "BV004": "The registered model is not far better than its refits",
}


@dataclass(frozen=True)
class Losses:
    """Of one refit on its own rows and on the test rows, of a constant, and of the registered weights."""

    train: Uncertain
    test: Uncertain
    constant: float
    registered: Uncertain | None
    per_row: dict[str, Any]


def _check(code: str, failed: bool | None, detail: str, remedy: str = "") -> Check:
    if failed:
        return Check(code=code, title=TITLES[code], state="failed", detail=f"{detail} {remedy}")
    return Check(code=code, title=TITLES[code], state="not applicable" if failed is None else "passed", detail=detail)


def test_below_train(losses: Losses, size_ratio: float) -> Check:
    """`size_ratio` is training rows scored to test rows."""
    train, test = losses.train, losses.test
    # A small test set can miss the rare large errors, and its own spread would not show it: the training rows' does.
    error = np.hypot(train.error, max(test.error, train.error * np.sqrt(size_ratio)))
    gap = Uncertain(train.value - test.value, own=float(error), blocks=min(train.blocks, test.blocks))
    failed = gap.interval(CONFIDENCE)[0] > 0 and gap.value > max(LEAST_GAP * train.value, negligible(losses.constant))
    detail = f"Test error is {number(test.value)} and training error {number(train.value)}."
    return _check("BV001", failed, detail, "Look for leakage, or test rows that are easier than the training rows.")


def leaked_rows(data: TrainTest) -> Check:
    found, too_many = overlap(*(sample_keys(sample.X, sample.y) for sample in (data.test, data.train)))
    detail = f"{found:,} of {len(data.test):,} test rows are in the training data"
    detail += (
        ", more than its own duplicates explain." if too_many else ", as its own duplicates explain." if found else "."
    )
    return _check("BV002", too_many, detail, "Take them out of the training data.")


def against_refits(losses: Losses, measurement: Measurement, may_train_on_test: bool) -> list[Check]:
    evidence, exposure = measurement.basis.evidence, measurement.exposure
    assert evidence is not None
    registered, refits = losses.registered, evidence.terms().expected_loss
    if registered is None:
        return [_check(code, None, measurement.why_not_served) for code in ("BV003", "BV004")]

    # The registered model is one more draw, with a training-set error of its own.
    gap = replace(registered, own=evidence.training_set_error() * refits.value) - refits
    low, high = gap.interval(CONFIDENCE)
    worse = low > negligible(losses.constant) and registered.value > FAR_WORSE * refits.value
    better = high < -negligible(losses.constant) and registered.value < FAR_BETTER * refits.value

    detail = f"Its loss is {number(registered.value)}, and that of its refits {number(refits.value)}."
    far_worse = _check("BV003", worse, detail, "Was it trained on other data, another target or other preprocessing?")
    if exposure.state == "seen" and may_train_on_test:
        return [far_worse, _check("BV004", None, "It was trained on the test rows.")]
    if exposure.state == "unseen" and exposure.has_more_rows:
        return [far_worse, _check("BV004", None, "It was trained on more rows than its refits.")]
    return [far_worse, _check("BV004", better, detail, "Was it trained on the test rows, or on much more data?")]
