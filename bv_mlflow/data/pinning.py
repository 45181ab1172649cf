"""What `pin` settles before it stores anything, often with no model to say what the columns hold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ..errors import BadInput, listing
from ..options import TableOptions
from ..results.pin import PinInfo
from .cells import LOOKS_NUMERIC
from .names import find
from .pinned_table import PinnedTable
from .sample import FEW_VALUES, MIN_TEST_UNITS, MIN_TRAINING_ROWS, holds_classes
from .text import as_text, is_text, matches
from .train_test import TrainTest

NEVER_DROPPED_UNASKED = ("group_column", "time_column", "weight_column")
SPREADSHEET_ERROR = r"#[A-Z][A-Z/0]*[!?]"
NEARLY_ALL = 0.9


def with_roles_of(old: PinInfo, options: TableOptions, headers: Sequence[str]) -> TableOptions:
    """For a pin that replaces this one. A column keeps its part unless another, or `none`, is given."""
    changes: dict[str, Any] = {"group_column": "none"} if old.repeats_are_meant and not options.group_column else {}
    for role, names in old.roles:
        given = getattr(options, role)
        if role != "group_column" and str(given).lower() == "none" and given and find(given, headers) is None:
            changes[role] = None
        elif given or not names:
            continue
        elif all(find(name, headers) for name in names):
            changes[role] = names[0] if len(names) == 1 else tuple(names)
        elif role in NEVER_DROPPED_UNASKED:
            flag = "--" + role.replace("_", "-")
            raise BadInput(
                f"The test set was pinned with {flag} {listing(names)}, which these rows lack. "
                f"Give {flag} with another column, or `{flag} none` to pin without one."
            )
    return replace(options, **changes)


def refuse_unusable(table: PinnedTable, has_training_rows: bool) -> None:
    """What the next run would refuse, when it would be too late to mend the pinned rows."""
    if len(table.test) < MIN_TEST_UNITS or (has_training_rows and len(table.train) < MIN_TRAINING_ROWS):
        raise BadInput(
            f"Too few rows: pin at least {MIN_TEST_UNITS}, and leave at least {MIN_TRAINING_ROWS} to train on."
        )
    layout, classify = table.layout, table.layout.schemas[0].classify
    if classify is None:
        for name in layout.content:
            cells = pd.concat([table.test[name], table.train[name]]) if has_training_rows else table.test[name]
            _refuse_broken_numbers(cells, name in layout.roles.target, table.source)
    if has_training_rows:
        train, test = (
            layout.sample(side, rows, rows[[column.name for column in layout.features]], table.options)
            for side, rows in (("training", table.train), ("test", table.test))
        )
        TrainTest(train, test, train.y.dtype.kind not in "iuf" if classify is None else classify)


def classes_not_trained_on(table: PinnedTable) -> list[Any]:
    """A cut by time or by group, or a test file, may take all of a class."""
    target, classify = table.layout.roles.target, table.layout.schemas[0].classify
    train, test = table.train[target[0]], table.test[target[0]]
    if len(target) > 1 or not (holds_classes(pd.concat([train, test]).to_numpy()) if classify is None else classify):
        return []
    return sorted(set(test) - set(train), key=str)


def _refuse_broken_numbers(cells: pd.Series, is_target: bool, source: str) -> None:
    """Labels such as 1, 2 and 3+ are classes, and an input with a word among its numbers may be a code."""
    if not is_text(cells):
        return
    cells = as_text(cells.dropna()).str.strip()
    is_number = matches(cells, LOOKS_NUMERIC)
    if is_target and is_number.mean() >= NEARLY_ALL and cells[is_number].nunique() > FEW_VALUES:
        bad = ~is_number
    else:
        bad = matches(cells, SPREADSHEET_ERROR) & (is_target or is_number.sum() > len(cells) / 2)
    if bad.any():
        raise BadInput(
            f"Column {cells.name!r} of {source} holds {cells[bad].iloc[0][:60]!r}, which is not a number. "
            + ("Correct that cell, or drop its row." if is_target else "Correct it, or list the inputs in --features.")
        )
