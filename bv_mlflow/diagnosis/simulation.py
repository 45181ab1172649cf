"""Training sets that share nothing, for where data can be drawn at will."""

from collections.abc import Callable, Sequence
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from ..data.sample import Sample
from ..data.train_test import MAX_ROWS, TrainTest
from ..errors import BadInput
from ..stats.arrays import Rows
from .job import Stream, generator

SETS_COMPARED = 20


def draw_training_sets(
    draw: Callable[..., Any], n_train: int, n_test: int, n_sets: int, classify: bool, seed: int
) -> tuple[TrainTest, tuple[Rows, ...]]:
    """All the training sets as one table, and the rows of each."""
    if n_sets < 2 or n_train < 1 or n_sets * n_train > MAX_ROWS:
        raise BadInput(f"Ask for at least 2 training sets of at least 1 row, and {MAX_ROWS:,} rows in all at most.")

    def sample(side: str, rows: int, number: int) -> Sample:
        drawn = draw(rows, generator(seed, Stream.SIMULATION, number))
        if not isinstance(drawn, tuple) or len(drawn) != 3 or len(drawn[1]) != rows:
            raise BadInput("draw(rows, rng) must return X, y and the true values, each with that many rows.")
        return Sample.of(side, drawn[0], drawn[1], true_values=drawn[2])

    sets = [sample("training", n_train, 1 + number) for number in range(n_sets)]
    first = joblib.hash(sets[0])
    if all(joblib.hash(drawn) == first for drawn in sets[1:SETS_COMPARED]):
        raise BadInput("draw(rows, rng) gives the same rows every time, which shows no variance. Draw them from rng.")
    train = Sample(_stack([s.X for s in sets]), np.concatenate([s.y for s in sets]))
    rows = tuple(np.arange(len(train)).reshape(n_sets, n_train))
    return TrainTest(train, sample("test", n_test, 0), classify), rows


def _stack(tables: Sequence[Any]) -> Any:
    if isinstance(tables[0], pd.DataFrame | pd.Series):
        return pd.concat(tables, ignore_index=True)
    return sparse.vstack(tables, format="csr") if sparse.issparse(tables[0]) else np.concatenate(tables)
