"""One model's training and test rows, as they stand beside a pin."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ..models.messages import Column, Schema
from ..options import TableOptions
from ..results.pin import Pin
from .cells import conform
from .comparable import comparable
from .files import Table
from .keys import digest, row_keys
from .layout import Layout, lay_out, model_input, renamed
from .names import find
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
    unstored: Table | None = None
    """The pinned rows' cells in the columns that only the user's file has. They are never published."""

    @cached_property
    def train_hash(self) -> str:
        return self._hash(self.train[self.layout.content])

    @cached_property
    def test_hash(self) -> str:
        """Unlike the pin's own hash, this covers the columns of this model, and the order of the rows."""
        return self._hash(self.test[[*self.layout.content, *self.layout.roles.true_values_column]])

    def _hash(self, rows: pd.DataFrame) -> str:
        """The spelling of a time counts only for a model that takes it."""
        features = [column.name for column in self.layout.features]
        times = [name for name in self.layout.roles.time_column if name not in features]
        return digest(row_keys(rows.assign(**comparable(self.options, rows[times])[0]), exact=True))

    def train_test(self) -> TrainTest:
        """As the model takes the rows."""
        layout, schema = self.layout, self.layout.schemas[0]
        train, test = (
            layout.sample(side, frame, model_input(frame, schema, layout, self.options), self.options)
            for side, frame in (("training", self.train), ("test", self.test))
        )
        return TrainTest(train, test, bool(schema.classify), target=layout.roles.target)

    @property
    def pinned_rows(self) -> Table:
        """With every column of the pin, and those that the user's file adds."""
        added = self.test[[name for name in self.test if find(name, list(self.pin.rows)) is None]]
        unstored = [self.unstored.frame.drop(columns=list(added), errors="ignore")] if self.unstored else []
        return Table(pd.concat([self.pin.rows, added, *unstored], axis=1), "the pinned test set")

    def pinned_columns(self, names: Sequence[str]) -> dict[str, pd.Series]:
        rows = renamed(self.pinned_rows, list(names)).frame
        columns = {name: rows[name] for name in names}
        for name in names:
            if self.unstored and (header := find(name, self.unstored.headers)):
                columns[name] = conform(self.unstored, [Column(header)], self.options, strict=False)[header].rename(
                    name
                )
        return columns

    def for_serving(self, schema: Schema) -> "PinnedTable":
        """For another model, which can only serve. The pinned rows stand on both sides, so nothing may be fitted."""
        rows, info = self.pinned_rows, self.pin.info
        layout = lay_out(rows, [schema], self.options, info.roles, info.features)
        test, _ = layout.typed(rows, self.options, test=True)
        return PinnedTable(layout, self.pin, rows.source, test, test, self.options, unstored=self.unstored)
