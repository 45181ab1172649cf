"""Pinning a test set, and reading a pinned one."""

import dataclasses
import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..data import files, writing
from ..data.input_files import InputFiles
from ..data.sample import MIN_TEST_UNITS, MIN_TRAINING_ROWS
from ..errors import BadInput, CouldNotFinish
from ..models.messages import Schema
from ..options import ModelOptions, TableOptions
from ..results.pin import PinInfo
from ..tracking import versions
from ..tracking.pins import Pins
from ..tracking.sources import read_table
from ..tracking.store import connect
from .loading import load
from .session import Session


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
        files.check_writable(Path(train_out))
        if isinstance(data, str | os.PathLike) and Path(data).resolve() == Path(train_out).resolve():
            raise BadInput("--train-out would overwrite --data. Name another file.")
    return pin_in(
        session, model_name.removeprefix("models:/"), data, test_data, train_out, replace, session.options.table
    )


def pin_in(
    session: Session, name: str, data: Any, test_data: Any, train_out: Any, replace: bool, options: TableOptions
) -> PinInfo:
    store = session.store
    versions.check_name(name)
    pins = Pins(store, name)
    generation = pins.generation() + 1 if replace else 1
    current = None if replace else pins.current()
    inputs = InputFiles(partial(read_table, store), data, test_data, options)
    try:
        schemas = [_newest_schema(session, name)]
        tables = inputs.with_pin(schemas, current, origin="split")
    except (BadInput, CouldNotFinish):  # there is no version yet, or these rows are for a later one with other columns
        schemas = [Schema()]
        tables = inputs.with_pin(schemas, current, origin="split")
    if tables.pin.info.run_id is None:
        if len(tables.test) < MIN_TEST_UNITS or (data is not None and len(tables.train) < MIN_TRAINING_ROWS):
            raise BadInput(
                f"Too few rows: pin at least {MIN_TEST_UNITS}, and leave at least {MIN_TRAINING_ROWS} to train on."
            )
        stored = pins.claim(tables.pin, generation)
        tables = (
            dataclasses.replace(tables, pin=stored)
            if stored.rows is tables.pin.rows
            else inputs.with_pin(schemas, stored)
        )
    if train_out is not None:
        writing.write(inputs.remaining(tables), Path(train_out), options)
    pins.keep(tables.pin)
    return tables.pin.info


def pinned_test_set(model_name: str, test_set: str | None = None) -> pd.DataFrame:
    """The rows that are pinned to a model, or those of an earlier pin, given its hash."""
    with connect() as store:
        pins = Pins(store, model_name)
        found = pins.by_hash(test_set) if test_set else pins.current()
    if found is None:
        raise BadInput(f"{model_name!r} has no pinned test set. Make one with `bv-mlflow pin`.")
    return found.rows


def _newest_schema(session: Session, name: str) -> Schema:
    if not (registered := versions.all_versions(session.store, name)):
        raise BadInput(f"{name!r} has no version to say what the columns hold.")
    return load(session, versions.of_version(session.store, registered[-1]), ModelOptions()).schema
