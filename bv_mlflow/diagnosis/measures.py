"""Measures of what a model serves. Each is a loss: 0 at best, with errors that pair between models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..data.train_test import TrainTest
from ..models.messages import Served
from ..stats.losses import Loss, Squared, make_loss, title_of
from ..stats.ranking import Mask, auc_error, precision_error
from ..stats.uncertain import Uncertain, mean_of

RARE_SHARE = 0.1
LEAST_SEED_SHARE = 0.25


@dataclass(frozen=True)
class Measure:
    name: str
    kind: Literal["loss", "probabilities", "ranking", "precision", "labels", "own"]
    of: Callable[[Served], Uncertain | None]
    """None for a model that does not give what the measure needs."""
    constant: Served
    """The best prediction that ignores the features."""

    def over_seeds(self, models: Sequence[Served]) -> Uncertain | None:
        losses = self.of_each(models)
        return mean_of(losses) if losses else None

    def of_each(self, models: Sequence[Served]) -> list[Uncertain]:
        return [loss for model in models if (loss := self.of(model))]


def seed_error(draws: Sequence[Uncertain]) -> float:
    """The standard deviation of a number between seeds, beyond what the test rows cause."""
    if len(draws) < 2:
        return 0.0
    deviations = [draw - mean_of(draws) for draw in draws]
    total = sum(deviation.value**2 for deviation in deviations)
    from_test_rows = sum(deviation.error**2 for deviation in deviations)
    # A few draws often lie closer than the test rows alone would put them, which does not show that seeds are harmless.
    excess = max(total - from_test_rows, total * LEAST_SEED_SHARE)
    return float(np.sqrt(excess / (len(draws) - 1)))


def constant_of(data: TrainTest, n_rows: int, loss: Loss | None = None) -> Served:
    values = data.constant(loss or Squared(), n_rows)
    return Served(values, values.argmax(axis=2), has_probabilities=True) if data.classify else Served(values)


def loss_measure(data: TrainTest, name: str, parameter: float | None = None) -> Measure:
    loss = make_loss(name, data.widths, parameter)

    def of(served: Served) -> Uncertain | None:
        if data.classify and not served.has_probabilities:
            return None
        return data.blocks.mean(loss.of(data.observed, served.values))

    kind: Any = "probabilities" if data.classify else "loss"
    return Measure(title_of(name, parameter, data.classify), kind, of, constant_of(data, len(data.test), loss))


def classifier_measures(data: TrainTest, loss: str) -> list[Measure]:
    """Its ranking, its served labels and its probabilities."""
    constant, members = constant_of(data, len(data.test)), class_members(data)
    # Of two classes, the rarer one stands for both.
    rarest = {
        output: min((c for c in members if c[0] == output), key=lambda c: members[c].sum()) for output, _ in members
    }
    ranked = [c for c in members if data.widths[c[0]] > 2 or c == rarest[c[0]]]

    def ranking(
        error: Callable[..., Uncertain], classes: Sequence[tuple[int, int]]
    ) -> Callable[[Served], Uncertain | None]:
        def of(served: Served) -> Uncertain | None:
            if (scores := served.scores) is None or not classes:
                return None
            return mean_of(
                [error(scores[:, output, code], members[output, code], data.blocks) for output, code in classes]
            )

        return of

    def balanced_error(served: Served) -> Uncertain | None:
        return mean_of([miss_rate(served, data, *c, rows) for c, rows in members.items()]) if members else None

    measures = [Measure("ranking error (1 − ROC AUC)", "ranking", ranking(auc_error, ranked), constant)]
    if rare := [c for c in rarest.values() if data.blocks.average(members[c].astype(float)) < RARE_SHARE]:
        measures.append(
            Measure("ranking error (1 − average precision)", "precision", ranking(precision_error, rare), constant)
        )
    measures.append(Measure("label error (1 − balanced accuracy)", "labels", balanced_error, constant))
    return [*measures, loss_measure(data, "log" if loss == "log" else "squared")]


def class_members(data: TrainTest) -> dict[tuple[int, int], Mask]:
    """The test rows of each class, by its output and its position. A class needs rows both inside and outside it."""
    members = {
        (output, code): data.observed[:, output, code] == 1
        for output, width in enumerate(data.widths)
        for code in range(width)
    }
    return {
        c: rows for c, rows in members.items() if data.blocks.weights[rows].any() and data.blocks.weights[~rows].any()
    }


def miss_rate(served: Served, data: TrainTest, output: int, code: int, rows: Mask) -> Uncertain:
    """1 − recall."""
    assert served.labels is not None
    return data.blocks.mean_where((served.labels[:, output] != code) * 1.0, rows)
