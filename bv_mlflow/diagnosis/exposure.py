"""Finding out whether registered weights were trained on the test rows.

Dates cannot show that, but refits can: the weights are near to refits with those rows, or to refits without them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from ..data.train_test import TrainTest
from ..errors import RefitFailed
from ..models.messages import NO_ROWS, UNCHANGED, Change, Fit, Refit, Served
from ..results.exposure import Exposure
from ..results.measurement import Predictions
from ..stats.arrays import Array, Rows
from ..stats.uncertain import Uncertain
from .job import MAX_SEED, Job, Stream

SAME = 1e-6
"""Predictions this near to each other, as a share of the loss, come from the same model."""
LIKE_A_REFIT = 1.2
"""Weights that are no farther from the refits than this many times their gap between seeds."""
FLATTERED = 0.95
ANOTHER_SEED, LARGEST_SEED_EFFECT = 2, 0.15
"""The same, and the change in loss, for weights that are known not to have seen the test rows."""
FAR_FOR_A_SEED = 3
NEARER, CLEARLY_NEARER = 0.75, 0.5
"""A model with far more rows is nearer to any larger refit, so the first holds only where its size rules that out."""
CONFIDENCE = 0.998
MORE_ROWS = 1.15
"""Recorded sizes vary with subsampling, so only this many times the rows counts as more."""
USUAL_TRAINING_SHARE = 0.75
"""Of a table, for a model that does not record its size."""
LOSS_TOLERANCE = 0.04
OFFSET_TOLERANCE = 0.02
"""Both as a share of the refits' test loss."""
THAWED = Change("with its frozen parts refitted", "thawed")


def find_exposure(job: Job, predictions: Predictions) -> Exposure:
    data, registered, without = job.data, predictions.registered, predictions.refits
    assert registered is not None
    sizes = [refit.size for refit in without if refit.size]
    n_rows = len(data.train) * registered.size / np.mean(sizes) if registered.size and sizes else None
    has_more_rows = bool(n_rows and n_rows > MORE_ROWS * (len(data.train) + len(data.test)))

    is_frozen = job.model.description.has_frozen_parts
    found = partial(Exposure, has_more_rows=has_more_rows, has_frozen_parts=is_frozen)
    try:
        if is_frozen:  # a frozen part brings what it has seen into every refit
            without = [fit.served for fit in _refits(job, THAWED, 2, with_test_rows=False) if fit.served]
        if _is_one_of(registered, without, data):
            return found(state="unseen", has_more_rows=False)
        is_random = _seed_gap(without, data) > SAME * _loss(without, data)
        fits = _refits(job, THAWED if is_frozen else UNCHANGED, 2 if is_random else 1, True, predictions.train_rows)
    except RefitFailed:
        return found(state="unknown")

    most = NEARER if n_rows and not has_more_rows else CLEARLY_NEARER
    if _gap_ratio(registered, [fit.served for fit in fits if fit.served], without, data) > most:
        return found(state="unseen")
    if is_frozen:
        why = "its refits cannot stand in for it, since they keep its frozen parts"
    elif has_more_rows:
        why = "on more rows than its refits can have"
    else:
        why = _why_weights_differ(job, predictions, fits, n_rows)
    return found(state="seen", why_no_stand_in=why)


def is_the_same(registered: Served, refit: Served, data: TrainTest) -> bool:
    return _gap_to(registered, [refit], data).value <= SAME * _loss([refit], data)


def is_another_seed(registered: Served, refits: Sequence[Served], data: TrainTest) -> bool:
    """Whether the weights could be one more of these refits, so that the refits say what to expect of them."""
    loss = _loss(refits, data)
    is_near = _gap_to(registered, refits, data).value <= ANOTHER_SEED * _seed_gap(refits, data) + SAME * loss
    return is_near and abs(_loss([registered], data) - loss) <= LARGEST_SEED_EFFECT * loss


def unexplained_gap(registered: Served, refits: Sequence[Served], data: TrainTest) -> float:
    """How far the weights are from the refits, as a share of the loss. 0 if another seed could be as far."""
    outputs = [Served(each.values) for each in (registered, *refits)]  # margins are not in the units of the loss
    gap, loss = _gap_to(outputs[0], outputs[1:], data).value, _loss(refits, data)
    return gap / loss if loss > 0 and gap > FAR_FOR_A_SEED * _seed_gap(outputs[1:], data) else 0.0


def _refits(job: Job, change: Change, count: int, with_test_rows: bool, train_rows: Rows = NO_ROWS) -> list[Fit]:
    rows, seeds = (
        np.arange(len(job.data.train)),
        job.rng(Stream.EXPOSURE, with_test_rows).integers(MAX_SEED, size=count),
    )
    job.pool.progress.expect("Finding out what it was trained on", count * len(rows))
    refit = Refit(change, rows, 0, train_rows=train_rows, with_test_rows=with_test_rows, serve="test")
    return list(job.pool.run(replace(refit, seed=int(seed)) for seed in seeds))


def _gaps(one: Served, other: Served) -> Array:
    """The squared gap at each row, in the finest output that both have."""
    if one.margins is not None and other.margins is not None:
        return np.square(one.margins - other.margins).sum(axis=(1, 2))
    return np.square(one.values - other.values).sum(axis=(1, 2))


def _gap_to(registered: Served, refits: Sequence[Served], data: TrainTest) -> Uncertain:
    return data.blocks.mean(np.mean([_gaps(registered, refit) for refit in refits], axis=0))


def _seed_gap(refits: Sequence[Served], data: TrainTest) -> float:
    return float(np.mean([data.blocks.average(_gaps(*pair)) for pair in combinations(refits, 2)] or [0]))


def _errors(values: Array, observed: Array) -> Array:
    return np.square(values - observed).sum(axis=(1, 2))


def _loss(models: Sequence[Served], data: TrainTest) -> float:
    return float(np.mean([data.blocks.average(_errors(model.values, data.observed)) for model in models]))


def _is_one_of(registered: Served, refits: Sequence[Served], data: TrainTest) -> bool:
    loss = _loss(refits, data)
    is_near = _gap_to(registered, refits, data).value <= LIKE_A_REFIT * _seed_gap(refits, data) + SAME * loss
    return is_near and _loss([registered], data) >= FLATTERED * loss


def _gap_ratio(registered: Served, with_them: Sequence[Served], without: Sequence[Served], data: TrainTest) -> float:
    """The gap to refits with the test rows, over that to refits without them. 1, unless lower beyond chance."""
    near, far = _gap_to(registered, with_them, data), _gap_to(registered, without, data)
    if (far - near).interval(CONFIDENCE)[0] <= 0:
        return 1.0
    # Seeds part any two fits, whatever their rows.
    near_excess, far_excess = near.value - _seed_gap(with_them, data), far.value - _seed_gap(without, data)
    return min(near.value / far.value, near_excess / far_excess if far_excess > 0 else 1)


def _why_weights_differ(job: Job, predictions: Predictions, with_them: Sequence[Fit], n_rows: float | None) -> str:
    """Refits answer for the weights only if those fit the given rows as a refit on as many rows would."""
    data, registered = job.data, predictions.registered
    assert registered is not None
    train = data.train_outcomes(predictions.train_rows)
    test_share = len(data.test) / (len(data.train) + len(data.test))

    def on_all_rows(on_train: Array, on_test: Array) -> float:
        return (1 - test_share) * train.blocks.average(on_train) + test_share * data.blocks.average(on_test)

    def loss_of(on_train: Array, on_test: Array) -> float:
        return on_all_rows(_errors(on_train, train.observed), _errors(on_test, data.observed))

    own_on_train = job.model.ask("serve", predictions.train_rows).values
    own = loss_of(own_on_train, registered.values)
    inside = [loss_of(fit.train, fit.test) for fit in with_them]
    outside = _loss(predictions.refits, data)
    smaller_inside = train.blocks.average(_errors(predictions.refit_on_train, train.observed))

    # Rows that it was not trained on count with the test loss, and the others with the training loss.
    share = min(n_rows / (len(data.train) + len(data.test)), 1) if n_rows else USUAL_TRAINING_SHARE
    tolerance = LOSS_TOLERANCE * outside + np.ptp(inside)
    highest = max(share * max(inside) + (1 - share) * outside, *inside) + tolerance
    lowest = min(smaller_inside, *inside) - tolerance

    refit_mean = np.mean([np.vstack([fit.train, fit.test]).mean(axis=0) for fit in with_them], axis=0)
    offset = np.square(np.vstack([own_on_train, registered.values]).mean(axis=0) - refit_mean).sum()
    if lowest <= own <= highest and offset <= OFFSET_TOLERANCE * outside:
        return ""
    return "its weights do not fit the given rows as its refits do, so those cannot stand in for it"
