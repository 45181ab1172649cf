"""One model's training and test rows, as they stand beside a pin."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ..options import TableOptions
from ..results.pin import Pin
from .files import Table
from .keys import digest, row_keys
from .layout import Layout, model_input, renamed
from .train_test import TrainTest


@dataclass(frozen=True)
class PinnedTable:
    """Training and test rows, typed and apart."""

    layout: Layout
    pin: Pin
    source: str
    train: pd.DataFrame
    """In an order that depends on the content alone, so that a shuffled file gives the same numbers."""
    test: pd.DataFrame
    options: TableOptions
    notes: list[str] = field(default_factory=list)

    @cached_property
    def train_hash(self) -> str:
        return digest(row_keys(self.train[self.layout.content], exact=True))

    def train_test(self) -> TrainTest:
        """As the model takes the rows."""
        layout, schema = self.layout, self.layout.schemas[0]
        train, test = (
            layout.sample(side, frame, model_input(frame, schema, layout, self.options), self.options)
            for side, frame in (("training", self.train), ("test", self.test))
        )
        return TrainTest(train, test, bool(schema.classify))

    def pinned_columns(self, names: Sequence[str]) -> dict[str, pd.Series]:
        rows = renamed(Table(self.pin.rows, "the pinned test set"), list(names)).frame
        return {name: rows[name] for name in names}
