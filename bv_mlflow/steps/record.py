"""Logging an analysis with its report, and then tagging the version."""

from ..compute.cache import Cache
from ..report import pages, summaries
from ..report.decisions import short_reason
from ..results.analysis import RESULT, Analysis
from ..tracking import factories, publish
from ..tracking.descriptions import Kind
from ..tracking.permissions import needed, optional
from ..tracking.pins import link_to
from ..tracking.runs import FOLDER, Run, logging_run, stored_file
from .analyse import Analysed


def record(analysed: Analysed, run: Run) -> Analysis:
    prepared, loaded = analysed.prepared, analysed.prepared.loaded
    analysis = analysed.analysis.model_copy(update={"run_id": run.id, "url": run.url})
    paragraphs = _paragraphs(analysis, run)
    earlier = analysed.analysis.run_id
    report = pages.files(analysis, "advice.md", lambda name: stored_file(run.store, earlier, name) if earlier else None)
    files = analysed.measurement.files() | analysis.files() | report
    publish.to_run(run, analysis, files, paragraphs)

    if prepared.pins and prepared.is_on_present_pin:
        prepared.pins.keep(prepared.table.pin)
    if not analysis.model.what_if:
        publish.to_training_run(run, analysis, prepared.is_usual_loss, prepared.options.logging.log_to_source_run)
    if prepared.pins and loaded.resolved.version and not analysis.model.what_if:
        permission = f"EDIT on the registered model {loaded.resolved.name!r}"
        with (needed if analysis.gate else optional)("the version's tags and description", permission):
            publish.to_version(run, analysis, paragraphs, short_reason(analysis.gate) if analysis.gate else "")
            if loaded.model.description.factory:
                factories.remember(run, loaded.resolved, loaded.model.description.factory)
    Cache(prepared.measurement_key).clear()
    return analysis


def record_if_new(analysed: Analysed, parent: Run) -> Analysis:
    if analysed.analysis.run_id:
        return analysed.analysis
    with logging_run(parent.store, analysed.prepared.run_name(), parent) as child:
        return record(analysed, child)


def record_promotion(analysis: Analysis, run: Run) -> None:
    """The evidence was stored before the alias moved, and so could not yet say that it had."""
    assert analysis.gate is not None
    run.store.upload(run.id, FOLDER, {RESULT: analysis.model_dump_json().encode()} | pages.pages(analysis, "advice.md"))
    paragraphs = _paragraphs(analysis, run)
    run.describe(paragraphs)
    publish.to_version(run, analysis, paragraphs, short_reason(analysis.gate))


def _paragraphs(analysis: Analysis, run: Run) -> dict[Kind, str]:
    pin_link = link_to(run.store, analysis.pin)
    paragraphs: dict[Kind, str] = {"analysis": summaries.of_analysis(analysis, pin_link)}
    return paragraphs | ({"gate": summaries.of_decision(analysis, analysis.gate, pin_link)} if analysis.gate else {})
