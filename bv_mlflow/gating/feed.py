"""Telling a broken feed from drift. Both make the newest rows unlike the old, and a broken one must not be pinned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.train_test import TrainTest
from ..diagnosis.measures import classifier_measures, constant_of
from ..diagnosis.regions import named_features
from ..models.messages import Objective, Served
from ..results.decision import GateCheck
from ..stats.losses import make_loss
from ..stats.ranking import Mask
from ..stats.terms import negligible
from ..stats.uncertain import Uncertain
from .rivalry import LEAST_RANKING_ERROR, LEAST_TEST_ROWS, LossChange, undecided

LEAP = 15
"""Drift has been seen to raise a champion's loss 7 times in two years, and a wrong unit 700 times."""
MUCH_WORSE = 1.5
SHARE_JUMP = 1.5
GAP_JUMP = 0.5
CONFIDENCE = 0.999
CONFIRM = "Look at the new rows. If they are sound, pin them with `bv-mlflow pin --replace`, and gate again."


@dataclass(frozen=True)
class OldPin:
    """The pin that the newest rows would replace."""

    data: TrainTest
    candidate: Served | None
    champion: Sequence[Served]
    """Its own predictions, and a refit's, which are not flattered by having seen these rows."""


def feed_checks(old: OldPin, new: TrainTest, champion_on_new: Served | None, objective: Objective) -> list[GateCheck]:
    assert old.data.test.time is not None and new.test.time is not None
    is_new = new.test.time > old.data.test.time.max()
    faults = [*_jumps_in_classes(old.data, new, is_new), *_jumps_in_gaps(old.data, new, is_new)]

    loss = make_loss(objective.loss, new.widths, objective.parameter)

    def on_old(served: Served) -> Uncertain:
        return old.data.blocks.mean(loss.of(old.data.observed, served.values))

    if old.champion:
        before = max(map(on_old, old.champion), key=lambda each: each.value)
        least = negligible(on_old(constant_of(old.data, len(old.data.test), loss)).value)
        if champion_on_new:
            now = new.blocks.mean_where(loss.of(new.observed, champion_on_new.values), is_new)
            if (leap := now.value / max(before.value, least)) > LEAP:
                faults.append(f"The champion's loss is {leap:,.0f} times as high on the new rows as on the old pin.")
        # Class weights change a classifier's loss on purpose, and the shares of its classes are checked above.
        if old.candidate and not new.classify:
            change = LossChange(on_old(old.candidate).log_ratio(before, least), scale=1)
            if 1 + change.value > MUCH_WORSE and change.interval(CONFIDENCE)[0] > 0:
                faults.append(f"On the old pin, the candidate's loss is {change.value:.0%} above the champion's.")
        elif old.candidate and (fault := _ranks_old_rows_badly(old)):
            faults.append(fault)

    name = "The newest rows follow on from the old"
    return [undecided(name, f"{fault} {CONFIRM}") for fault in faults] or [GateCheck(name=name, outcome="passed")]


def _ranks_old_rows_badly(old: OldPin) -> str:
    assert old.candidate is not None
    ranking = classifier_measures(old.data, "squared")[0]
    now, before = ranking.of(old.candidate), [loss for served in old.champion if (loss := ranking.of(served))]
    if now is None or not before:
        return ""
    change = LossChange(now.log_ratio(max(before, key=lambda each: each.value), LEAST_RANKING_ERROR), scale=1)
    is_much_worse = 1 + change.value > MUCH_WORSE and change.interval(CONFIDENCE)[0] > 0
    return (
        f"On the old pin, the candidate's ranking error is {change.value:.0%} above the champion's."
        if is_much_worse
        else ""
    )


def _jumps_in_classes(old: TrainTest, new: TrainTest, is_new: Mask) -> Iterator[str]:
    """As when recent positives are not reported yet, which hardly moves any loss."""
    n_old, n_new = len(old.test), int(is_new.sum())
    for output, classes in enumerate(new.classes or ()):
        for label in classes:
            before = np.mean(old.test.y.reshape(n_old, -1)[:, output] == label)
            now = np.mean(new.test.y[is_new].reshape(n_new, -1)[:, output] == label)
            pooled = (before * n_old + now * n_new) / (n_old + n_new)
            jump = Uncertain(abs(now - before), own=float(np.sqrt(pooled * (1 - pooled) * (1 / n_old + 1 / n_new))))
            if (
                max(before, now) > SHARE_JUMP * min(before, now)
                and jump.interval(1 - (1 - CONFIDENCE) / len(classes))[0] > 0
            ):
                yield f"The class {str(label)!r} is {now:.1%} of the new rows, and was {before:.1%} of the old pin."
                break


def _jumps_in_gaps(old: TrainTest, new: TrainTest, is_new: Mask) -> Iterator[str]:
    before, now = named_features(old.test.X).isna().mean(), named_features(new.test.X)[is_new].isna().mean()
    if is_new.sum() >= LEAST_TEST_ROWS:
        for name in now.index[now - before > GAP_JUMP][:1]:
            yield f"{name!r} is empty in {now[name]:.0%} of the new rows, and was in {before[name]:.0%} of the old pin."
