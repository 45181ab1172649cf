from collections.abc import Sequence
from typing import Any

from ..errors import BadInput
from ..gating.comparison import side_by_side
from ..options import Options
from ..report import pages
from ..results.analysis import Analysis
from ..results.comparison import Comparison
from ..tracking.runs import FOLDER, logging_run
from ..tracking.versions import resolve
from .workspace import workspace


def compare(model_uris: Sequence[str], data: Any, test_data: Any, options: Options) -> Comparison:
    with workspace(options) as space:
        references = [
            resolve(space.store, uri) for uri in ([model_uris] if isinstance(model_uris, str) else model_uris)
        ]
        references = list({(r.name, r.version, r.location): r for r in references}.values())
        if len(references) < 2:
            raise BadInput("A comparison needs at least two different models. Give another URI.")
        cases = space.prepare(references, data, test_data)
        with logging_run(space.store, "compare " + ", ".join(case.model.info.label for case in cases)[:200]) as logged:
            analyses: list[Analysis] = []
            for case in cases:
                analyses.append(space.analyse(case, logged, analyses[0] if analyses else None))
            comparison = side_by_side(
                [space.publish_if_new(*pair, logged) for pair in zip(cases, analyses, strict=True)]
            )
            comparison = comparison.model_copy(update={"run_id": logged.id, "url": logged.url})
            stored = {"comparison.json": comparison.model_dump_json().encode()}
            space.store.upload(logged.id, FOLDER, stored | pages.files(comparison, "comparison.md"))
            logged.log(tags={"bv.test_set": analyses[0].pin.hash, "bv.best": comparison.entries[0].label})
            logged.describe(pages.escape(comparison.why))
            return comparison
