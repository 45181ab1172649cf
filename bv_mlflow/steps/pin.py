"""Pinning a test set, and reading a pinned one."""

import logging
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..data import files, writing
from ..data.input_files import InputFiles
from ..data.names import as_names, fold
from ..data.pinned_table import PinnedTable
from ..data.pinning import classes_not_trained_on, refuse_unusable, with_roles_of
from ..errors import BadInput, CouldNotFinish, listing
from ..models.messages import Schema
from ..options import ModelOptions, TableOptions
from ..results.pin import PinInfo
from ..tracking import registry, versions
from ..tracking.pins import Pins
from ..tracking.sources import local_path, read_table
from ..tracking.store import connect
from .loading import load
from .session import Session

log = logging.getLogger(__name__)


def pin(
    session: Session,
    model_name: str,
    data: Any,
    test_data: Any,
    train_out: str | os.PathLike[str] | None,
    replace: bool,
) -> PinInfo:
    if (data is None) == (test_data is None) or (data is None) != (train_out is None):
        raise BadInput("Give either --test-data FILE, or both --data FILE and --train-out FILE.")
    if train_out is not None:
        if isinstance(data, str | os.PathLike) and (source := local_path(os.fspath(data))):
            source, target = source.resolve(), Path(train_out).resolve()
            if source in (target, *target.parents):
                raise BadInput("--train-out would overwrite --data, or add to its folder. Name another file.")
        files.check_writable(Path(train_out))
    return pin_in(
        session, model_name.removeprefix("models:/"), data, test_data, train_out, replace, session.options.table
    )


def pin_in(
    session: Session, name: str, data: Any, test_data: Any, train_out: Any, replace: bool, options: TableOptions
) -> PinInfo:
    store = session.store
    versions.check_name(name)
    pins = Pins(store, name)
    if replace:
        pins.require_editable("Changing the test set")
    generation = pins.generation() + 1 if replace else 1
    current = None if replace else pins.current()
    inputs, schema = InputFiles(partial(read_table, store), data, test_data, options), _newest_schema(session, name)
    if replace and (old := pins.latest()):
        options = with_roles_of(old, options, inputs.headers([schema]))
        inputs = inputs.using(options)
        if list(map(fold, as_names(options.target))) != list(map(fold, old.roles.target)):
            schema = Schema()
    if not inputs.suit(schema, current):  # these rows are for a later version, with other columns
        schema = Schema()

    def write(tables: PinnedTable) -> None:
        if train_out is not None:
            writing.write(inputs.remaining(tables), Path(train_out), options)

    tables = inputs.with_pin([schema], current, origin="split")
    if current is None:
        refuse_unusable(tables, has_training_rows=data is not None)
    write(tables)  # first, so that a file that cannot be written changes no pin
    held = current or pins.claim(tables.pin, generation)
    if held.rows is not tables.pin.rows:  # another job was first
        write(tables := inputs.with_pin([schema], held))
    pins.keep(held)

    if train_out is not None:
        for note in tables.notes:
            log.warning("%s", note)
        if lost := classes_not_trained_on(tables):
            log.warning("Every row of the class %s is pinned or left out, so %s has none.", listing(lost), train_out)
    return held.info


def pinned_test_set(model_name: str, test_set: str | None = None) -> pd.DataFrame:
    """The rows that are pinned to a model, or those of an earlier pin, given its hash."""
    with connect() as store:
        pins = Pins(store, model_name)
        found = pins.by_hash(test_set) if test_set else pins.current()
    if found is None:
        raise BadInput(f"{model_name!r} has no pinned test set. Make one with `bv-mlflow pin`.")
    return found.rows


def _newest_schema(session: Session, name: str) -> Schema:
    """Empty if there is no version, or none that loads, to say what the columns hold."""
    with suppress(BadInput, CouldNotFinish):
        if registered := registry.all_versions(session.store, name):
            return load(session, versions.of_version(session.store, registered[-1]), ModelOptions()).schema
    return Schema()
