"""Tracing both terms along one hyperparameter."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..compute.cache import Cache
from ..diagnosis.sweep import trace
from ..errors import BadInput
from ..models.hyperparameters import MASK, full_name, secrets_in, show
from ..report import pages
from ..report.markdown import escape
from ..report.summaries import run_name
from ..report.sweep import conclusion
from ..results.sweep import Sweep
from ..tracking import publish
from ..tracking.runs import FOLDER, Run, as_metrics, logging_run
from ..tracking.versions import resolve
from ..values import literals
from .analyse import open_job
from .loading import load
from .prepare import prepare_and_free
from .prepared import Prepared
from .session import Session

CURVES = ("expected_loss", "bias_squared", "variance", "validation_loss")


def sweep(
    session: Session, model_uri: str, data: Any, test_data: Any, param: str | Mapping[str, Iterable[Any]]
) -> Sweep:
    name, values = _values(param)
    loaded = load(session, resolve(session.store, model_uri), session.options.model)
    name = full_name(name, loaded.model.description.parameter_names)
    if any(MASK in show(name, value) or secrets_in({name: value}) for value in values):
        raise BadInput(f"{name!r} holds a secret, and a sweep publishes its values. Sweep another hyperparameter.")
    [prepared] = prepare_and_free(session, [loaded], data, test_data)

    with logging_run(session.store, prepared.run_name("sweep of", name)) as logged:
        cache = Cache(f"{prepared.measurement_key}-sweep")
        with open_job(session, prepared, cache) as job:
            points, present = trace(job, name, values, prepared.measures)
        measure = prepared.measures[0].as_measure().name if prepared.measures else present.decomposition.loss_title
        result = Sweep(
            model=prepared.label,
            parameter=name,
            points=points,
            present=present,
            measure=measure,
            test_set=prepared.table.pin.info.hash,
        )
        result = _record(result, prepared, logged)
        cache.clear()
        return result


def _record(result: Sweep, prepared: Prepared, run: Run) -> Sweep:
    """The sweep's own run has the figures of the best value, and a child has those of each."""
    name, model = result.parameter, prepared.loaded.info
    settings = {f"bv.{key}": value for key, value in prepared.settings(prepared.options.advice).items()}
    settings |= publish.identity(model, is_what_if=True)
    points = []
    for step, point in enumerate(result.points):
        run.log(as_metrics({f"bv_sweep/{key}": point.metrics[f"bv/{key}"] for key in CURVES}, step))
        changed = model.model_copy(update={"what_if": model.what_if | {name: show(name, point.value)}})
        with logging_run(run.store, run_name(changed), run) as child:
            hyperparameters = {f"model.{k}": v for k, v in (model.hyperparameters | changed.what_if).items()}
            tags = {"bv.test_set": result.test_set, "bv.best": str(point is result.best).lower()}
            child.log(as_metrics(point.metrics), settings | hyperparameters, tags | {"bv.what_if": changed.changes})
        points.append(point.model_copy(update={"run_id": child.id}))

    result = result.model_copy(update={"points": points, "run_id": run.id, "url": run.url})
    stored = {"sweep.json": result.model_dump_json(fallback=repr).encode()}
    run.store.upload(run.id, FOLDER, stored | pages.files(result, "sweep.md"))
    best = show(name, result.best.value)
    tags = {"bv.test_set": result.test_set, "bv.best": best, "bv.what_if": f"{name}={best}"}
    run.log(as_metrics(result.best.metrics), settings | {"bv.param": name}, tags)
    run.describe({"analysis": escape(f"{conclusion(result)} The metrics under bv/ are those of {best}.")})
    return result


def _values(param: str | Mapping[str, Iterable[Any]]) -> tuple[str, list[Any]]:
    if isinstance(param, str):
        name, _, text = param.partition("=")
        param = {name.strip(): literals(text)}
    if isinstance(param, Mapping) and len(param) == 1:
        [(name, given)] = param.items()
        if isinstance(given, Iterable) and not isinstance(given, str):
            plain = [value.tolist() if isinstance(value, np.generic | np.ndarray) else value for value in given]
            if len(distinct := {repr(value): value for value in plain}) >= 2:
                return name, list(distinct.values())
    raise BadInput("Give one hyperparameter with at least two values, like --param max_depth=2,4,8.")
