"""Signs that the test rows are easier for a model than fresh rows would be."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..data.keys import row_keys, sample_keys
from ..data.text import as_text
from ..data.train_test import TrainTest
from ..models.columns import as_frame, as_numbers, is_number, is_prose
from ..models.messages import NO_ROWS, UNCHANGED, Fit, Refit, Served
from ..stats.arrays import Array, Rows, divide
from ..stats.losses import make_loss
from ..stats.terms import negligible
from ..stats.uncertain import MAX_BLOCKS, Blocks
from .job import MAX_SEED, Job, Stream
from .regions import named_features

LEAST_ENTITIES = 20
LEAST_REPEATED = 0.02
"""The share of the rows that must be repeats for them to matter."""
MOST_COLUMNS_TRIED = 3
HELD_OUT_ENTITIES, SCORED_OF_EACH = 0.35, 0.3
MOST_ROWS_SCORED = 20_000
HARMFUL = 1.05
CHANCE = 0.002
BEYOND_COINCIDENCE = 5
"""Rows are duplicates if they repeat this many times as often as their columns' own values would make them."""
SAME_OUTCOME = 0.9
GIVES_AWAY, GIVES_AWAY_IF_NEW = 0.002, 0.2
"""One column's loss, as a share of a constant's; or for a column that is new, of the champion's."""
BINS = 64


def memorised_repeats(job: Job, unused: pd.DataFrame) -> Iterator[str]:
    """Entities or rows that stand on both sides of the split, if the model does worse on those that it has not seen."""
    data = job.data
    if (duplicates := _duplicates(job)) is not None and (rise := _rise_when_unseen(job, duplicates)):
        yield (
            f"The table holds duplicate rows, and the loss is {rise:.0%} higher where no copy was trained on. "
            "Remove the duplicates and pin again, or give --group-column none if it will serve such rows."
        )
    if data.train.groups is not None or data.train.time is not None:  # the split is then as serving will be
        return
    codes = {str(name): _entities(column) for name, column in unused.items()}
    chances = {name: _chance_of_no_effect(job, of_row) for name, of_row in codes.items() if _repeats(of_row)}
    for name in sorted((name for name in chances if chances[name] < CHANCE), key=chances.__getitem__)[
        :MOST_COLUMNS_TRIED
    ]:
        if rise := _rise_when_unseen(job, codes[name]):
            yield (
                f"Values of {name!r} repeat across the split, and the loss is {rise:.0%} higher on those that were not "
                f"trained on. Pin again with `--replace --group-column {name}`, or give --group-column none if it will "
                "serve known ones."
            )
            return


def _entities(column: pd.Series) -> Rows:
    """Each gap is an entity of its own."""
    codes = pd.factorize(as_text(column).replace("", np.nan))[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _repeats(of_row: Rows) -> bool:
    sizes = np.bincount(of_row)
    return bool(np.sum(sizes > 1) >= LEAST_ENTITIES and sizes[sizes > 1].sum() >= LEAST_REPEATED * len(of_row))


def _chance_of_no_effect(job: Job, of_row: Rows) -> float:
    """The p-value of a one-way analysis of variance: what says nothing of the outcome is not worth memorising."""
    y = job.data.targets(job.data.train.y).reshape(len(of_row), -1)
    y = y[:, np.argmax(y.var(axis=0))] if job.data.classify else pd.Series(y[:, 0]).rank().to_numpy()
    sizes = np.bincount(of_row)
    means = (np.bincount(of_row, y) / sizes)[of_row]
    between, within = len(sizes) - 1, len(y) - len(sizes)
    return float(
        fdtrc(
            between,
            within,
            divide(np.sum((means - y.mean()) ** 2) / between, np.sum((y - means) ** 2) / within, np.inf),
        )
    )


def _duplicates(job: Job) -> Rows | None:
    """None where repeats are honest: among a few categories, or where equal features have other outcomes too."""
    train = job.data.train
    features = as_frame(train.X)
    of_row = pd.factorize(sample_keys(features, train.y))[0]
    if not _repeats(of_row):
        return None
    rng = job.rng(Stream.LEAKS)
    shuffled = pd.DataFrame(
        {name: column.take(rng.permutation(len(column))).array for name, column in features.items()}
    )

    def share_repeated(keys: Any) -> float:
        return 1 - len(pd.unique(keys)) / len(keys)

    repeated, by_features = share_repeated(of_row), share_repeated(row_keys(features))
    # One column shuffled is the same column, but documents never repeat by coincidence.
    by_coincidence = (
        share_repeated(row_keys(shuffled)) if features.shape[1] > 1 or not is_prose(features.iloc[:, 0]) else 0
    )
    return of_row if repeated > BEYOND_COINCIDENCE * by_coincidence and repeated > SAME_OUTCOME * by_features else None


def _rise_when_unseen(job: Job, of_row: Rows) -> float | None:
    """Scores rows of some entities twice: by a refit that saw their other rows, and by one that saw none."""
    data, rng = job.data, job.rng(Stream.LEAKS, 1)
    sizes = np.bincount(of_row)
    is_held_out = ((sizes > 1) & (rng.random(len(sizes)) < HELD_OUT_ENTITIES))[of_row]
    order = rng.permutation(len(of_row))
    position = np.empty(len(of_row), int)
    position[order] = pd.Series(of_row[order]).groupby(of_row[order]).cumcount()
    is_scored = is_held_out & (position < SCORED_OF_EACH * sizes[of_row])

    unseen = np.flatnonzero(~is_held_out)
    seen = np.sort(rng.choice(np.flatnonzero(~is_scored), len(unseen), replace=False))
    scored = np.flatnonzero(is_scored)
    scored = scored[job.subset(len(scored), MOST_ROWS_SCORED)]
    seed = int(rng.integers(MAX_SEED))
    fits = list(job.pool.attempt(Refit(UNCHANGED, rows, seed, NO_ROWS, scored) for rows in (unseen, seen)))

    loss, observed = job.scoring.loss, data.targets(data.train.y[scored])
    blocks = Blocks(pd.factorize(of_row[scored])[0] % MAX_BLOCKS, np.ones(len(scored)))
    losses = [blocks.mean(loss.of(observed, fit.train)) for fit in fits if isinstance(fit, Fit)]
    if len(losses) < 2:
        return None
    rise = losses[0].log_ratio(losses[1], negligible(losses[0].value))
    is_harmful = rise.value > np.log(HARMFUL) and rise.interval(1 - 2 * CHANCE)[0] > 0
    return float(np.expm1(rise.value)) if is_harmful else None


def label_copies(
    data: TrainTest, served: Sequence[Served], champion: Sequence[Served], is_known: Sequence[bool]
) -> Iterator[int]:
    """The positions of the columns that alone take the loss almost to zero. The champion takes the known ones."""
    loss = make_loss("squared", data.widths)

    def loss_of(values: Array) -> float:
        return data.blocks.average(loss.of(data.observed, values))

    constant = loss_of(data.constant(loss, len(data.test)))
    own, before = (float(np.mean([loss_of(each.values) for each in side] or [constant])) for side in (served, champion))
    before = min(before, constant)
    if own >= GIVES_AWAY_IF_NEW * before:
        return
    train, test, targets = named_features(data.train.X), named_features(data.test.X), data.targets(data.train.y)
    for position, name in enumerate(train.columns):
        limit = GIVES_AWAY_IF_NEW * before if champion and not is_known[position] else GIVES_AWAY * constant
        if min(map(loss_of, _from_one_column(train[name], test[name], targets))) < limit:
            yield position


def _from_one_column(train: pd.Series, test: pd.Series, targets: Array) -> Iterator[Array]:
    """The outcome's mean in each bin of the column, and for numbers also a straight line."""
    flat, both = targets.reshape(len(targets), -1), pd.concat([train, test], ignore_index=True)
    codes = pd.factorize(both, use_na_sentinel=False)[0]
    if is_number(train) and codes.max() >= BINS:
        values = as_numbers(both)
        codes = np.searchsorted(np.nanquantile(values, np.arange(1, BINS) / BINS), values) + np.isnan(values)
        line = np.column_stack([np.ones(len(values)), np.nan_to_num(values - np.nanmean(values))])
        yield (line[len(train) :] @ np.linalg.lstsq(line[: len(train)], flat, rcond=None)[0]).reshape(
            -1, *targets.shape[1:]
        )
    means = pd.DataFrame(flat).groupby(codes[: len(train)]).mean().reindex(codes[len(train) :])
    yield means.fillna(pd.Series(flat.mean(axis=0))).to_numpy().reshape(-1, *targets.shape[1:])
