"""Giving each loaded model its rows. Whatever can be refused is refused here, before a pin or a run is written."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow

from ..compute.cache import fingerprint
from ..data.input_files import InputFiles
from ..data.pinned_table import PinnedTable
from ..diagnosis.job import check
from ..errors import BadInput, listing
from ..options import Options
from ..results.pin import Pin
from ..tracking.pins import Pins
from ..tracking.sources import logged_training_data, read_table
from .loading import LoadedModel
from .prepared import Prepared
from .session import Session

log = logging.getLogger(__name__)


def prepare(
    session: Session,
    models: Sequence[LoadedModel],
    data: Any,
    test_data: Any,
    *,
    use_pin: bool = True,
    refuse: Callable[[list[Prepared]], object] | None = None,
) -> list[Prepared]:
    """`refuse` may raise on what is particular to the command."""
    _check_together(models, session.options)
    if data is None:
        data = logged_training_data(session.store, models[0].info.source_run_id)
    files = InputFiles(partial(read_table, session.store), data, test_data, session.options.table)
    owners = {name: Pins(session.store, name) for name in map(_pin_name, models)} if use_pin else {}
    current = {name: pins.current() for name, pins in owners.items()}

    def on_pin(pin: Pin | None) -> list[Prepared]:
        tables = files.for_each([model.schema for model in models], pin)
        ready = [
            _prepared(session, model, table, owners.get(_pin_name(model)))
            for model, table in zip(models, tables, strict=True)
        ]
        if refuse:
            refuse(ready)
        return ready

    ready = on_pin(_shared_pin(current))
    for name in (name for name, pin in current.items() if pin is None):
        proposed = ready[0].table.pin
        stored = owners[name].claim(proposed)
        log.info("Pinned %s test rows to %r, as %s", f"{stored.info.n_rows:,}", name, stored.info.hash)
        if stored.rows is proposed.rows:
            ready = [replace(each, table=replace(each.table, pin=stored)) for each in ready]
        else:  # another job pinned first
            ready = on_pin(stored)

    files.forget()
    pyarrow.default_memory_pool().release_unused()  # a file as text is several times its table
    return ready


def _check_together(models: Sequence[LoadedModel], options: Options) -> None:
    if isinstance(options.estimate.resampler, tuple):
        raise BadInput(
            "Row positions cannot name the training rows here, since those are cut from the data and put in an "
            "order of their own. Give a splitter or a resampler's name, or call bias_variance()."
        )
    if len({model.schema.classify for model in models}) > 1:
        raise BadInput("A classifier and a regressor cannot be measured together. Give models of one kind.")


def _pin_name(model: LoadedModel) -> str:
    return model.resolved.name or model.resolved.model_id or fingerprint(model.resolved.location)


def _shared_pin(current: Mapping[str, Pin | None]) -> Pin | None:
    existing = {pin.info.hash: pin for pin in current.values() if pin}
    if len(existing) > 1:
        raise BadInput(
            f"{listing(current)} are pinned to different test sets, and such results are never ranked together. "
            "Pin the same file to each with `bv-mlflow pin --replace`."
        )
    return next(iter(existing.values()), None)


def _prepared(session: Session, loaded: LoadedModel, table: PinnedTable, pins: Pins | None) -> Prepared:
    options, data = session.options, table.train_test()
    check(loaded.model, data, options.estimate)
    return Prepared(loaded, table, data, options, table.pinned_columns(options.report.slice_names), pins)
