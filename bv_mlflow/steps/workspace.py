"""What the commands share: models and their rows made ready, and analyses made or found again."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pyarrow

from ..compute.cache import Cache
from ..compute.pool import Pool
from ..diagnosis.checks import Registered
from ..diagnosis.examine import examine
from ..diagnosis.floor import References
from ..diagnosis.job import Job
from ..errors import BadInput, listing
from ..models import fit
from ..options import Options
from ..results.analysis import Analysis
from ..tracking import models, publish
from ..tracking.pins import Pins
from ..tracking.runs import Run, find_analysis, logging_run
from ..tracking.sources import logged_training_data
from ..tracking.store import Store, connect
from ..tracking.versions import ResolvedModel
from .case import Case, fingerprint
from .tables import Inputs, Tables

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workspace:
    store: Store
    options: Options
    pool: Pool

    def pins_of(self, reference: ResolvedModel) -> Pins:
        return Pins(self.store, reference.name or reference.model_id or fingerprint(reference.location))

    def prepare(
        self,
        references: Sequence[ResolvedModel],
        data: Any,
        test_data: Any,
        pinned: bool = True,
        vet: Callable[[list[Case]], object] = len,
    ) -> list[Case]:
        """Everything that can be refused is refused here, before a pin or a run is written."""
        if isinstance(self.options.estimate.resampler, tuple):
            raise BadInput(
                "Row positions cannot name the training rows here, since those are cut from the data and put in an "
                "order of their own. Give a splitter or a resampler's name, or call bias_variance()."
            )
        loaded = [
            models.load(self.store, r, replace(self.options.model, params=None) if at else self.options.model)
            for at, r in enumerate(references)
        ]
        if len({model.schema.classify for model in loaded}) > 1:
            raise BadInput("A classifier and a regressor cannot be measured together. Give models of one kind.")
        if data is None:
            data = logged_training_data(self.store, loaded[0].info.source_run_id)
        inputs = Inputs(self.store, [model.schema for model in loaded], data, test_data, self.options.table)
        owners = [self.pins_of(reference) if pinned else None for reference in references]
        found = {owner.name: (owner, owner.current()) for owner in {o.name: o for o in owners if o}.values()}
        existing = {pin.info.hash: pin for _, pin in found.values() if pin}
        if len(existing) > 1:
            raise BadInput(
                f"{listing(found)} are pinned to different test sets, and such results are never ranked together. "
                "Pin the same file to each with `bv-mlflow pin --replace`."
            )

        def cases(tables: Tables) -> list[Case]:
            ready = []
            for position, (model, owner) in enumerate(zip(loaded, owners, strict=True)):
                job = Job(tables.problem(position), self.options.estimate, self.pool)
                job.check(model.estimator)
                ready.append(
                    Case(
                        model,
                        position,
                        tables,
                        job,
                        tables.pinned_columns(self.options.report.slice_names),
                        owner,
                        self.options.advice,
                    )
                )
            vet(ready)
            return ready

        tables = inputs.with_pin(next(iter(existing.values()), None))
        ready = cases(tables)
        for owner in (owner for owner, pin in found.values() if pin is None):
            stored = owner.claim(tables.pin)
            log.info("Pinned %s test rows to %r, as %s", f"{stored.info.n_rows:,}", owner.name, stored.info.hash)
            if stored.rows is tables.pin.rows:
                tables = replace(tables, pin=stored)
                ready = [replace(case, tables=tables) for case in ready]
            else:  # another job pinned first
                ready = cases(tables := inputs.with_pin(stored))
        del inputs
        pyarrow.default_memory_pool().release_unused()  # a file as text is several times its table
        return ready

    def analyse(self, case: Case, run: Run, peer: Analysis | None = None) -> Analysis:
        """From a stored run, from this machine's cache, or else from refits."""
        options, cache, hints = self.options, Cache(case.key), [case.model.reference.tags.get("bv.run_id")]
        header: dict[str, Any] = {
            "model": case.model.info,
            "data": case.tables.source,
            "target_from": case.tables.layout.target_from,
            "gate": None,
        }
        if options.logging.reuse:
            if stored := find_analysis(run, "bv.key", case.key, hints):
                return stored.model_copy(update=header | {"reused": True})
            if unlogged := Analysis.read(cache.read):
                return unlogged.model_copy(update=header | {"reused": True})
            if not (peer and peer.floor_key == case.floor_key):
                peer = find_analysis(run, "bv.floor_key", case.floor_key, hints)
        else:
            cache.clear()

        log.info("Analysing %s", case.model.info.label)
        self.pool.cache = cache
        self.pool.start_clock()
        registered = _registered(case)
        diagnosis = examine(
            case.job, case.model.estimator, options.advice, case.slices, registered, _references(peer, case)
        )
        roles = case.tables.layout.roles
        for role in ("target", "id_column"):
            for name in roles.names(role):
                diagnosis.decomposition.per_case.insert(
                    0, f"{role.removesuffix('_column')}:{name}", case.tables.test[name]
                )
        analysis = Analysis(
            key=case.key,
            floor_key=case.floor_key,
            pin=case.tables.pin.info,
            train_hash=case.tables.train_hash,
            settings=case.settings,
            versions=case.versions,
            diagnosis=diagnosis,
            notes=[*case.model.notes, *case.tables.notes, *[registered.why_missing] * (registered.predictions is None)],
            **header,
        )
        for name, content in analysis.files().items():
            cache.write(name, content)
        return analysis

    def publish(self, case: Case, analysis: Analysis, run: Run) -> Analysis:
        analysis = publish.to_run(run, analysis)
        if case.pins and not analysis.model.what_if:
            case.pins.tag_model(analysis.pin)
            publish.to_version(run, analysis, self.options.logging.log_to_source_run)
        Cache(case.key).clear()
        return analysis

    def publish_if_new(self, case: Case, analysis: Analysis, parent: Run) -> Analysis:
        if analysis.run_id:
            return analysis
        with logging_run(self.store, analysis.model.label, parent) as child:
            return self.publish(case, analysis, child)


def _registered(case: Case) -> Registered:
    if case.model.info.what_if:
        return Registered(None, why_missing="With changed hyperparameters, the refits are not of the registered model.")
    problem = case.job.problem
    try:
        with warnings.catch_warnings(action="ignore"):
            predictions = fit.predict(case.model.fitted, problem.test.X, None, problem.classes)
        return Registered(predictions.reshape(problem.observed.shape), case.may_have_seen_test)
    except Exception as error:
        return Registered(
            None, why_missing=f"The registered model itself cannot predict the test rows. {fit.describe(error)[:300]}"
        )


def _references(peer: Analysis | None, case: Case) -> References | None:
    if peer is None or peer.floor_key != case.floor_key or not peer.diagnosis.references:
        return None
    return References(peer.diagnosis.references, peer.diagnosis.basis.per_case["reference_bound"].to_numpy())


@contextmanager
def workspace(options: Options, uri: str | None = None, create: bool = False) -> Iterator[Workspace]:
    path = list(sys.path)  # loading a model adds its code to it
    try:
        with connect(uri, create) as store, Pool(options.compute, options.estimate.time_budget) as pool:
            yield Workspace(store, options, pool)
    finally:
        sys.path[:] = path
