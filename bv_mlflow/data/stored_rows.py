"""A pin's rows as one model takes them. Columns that the pin does not store come from a file that has those rows."""

from dataclasses import replace

import pandas as pd

from ..errors import BadInput
from ..options import TableOptions
from ..results.pin import Pin
from .comparable import comparable
from .files import Table
from .keys import identifiers, row_keys
from .layout import Layout
from .names import find, is_index
from .pinned import rows_of_pin

PINNED = "the pinned test set (change it with `bv-mlflow pin --replace`)"


def as_stored(layout: Layout, pin: Pin) -> Layout:
    """Without the columns that the pin lacks."""
    lacking = _lacking(layout, pin)
    ids = [name for name in layout.roles.id_column if name not in lacking]
    return replace(layout.without(lacking), roles=layout.roles.model_copy(update={"id_column": ids}))


def stored_rows(
    layout: Layout, pin: Pin, frame: pd.DataFrame, file: Table, options: TableOptions, is_test_file: bool
) -> tuple[pd.DataFrame, Table | None]:
    """The typed rows, and their cells in the file's other columns. `frame` holds the file's typed columns."""
    known, lacking = as_stored(layout, pin), _lacking(layout, pin)
    test, _ = known.typed(Table(pin.rows, PINNED), options, test=True, like=frame)
    others = [n for n in file.headers if n not in frame and not is_index(n) and find(n, list(pin.rows)) is None]
    if not (lacking or others):
        return test, None

    # Where rows repeat, training rows may equal those of a test file by chance.
    may_be_chance = pin.info.origin == "test-data" and not is_test_file and _repeats(test[known.content])
    if may_be_chance or (rows := _find(known, frame, test, options)) is None:
        if lacking:
            flag = "--test-data" if pin.info.origin == "test-data" else "--data"
            raise BadInput(
                f"There is no column {lacking[0]!r} in the pinned test set, and {file.source} does not hold every "
                f"pinned row to take it from. Give {flag} that does, or pin again with `bv-mlflow pin --replace`."
            )
        return test, None
    added, cells = (part.set_axis(test.index) for part in (frame.loc[rows, lacking], file.frame.loc[rows, others]))
    return pd.concat([test, added], axis=1), Table(cells, file.source, file.separator)


def _lacking(layout: Layout, pin: Pin) -> list[str]:
    names = dict.fromkeys([*(column.name for column in layout.features), *layout.roles.id_column])
    return [name for name in names if find(name, list(pin.rows)) is None]


def _repeats(rows: pd.DataFrame) -> bool:
    return bool(pd.Series(row_keys(rows)).duplicated().any())


def _find(known: Layout, frame: pd.DataFrame, test: pd.DataFrame, options: TableOptions) -> pd.Index | None:
    for name in known.roles.id_column:
        ids, pinned = (identifiers(table[name]).to_frame() for table in (frame, test))
        if ids[name].is_unique and (rows := rows_of_pin(ids, pinned)) is not None:
            return rows
    return rows_of_pin(*comparable(options, frame[known.content], test[known.content]))
