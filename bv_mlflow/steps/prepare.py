"""Giving each loaded model its rows. What can be refused is refused here, before a pin or a run is written."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow

from ..compute.cache import fingerprint
from ..data.input_files import InputFiles
from ..data.pinned_table import PinnedTable
from ..diagnosis.job import check, choose_loss
from ..diagnosis.scorers import own_measures, read_scorers
from ..environment import environment
from ..errors import BadInput, listing
from ..options import Options
from ..results.pin import Pin
from ..tracking.logged_data import logged_training_data
from ..tracking.pins import Pins
from ..tracking.publish import require_editable_run
from ..tracking.sources import read_table
from .loading import LoadedModel
from .prepared import Prepared
from .session import Session

log = logging.getLogger(__name__)


def input_files(session: Session, model: LoadedModel, data: Any, test_data: Any) -> InputFiles:
    """Without data, the dataset that this model's run logged."""
    if data is None:
        data = logged_training_data(session.store, model.info.source_run_id)
    options = session.options
    return InputFiles(partial(read_table, session.store), data, test_data, options.table, options.report.slice_names)


def prepare(
    session: Session,
    models: Sequence[LoadedModel],
    files: InputFiles,
    *,
    use_pin: bool = True,
    pin_name: str | None = None,
    refuse: Callable[[list[Prepared]], object] | None = None,
) -> list[Prepared]:
    """`pin_name` replaces the models' own. `refuse` may raise on what is particular to the command."""
    check_together(models, session.options)
    if session.options.logging.log_to_source_run and session.store.has_accounts:
        for run_id in filter(None, (model.info.source_run_id for model in models)):
            require_editable_run(session.store, run_id)
    names = [pin_name or _pin_name(model) for model in models] if use_pin else []
    owners = {name: Pins(session.store, name) for name in names}
    current = {name: pins.current() for name, pins in owners.items()}
    for name, model in list(zip(names, models, strict=False))[1:]:
        if not model.resolved.name and name != names[0] and not current.get(name):  # it needs no copy of its own
            owners.pop(name, None)
            current.pop(name, None)

    def on_pin(pin: Pin | None) -> list[Prepared]:
        tables = files.for_each([model.schema for model in models], pin)
        ready: list[Prepared] = []
        for model, table in zip(models, tables, strict=True):
            ready.append(prepared_on(session, model, table, owners.get(_pin_name(model)), ready[0] if ready else None))
        if refuse:
            refuse(ready)
        return ready

    ready = on_pin(_shared_pin(current))
    for name in (name for name, pin in current.items() if pin is None):
        proposed = ready[0].table.pin
        stored = owners[name].claim(proposed)
        log.info("Pinned %s test rows to %r, as %s", f"{stored.info.n_rows:,}", name, stored.info.hash)
        another_job_was_first = stored.rows is not proposed.rows
        session.push(partial(_settle, owners[name], stored, not another_job_was_first))
        ready = on_pin(stored) if another_job_was_first else [each.under(stored) for each in ready]

    return ready


def _settle(pins: Pins, pin: Pin, is_own: bool, failure: type[BaseException] | None, *_: object) -> None:
    """A first pin is stored before the work, so that jobs agree on it, and stays only if a job has a result."""
    if failure is None:
        pins.keep(pin)
    elif is_own:
        with suppress(Exception), environment({"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}):  # the store may be what failed
            pins.withdraw(pin.info)


def prepare_and_free(
    session: Session, models: Sequence[LoadedModel], data: Any, test_data: Any, use_pin: bool = True
) -> list[Prepared]:
    """For a command that needs the files no further. A file as text is several times its table."""
    ready = prepare(session, models, input_files(session, models[0], data, test_data), use_pin=use_pin)
    for pool in (pyarrow.default_memory_pool(), pyarrow.system_memory_pool()):  # the second trims NumPy's too
        pool.release_unused()
    return ready


def check_together(models: Sequence[LoadedModel], options: Options) -> None:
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


def prepared_on(
    session: Session, loaded: LoadedModel, table: PinnedTable, pins: Pins | None, first: Prepared | None = None
) -> Prepared:
    """Models that are measured together are decomposed under one loss, which is that of the `first`."""
    options, data = session.options, table.train_test()
    loss = choose_loss(loaded.model, data, (first.options if first else options).estimate.loss)
    options = replace(options, estimate=replace(options.estimate, loss=loss))
    check(loaded.model, data, options.estimate)
    measures = own_measures(read_scorers(options.scoring.scorers), data)
    return Prepared(loaded, table, data, options, table.pinned_columns(options.report.slice_names), measures, pins)
