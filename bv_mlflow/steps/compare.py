"""Ranking several models in one report."""

from collections.abc import Sequence
from typing import Any

from ..errors import BadInput
from ..gating.comparison import side_by_side
from ..report import pages
from ..results.comparison import Comparison
from ..tracking.runs import FOLDER, logging_run
from ..tracking.versions import resolve
from .analyse import analyse
from .loading import load
from .prepare import prepare_and_free
from .record import record_if_new
from .session import Session


def compare(session: Session, model_uris: Sequence[str], data: Any, test_data: Any) -> Comparison:
    uris = [model_uris] if isinstance(model_uris, str) else model_uris
    resolved = {(r.name, r.version, r.location): r for r in (resolve(session.store, uri) for uri in uris)}
    if len(resolved) < 2:
        raise BadInput("A comparison needs at least two different models. Give another URI.")
    models = []
    for each in resolved.values():
        models.append(load(session, each, session.options.model, factory_if_needed=True))
        models[-1].model.release()  # or all would be in memory at once
    ready = prepare_and_free(session, models, data, test_data)

    with logging_run(session.store, "compare " + ", ".join(each.label for each in ready)[:200]) as logged:
        first = analyse(session, ready[0], logged)
        analysed = [first, *(analyse(session, each, logged, first.analysis) for each in ready[1:])]
        comparison = side_by_side([record_if_new(each, logged) for each in analysed])
        comparison = comparison.model_copy(update={"run_id": logged.id, "url": logged.url})

        stored = {"comparison.json": comparison.model_dump_json().encode()}
        session.store.upload(logged.id, FOLDER, stored | pages.files(comparison, "comparison.md"))
        logged.log(tags={"bv.test_set": first.analysis.pin.hash, "bv.best": comparison.entries[0].label})
        logged.describe(pages.escape(comparison.why))
        return comparison
