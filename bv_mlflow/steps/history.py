"""Gathering what is stored about all the versions of a model. No model is loaded."""

from collections import Counter
from collections.abc import Sequence

from ..report import pages
from ..report.history import standing
from ..report.markdown import escape
from ..report.summaries import LONGEST_NAME
from ..results.history import Figures, History, Version
from ..tracking import registry, versions
from ..tracking.decisions import DecisionLog
from ..tracking.figures import stored_figures
from ..tracking.pins import Pins
from ..tracking.runs import FOLDER, logging_run
from ..tracking.store import Store, connect
from ..values import shortened


def history(model_name: str) -> History:
    name = model_name.removeprefix("models:/")
    with connect() as store:
        result = _gather(store, name)
        with logging_run(store, f"{shortened(name, LONGEST_NAME)} history") as run:
            result = result.model_copy(update={"run_id": run.id, "url": run.url})
            stored = {"history.json": result.model_dump_json().encode()}
            store.upload(run.id, FOLDER, stored | pages.files(result, "history.md"))
            run.describe({"analysis": escape(standing(result))})
        return result


def _gather(store: Store, name: str) -> History:
    versions.require_model(store, name)
    registered, aliases = (
        [registry.in_full(store, v) for v in registry.all_versions(store, name)],
        versions.aliases(store, name),
    )
    entries, analyses = DecisionLog(store, name).entries(registered), stored_figures(store, registered)
    losses = Counter(figures.loss for found in analyses.values() for figures in found)

    def chosen(found: Sequence[Figures]) -> Figures | None:
        """The latest, unless only an earlier one is under the loss that most versions have."""
        return max(found, key=lambda figures: losses[figures.loss], default=None)

    rows = [
        Version(
            version=(number := str(version.version)),
            created_ms=version.creation_timestamp,
            aliases=[alias for alias, holder in aliases.items() if holder == number],
            figures=chosen(analyses[number]),
            decisions=[entry for entry in entries if entry.version == number],
        )
        for version in registered
    ]
    hashes = {each.test_set for each in (*entries, *(row.figures for row in rows)) if each and each.test_set}
    return History(name=name, versions=rows, pins=Pins(store, name).records(hashes))
