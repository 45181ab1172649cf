"""Logging an analysis with its report, and then tagging the version."""

from ..compute.cache import Cache
from ..report import pages
from ..results.analysis import Analysis
from ..tracking import factories, publish
from ..tracking.runs import Run, logging_run
from .analyse import Analysed


def record(analysed: Analysed, run: Run) -> Analysis:
    prepared, loaded = analysed.prepared, analysed.prepared.loaded
    analysis = analysed.analysis.model_copy(update={"run_id": run.id, "url": run.url})
    headline = pages.one_line(analysis)
    files = analysed.measurement.files() | analysis.files() | pages.files(analysis, "advice.md")
    publish.to_run(run, analysis, files, f"{pages.gate_line(analysis)} {headline}".strip())

    if prepared.pins and prepared.is_on_present_pin:
        prepared.pins.keep(prepared.table.pin)
    if prepared.pins and not analysis.model.what_if:
        if loaded.resolved.version and loaded.model.description.factory:
            factories.remember(run, loaded.resolved, loaded.model.description.factory)
        publish.to_version(
            run, analysis, headline, pages.gate_line(analysis), prepared.options.logging.log_to_source_run
        )
    Cache(prepared.measurement_key).clear()
    return analysis


def record_if_new(analysed: Analysed, parent: Run) -> Analysis:
    if analysed.analysis.run_id:
        return analysed.analysis
    with logging_run(parent.store, analysed.prepared.label, parent) as child:
        return record(analysed, child)
