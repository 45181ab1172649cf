"""Measuring many settings of one model in one pool, on shared resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models.messages import UNCHANGED, Change, Refit, Served
from ..results.trials import TrialMeasurement
from ..stats import disjoint
from ..stats.disjoint import Split
from .decompose import ROWS_PER_SPLIT, on_disjoint_splits, split_refits
from .job import FITS_PER_SPLIT, Job
from .measures import classifier_measures, loss_measure
from .paired import terms_on
from .scorers import OwnMeasure, scores_of
from .validation import CrossValidation, as_fold

TOGETHER = 16
HELD_BYTES = 200e6


@dataclass(frozen=True)
class ValidatingJob(Job):
    """In each split, the fit without a third of the rows also predicts that third. So validation costs no fit."""

    serve: Literal["train"] | None = None

    def split(self, change: Change, number: int, thinning: int = disjoint.THINNINGS[0]) -> Split[Refit]:
        split = super().split(change, number, thinning)
        return split._replace(thin_whole=replace(as_fold(self, split.thin_whole), serve=self.serve))


def measure_variants(
    job: Job, changes: Sequence[Change], measures: Sequence[OwnMeasure]
) -> Iterator[TrialMeasurement | RefitFailed]:
    """Several at a time, so that no core waits for the last fit of one."""
    job = ValidatingJob(job.model, job.data, job.options, job.pool, "train" if measures else None)
    splits = range(job.fewest_splits)
    room = int(HELD_BYTES // (len(splits) * FITS_PER_SPLIT * job.data.observed.nbytes))
    size = max(min(max(TOGETHER, job.pool.width), room), 1)
    for start in range(0, len(changes), size):
        rows_ahead = (len(changes) - start) * len(splits) * ROWS_PER_SPLIT * len(job.data.train)
        job.pool.progress.expect("Refitting the trials", int(rows_ahead))
        together = changes[start : start + size]
        with job.pool.holding(refit for change in together for refit in split_refits(job, change, splits)):
            for change in together:
                try:
                    yield _measure(job, change, measures)
                except RefitFailed as failure:
                    yield failure


def _measure(job: Job, change: Change, measures: Sequence[OwnMeasure]) -> TrialMeasurement:
    result, wholes = on_disjoint_splits(job, change)
    plan = [job.split(UNCHANGED, number).thin_whole for number in range(job.fewest_splits)]
    folds = CrossValidation(job, plan, measures[0].scorer if measures else None)
    folds.fit([change], folds.n_folds)
    for failure in folds.failures.values():
        raise failure
    if (validation_loss := folds.loss(change, folds.n_folds)) is None:
        raise RefitFailed(f"It does not give what {measures[0].scorer.name} needs.")

    served = [fit.served for fit in wholes if fit.served]
    own = job.model.answer("serve") if change.kind != "trial" else None
    return TrialMeasurement(
        decomposition=result.model_copy(update={"evidence": None, "per_case": pd.DataFrame()}),
        terms=terms_on(result, job.fewest_splits)._asdict(),
        validation_loss=validation_loss,
        scores=scores_of(measures, served),
        usual_scores=_usual_scores(job.data, [own] if isinstance(own, Served) else served),
    )


def _usual_scores(data: TrainTest, served: Sequence[Served]) -> dict[str, float]:
    """Each as a distance from perfect."""
    if served[0].values.shape != data.observed.shape:
        return {}
    names = ("log",) if data.classify else ("squared", "absolute")
    measures = [
        *(loss_measure(data, name) for name in names),
        *(classifier_measures(data, "") if data.classify else ()),
    ]
    scores = {measure.name: loss.value for measure in measures if (loss := measure.over_seeds(served))}
    if data.classify:
        return scores | {"errors": float(np.mean([each.labels != data.observed.argmax(axis=2) for each in served]))}
    squared = scores["squared error"]
    return scores | {"root": squared**0.5, "unexplained": squared / (float(data.observed.var()) or 1)}
