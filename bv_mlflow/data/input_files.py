"""From the user's files and a model's pin to training and test rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import BadInput
from ..models.messages import Column, Schema
from ..options import TableOptions
from ..results.pin import Pin, PinInfo
from .cells import conform
from .files import Table
from .keys import content_hash, identifiers, row_keys
from .layout import Layout, lay_out, renamed
from .names import as_names, find, is_index
from .pinned import CONTROLS, pinned_rows_in, rows_of_pin
from .pinned_table import PinnedTable
from .sample import Sample, apart_from, held_out_rows

MOST_GUESSED_CLASSES = 20
ENOUGH_NEW_ROWS = 0.25
"""As a share of the pin. Fewer newer rows than this are pinned together with the latest of the old ones."""
PINNED = "the pinned test set (change it with `bv-mlflow pin --replace`)"

ReadTable = Callable[[Any, Collection[str], str | None], Table]
"""From a source, the column names to expect in it, and its encoding."""


class InputFiles:
    """The files of one command, each read once."""

    def __init__(self, read: ReadTable, data: Any, test_data: Any, options: TableOptions) -> None:
        self._read_table, self._options = read, options
        self._sources, self._tables = {"data": data, "test": test_data}, dict[str, Table]()

    def for_each(self, schemas: Sequence[Schema], pin: Pin | None) -> list[PinnedTable]:
        """A model's rows depend on no other model. Only a new pin is made with the columns of them all."""
        distinct = [schema for at, schema in enumerate(schemas) if schema not in schemas[:at]]
        if pin is None and len(distinct) > 1:
            pin = self.with_pin(distinct, None).pin
        tables = [self.with_pin([schema], pin) for schema in distinct]
        return [tables[distinct.index(schema)] for schema in schemas]

    def with_pin(self, schemas: Sequence[Schema], pin: Pin | None, origin: Any = "cut") -> PinnedTable:
        """Without a pin, makes one, which is not stored yet."""
        options, test_data = self._options, self._read("test", schemas, pin)
        data = self._read("data", schemas, pin) or test_data
        assert data is not None
        layout = lay_out(data, schemas, options, pin.info.roles if pin else None, pin.info.features if pin else ())
        frame, data = layout.typed(data, options, test=pin is None and test_data is None)
        order = np.argsort(row_keys(frame[layout.content]), kind="stable")
        sample = layout.sample("training", frame, frame[[]], options)  # no features, so that taking rows is cheap
        if sample.time is not None:
            order = order[np.argsort(sample.time[order], kind="stable")]

        is_cut_here = pin is None and test_data is None
        if is_cut_here:
            pin, order = self._cut(layout, data, frame, sample.take(order), order, origin)
        elif pin is None:
            assert test_data is not None
            pin = self._pin(layout, *layout.typed(test_data, options, test=True, like=frame), origin="test-data")
        test = self._typed_pin(layout, pin, frame)
        if test_data is not None and pin.info.run_id:
            columns = [*layout.content, *layout.roles.true_values_column]
            given, _ = layout.typed(test_data, options, test=True, like=frame)
            if content_hash(given[columns]) != content_hash(test[columns]):
                raise BadInput(
                    f"{test_data.source} is not the test set that is pinned to this model, {pin.info.hash}. Leave out "
                    "--test-data to use that one, or change it on purpose with `bv-mlflow pin --replace`."
                )
        keep, notes = self._to_train_on(layout, pin, frame, sample, test, already_cut=is_cut_here)
        return PinnedTable(layout, pin, data.source, frame.take(order[keep[order]]), test, options, notes)

    def newest_pin(self, table: PinnedTable) -> Pin | None:
        """Where the data goes on past a pin in time: a pin of its newest rows, which is not stored yet."""
        layout, options, pin = table.layout, self._options, table.pin
        if not layout.roles.time_column or "test" in self._tables:
            return None
        frame, data = layout.typed(self._tables["data"], options, test=False)
        time, pinned = (layout.sample("training", rows, rows[[]], options).time for rows in (frame, table.test))
        assert time is not None and pinned is not None
        if not (n_new := int(np.sum(time > pinned.max()))):
            return None

        n_rows = min(n_new, max(round(options.test_size * len(time)), 1))
        if n_new < ENOUGH_NEW_ROWS * pin.info.n_rows:
            n_rows = min(pin.info.n_rows, len(time) // 2)
        newest = np.flatnonzero(time >= np.sort(time)[-n_rows])
        newest = newest[np.lexsort([row_keys(frame.iloc[newest][layout.content]), time[newest]])]
        rows, data = layout.typed(replace(data, frame=data.frame.iloc[newest]), options, test=True, like=frame)
        return self._pin(layout, rows, data, "newest", repeats_are_meant=pin.info.repeats_are_meant)

    def unused_columns(self, table: PinnedTable) -> pd.DataFrame:
        """The training rows' cells in the columns that play no part."""
        data = renamed(self._tables["data"], table.layout.content)
        used = {*table.layout.content, *table.layout.roles.names()}
        return data.frame.loc[
            table.train.index, [name for name in data.headers if name not in used and not is_index(name)]
        ]

    def lacks(self, schema: Schema) -> list[str]:
        """The columns that this model takes, and that the training rows no longer have."""
        return [column.name for column in schema.columns if find(column.name, self._tables["data"].headers) is None]

    def remaining(self, tables: PinnedTable) -> Table:
        """The training rows as the data has them: in its order, and with all its columns."""
        data = self._tables["data"]
        return replace(data, frame=data.frame.loc[tables.train.index.sort_values()])

    def _read(self, which: str, schemas: Sequence[Schema], pin: Pin | None) -> Table | None:
        if which not in self._tables and self._sources[which] is not None:
            expected = [column.name for schema in schemas for column in schema.columns]
            expected += [*as_names(self._options.target), *(pin.info.features + pin.info.roles.names() if pin else ())]
            self._tables[which] = self._read_table(self._sources[which], expected, self._options.encoding)
        return self._tables.get(which)

    def _typed_pin(self, layout: Layout, pin: Pin, frame: pd.DataFrame) -> pd.DataFrame:
        """A column that the pin lacks comes from the data, if that holds every pinned row."""
        stored, options = Table(pin.rows, PINNED), self._options
        added = [column.name for column in layout.features if find(column.name, stored.headers) is None]
        if added:
            known = layout.without(added)
            test, _ = known.typed(stored, options, test=True, like=frame)
            if (positions := rows_of_pin(frame[known.content], test[known.content])) is not None:
                return pd.concat([test, frame[added].iloc[positions].set_axis(test.index)], axis=1)
        return layout.typed(stored, options, test=True, like=frame)[0]

    def _cut(
        self, layout: Layout, data: Table, frame: pd.DataFrame, sample: Sample, order: Any, origin: Any
    ) -> tuple[Pin, Any]:
        """`sample` holds the rows of `frame` in `order`."""
        options, classify = self._options, layout.schemas[0].classify
        if classify is None:
            classify = sample.y.dtype.kind not in "iuf" or len(pd.unique(sample.y.ravel())) <= MOST_GUESSED_CLASSES
        held = held_out_rows(sample, classify, options.test_size, options.seed)
        left = np.delete(order, held)
        n_remaining = int(np.delete(apart_from(sample.take(held), sample), held).sum())
        controls = frame.take(left[:: max(len(left) // CONTROLS, 1)])
        return self._pin(layout, frame.take(order[held]), data, origin, controls, n_remaining), left

    def _pin(
        self, layout: Layout, rows: pd.DataFrame, table: Table, origin: Any,
        controls: pd.DataFrame | None = None, n_remaining: int | None = None, repeats_are_meant: bool = False,
    ) -> Pin:  # fmt: skip
        sample = layout.sample("test", rows, rows, self._options)
        info = PinInfo(
            hash=content_hash(rows[[*layout.content, *layout.roles.true_values_column]]),
            origin=origin,
            source=table.source,
            roles=layout.roles,
            features=[column.name for column in layout.features],
            n_rows=len(rows),
            n_remaining=n_remaining,
            repeats_are_meant=repeats_are_meant or self._options.repeats_are_meant,
            cut_off=None if sample.time is None else str(sample.time.min()),
        )
        controls = rows.iloc[:0] if controls is None else controls
        whole = _with_other_columns(pd.concat([rows, controls]), table, self._options).reset_index(drop=True)
        return Pin(info, whole.iloc[: len(rows)], whole.iloc[len(rows) :])

    def _to_train_on(
        self, layout: Layout, pin: Pin, frame: pd.DataFrame, sample: Sample, test: pd.DataFrame, already_cut: bool
    ) -> tuple[Any, list[str]]:
        roles, options = layout.roles, self._options
        keep, notes = apart_from(layout.sample("test", test, test, options), sample), []
        if (dropped := int((~keep).sum()) - (len(test) if pin.info.origin != "test-data" else 0)) > 0:
            notes.append(
                f"{dropped:,} more rows were not trained on: they are in a pinned group, or not before the pinned rows."
            )
        if roles.id_column:
            ids, pinned = (identifiers(table[roles.id_column[0]]) for table in (frame, test))
            if pinned.isna().any():
                raise BadInput(f"Some pinned rows have no {roles.id_column[0]!r}. Give an id that is always filled.")
            known = ids.isin(pinned).to_numpy()
            if known.any() or pin.info.origin == "test-data":
                return keep & ~known, notes
        if pin.info.origin != "test-data" and not (already_cut or roles.group_column or roles.time_column):
            known = layout.without([name for name in layout.content if find(name, list(pin.rows)) is None])
            controls, _ = known.typed(Table(pin.controls, PINNED), options, test=False, like=frame)
            pinned_rows, note = pinned_rows_in(pin.info, *(table[known.content] for table in (frame, test, controls)))
            return keep & ~pinned_rows, [*notes, note] if note else notes
        return keep, notes


def _with_other_columns(rows: pd.DataFrame, table: Table, options: TableOptions) -> pd.DataFrame:
    """A later version may take columns that this one does not, and slices may name them."""
    names = [name for name in table.headers if name in rows or not is_index(name)]
    others = replace(table, frame=table.frame.loc[rows.index, [name for name in names if name not in rows]])
    typed = conform(others, [Column(name) for name in others.headers], options, strict=False)
    return pd.concat([rows, typed], axis=1)[names]
