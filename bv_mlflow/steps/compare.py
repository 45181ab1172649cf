"""Ranking several models in one report."""

from collections.abc import Sequence
from typing import Any

from ..diagnosis.measures import Measure
from ..errors import BadInput
from ..gating.comparison import side_by_side
from ..gating.rules import measures_for
from ..report import pages
from ..report.markdown import escape
from ..results.analysis import Analysis
from ..results.comparison import Comparison
from ..tracking.runs import FOLDER, logging_run
from ..tracking.versions import resolve
from .analyse import analyse
from .loading import load
from .prepare import prepare_and_free
from .prepared import Prepared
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
    models.sort(key=lambda model: model.resolved.created_ms or 0)
    ready = prepare_and_free(session, models, data, test_data)

    others = [each.loaded.info for each in ready[1:]]
    labels = [
        f"v{info.version}" if info.version and info.name == models[0].info.name else info.label for info in others
    ]
    with logging_run(session.store, ready[0].run_name("compared with", ", ".join(labels))) as logged:
        first = analyse(session, ready[0], logged)
        analysed = [first, *(analyse(session, each, logged, first.analysis) for each in ready[1:])]
        comparison = side_by_side(
            [record_if_new(each, logged) for each in analysed],
            [each.contender for each in analysed],
            _measures(ready[0], first.analysis),
            ready[0].data,
        ).model_copy(update={"run_id": logged.id, "url": logged.url})

        stored = {"comparison.json": comparison.model_dump_json().encode()}
        session.store.upload(logged.id, FOLDER, stored | pages.files(comparison, "comparison.md"))
        logged.log(tags={"bv.test_set": first.analysis.pin.hash, "bv.best": comparison.entries[0].label})
        logged.describe({"analysis": escape(comparison.why)})
        return comparison


def _measures(prepared: Prepared, analysis: Analysis) -> list[Measure]:
    """The gate's, with the loss first."""
    measures = measures_for(prepared.data, analysis.diagnosis.basis.loss, [], prepared.measures)
    return sorted(measures, key=lambda measure: measure.kind != "probabilities")
