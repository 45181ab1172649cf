"""Whether the refits are the registered model and, if they are not, what is likely to set them apart."""

from collections.abc import Iterator

import numpy as np

from ..results.measurement import Measurement
from .exposure import unexplained_gap
from .job import Job

LARGEST_GAP = 0.01
SHIFTED = 0.002
"""Both as a share of the refits' loss: of the squared gap in each row, and of that between the mean predictions."""


def findings(job: Job, measurement: Measurement) -> Iterator[str]:
    """Weights that had other rows than the refits, and are known to, differ for that reason."""
    predictions, exposure = measurement.predictions, measurement.exposure
    if predictions.registered is None or exposure.has_more_rows or exposure.state == "seen":
        return
    gap = unexplained_gap(predictions.registered, predictions.refits, job.data)
    if gap > LARGEST_GAP:
        yield (
            "The refits do not reproduce the registered model, so the terms may be those of another: their "
            f"predictions differ by {gap:.0%} of the loss. {likely_causes(job, measurement)} (BV102)"
        )


def likely_causes(job: Job, measurement: Measurement) -> str:
    """The likeliest first."""
    data, described, predictions = job.data, job.model.description, measurement.predictions
    assert predictions.registered is not None
    causes = [*described.unrecorded, "other rows than these (give them with --data)"]

    refits = np.mean([refit.values for refit in predictions.refits], axis=0)
    shift = np.square((predictions.registered.values - refits).mean(axis=0)).sum()
    is_shifted = shift > SHIFTED * np.square(refits - data.observed).sum(axis=(1, 2)).mean()
    if described.takes_weights:
        given = data.train.weights is not None
        weights = "other sample weights than these, or none" if given else "sample weights (give --weight-column)"
        causes.insert(0 if is_shifted else len(causes), weights)  # they move the mean, which chance hardly does
    return f"Was it trained with {', or with '.join(causes)}?"
