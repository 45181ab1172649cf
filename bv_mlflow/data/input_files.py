"""From the user's files and a model's pin to training and test rows."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BadInput
from ..models.messages import Column, Schema
from ..options import TableOptions
from ..results.pin import Pin, PinInfo
from ..stats.arrays import Rows
from .cells import conform
from .comparable import comparable
from .files import Table
from .keys import Keys, content_hash, identifiers, row_keys
from .layout import Layout, lay_out, renamed
from .names import as_names, find, fold, is_index
from .pinned import CONTROLS, copies_of_test_file, pinned_rows_in, sharing_an_id
from .pinned_table import PinnedTable
from .sample import Sample, apart_from, held_out_rows, holds_classes
from .stored_rows import PINNED, as_stored, stored_rows

ENOUGH_NEW_ROWS = 0.25
"""As a share of the pin. Fewer newer rows than this are pinned together with the latest of the old ones."""

ReadTable = Callable[[Any, Collection[str], str | None], Table]
"""From a source, the column names to expect in it, and its encoding."""


class InputFiles:
    """The files of one command, each read once."""

    def __init__(
        self, read: ReadTable, data: Any, test_data: Any, options: TableOptions, published: Sequence[str] | None = None
    ) -> None:
        """A new pin stores the columns that have a part, and those in `published`. None is all of them."""
        self._read_table, self._options, self._published = read, options, published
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
        order = np.argsort(self._keys(frame[layout.content]), kind="stable")
        sample = layout.sample("training", frame, frame[[]], options)  # no features, so that taking rows is cheap
        if sample.time is not None:
            order = order[np.argsort(sample.time[order], kind="stable")]

        # Of rows that look the same, the first are taken for the pinned ones, which must not depend on other columns.
        mixed = np.random.default_rng(0).permutation(order)
        is_cut_here = pin is None and test_data is None
        given = layout.typed(test_data, options, test=True, like=frame) if test_data else None
        if pin is None and given:
            pin = self._pin(layout, *given, origin="test-data")
        elif pin is None:
            pin, order = self._cut(layout, data, frame, sample.take(order), order, origin)
        if given and pin.info.run_id:
            self._require_pinned(layout, pin, *given)
        test, unstored = stored_rows(layout, pin, *(given or (frame.take(mixed), data)), options, bool(given))

        keep, notes = self._to_train_on(layout, pin, frame, sample, test, mixed, already_cut=is_cut_here)
        return PinnedTable(layout, pin, data.source, frame.take(order[keep[order]]), test, options, notes, unstored)

    def headers(self, schemas: Sequence[Schema]) -> list[str]:
        table = self._read("data", schemas, None) or self._read("test", schemas, None)
        assert table is not None
        return table.headers

    def using(self, options: TableOptions) -> Self:
        """The same files under other options, without reading them again."""
        other = copy(self)
        other._options = options
        return other

    def suit(self, schema: Schema, pin: Pin | None) -> bool:
        """Whether the files have the columns that this model takes."""
        table = self._read("data", [schema], pin) or self._read("test", [schema], pin)
        assert table is not None
        try:
            lay_out(table, [schema], self._options, pin.info.roles if pin else None, pin.info.features if pin else ())
        except BadInput:
            return False
        return True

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
        newest = newest[np.lexsort([self._keys(frame.iloc[newest][layout.content]), time[newest]])]
        rows, data = layout.typed(replace(data, frame=data.frame.iloc[newest]), options, test=True, like=frame)
        return self._pin(layout, rows, data, "newest", follows=pin)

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
        data, train, layout = self._tables["data"], tables.train.sort_index(), tables.layout
        # A run leaves such rows in, and reports a mismatch: by then the model may have been trained on them.
        if tables.pin.info.origin == "test-data":
            content = as_stored(layout, tables.pin).content
            train = train[~copies_of_test_file(*comparable(self._options, train[content], tables.test[content]))]
        return replace(data, frame=data.frame.loc[train.index])

    def _read(self, which: str, schemas: Sequence[Schema], pin: Pin | None) -> Table | None:
        if which not in self._tables and self._sources[which] is not None:
            expected = [column.name for schema in schemas for column in schema.columns]
            expected += [*as_names(self._options.target), *(pin.info.features + pin.info.roles.names() if pin else ())]
            self._tables[which] = self._read_table(self._sources[which], expected, self._options.encoding)
        return self._tables.get(which)

    def _keys(self, rows: pd.DataFrame) -> Keys:
        return row_keys(comparable(self._options, rows)[0])

    def _require_pinned(self, layout: Layout, pin: Pin, given: pd.DataFrame, file: Table) -> None:
        known = as_stored(layout, pin)
        columns = [*known.content, *known.roles.true_values_column]
        test, _ = known.typed(Table(pin.rows, PINNED), self._options, test=True, like=given)
        if len(set(map(content_hash, comparable(self._options, given[columns], test[columns])))) > 1:
            raise BadInput(
                f"{file.source} is not the test set that is pinned to this model, {pin.info.hash}. Leave out "
                "--test-data to use that one, or change it on purpose with `bv-mlflow pin --replace`."
            )

    def _cut(
        self, layout: Layout, data: Table, frame: pd.DataFrame, sample: Sample, order: Any, origin: Any
    ) -> tuple[Pin, Any]:
        """`sample` holds the rows of `frame` in `order`."""
        options, classify = self._options, layout.schemas[0].classify
        if classify is None:
            classify = holds_classes(sample.y)
        held = held_out_rows(sample, classify, options.test_size, options.seed)
        left = np.delete(order, held)
        n_remaining = int(np.delete(apart_from(sample.take(held), sample), held).sum())
        controls = frame.take(left[:: max(len(left) // CONTROLS, 1)])
        return self._pin(layout, frame.take(order[held]), data, origin, controls, n_remaining), left

    def _pin(
        self, layout: Layout, rows: pd.DataFrame, table: Table, origin: Any,
        controls: pd.DataFrame | None = None, n_remaining: int | None = None, follows: Pin | None = None,
    ) -> Pin:  # fmt: skip
        sample = layout.sample("test", rows, rows, self._options)
        info = PinInfo(
            hash=content_hash(comparable(self._options, rows[[*layout.content, *layout.roles.true_values_column]])[0]),
            origin=origin,
            source=table.source,
            roles=layout.roles,
            features=[column.name for column in layout.features],
            n_rows=len(rows),
            n_remaining=n_remaining,
            repeats_are_meant=self._options.repeats_are_meant or bool(follows and follows.info.repeats_are_meant),
            cut_off=None if sample.time is None else str(sample.time.min()),
        )
        controls = rows.iloc[:0] if controls is None else controls
        wanted = table.headers if self._published is None else [*self._published, *(follows.rows if follows else ())]
        whole = _with_columns(pd.concat([rows, controls]), wanted, table, self._options).reset_index(drop=True)
        return Pin(info, whole.iloc[: len(rows)], whole.iloc[len(rows) :])

    def _to_train_on(
        self, layout: Layout, pin: Pin, frame: pd.DataFrame, sample: Sample, test: pd.DataFrame, mixed: Rows,
        already_cut: bool,
    ) -> tuple[Any, list[str]]:  # fmt: skip
        roles, options = layout.roles, self._options
        keep, notes = apart_from(layout.sample("test", test, test, options), sample), []
        if (dropped := int((~keep).sum()) - (len(test) if pin.info.origin != "test-data" else 0)) > 0:
            notes.append(
                f"{dropped:,} more rows were not trained on: they are in a pinned group, or not before the pinned rows."
            )
        if roles.id_column:
            known, note = self._with_pinned_ids(roles.id_column[0], pin, frame, test, keep)
            if known.any() or pin.info.origin == "test-data":
                return keep & ~known, [*notes, note] if note else notes
        if pin.info.origin != "test-data" and not (already_cut or roles.group_column or roles.time_column):
            stored = as_stored(layout, pin)
            controls, _ = stored.typed(Table(pin.controls, PINNED), options, test=False, like=frame)
            tables = frame[stored.content].take(mixed), test[stored.content], controls[stored.content]
            pinned_rows, note = pinned_rows_in(pin.info, *comparable(options, *tables))
            keep[mixed[pinned_rows]] = False
            return keep, [*notes, note] if note else notes
        return keep, notes

    def _with_pinned_ids(
        self, name: str, pin: Pin, frame: pd.DataFrame, test: pd.DataFrame, keep: NDArray[np.bool_]
    ) -> tuple[NDArray[np.bool_], str]:
        """The rows that have a pinned id, and a note if that costs more than the pinned rows."""
        ids, pinned = (identifiers(table[name]) for table in (frame, test))
        if pinned.isna().any():
            raise BadInput(f"Some pinned rows have no {name!r}. Give an id that is always filled.")
        known = ids.isin(pinned).to_numpy()
        repeats = keep & sharing_an_id(ids, pinned)
        # Ids that came to repeat after the pin was stored must not stop every later job.
        if repeats.any() and not (pin.info.run_id and pin.info.roles.id_column == [name]):
            raise BadInput(
                f"--id-column {name!r} repeats, as with {ids[repeats].iloc[0]!r}, so {repeats.sum():,} rows that are "
                "not pinned would not be trained on. Give a column that names one row, or give this one as "
                "--group-column."
            )
        is_apart = pin.info.origin == "test-data" and "data" in self._tables
        lost = int((keep & known if is_apart else repeats).sum())
        return known, f"{lost:,} rows were not trained on: a pinned row has the same {name!r}." if lost else ""


def _with_columns(rows: pd.DataFrame, wanted: Sequence[str], table: Table, options: TableOptions) -> pd.DataFrame:
    folded = set(map(fold, wanted))
    names = [name for name in table.headers if name in rows or (fold(name) in folded and not is_index(name))]
    others = replace(table, frame=table.frame.loc[rows.index, [name for name in names if name not in rows]])
    typed = conform(others, [Column(name) for name in others.headers], options, strict=False)
    return pd.concat([rows, typed], axis=1)[names]
