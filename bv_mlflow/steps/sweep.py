from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..compute.cache import Cache
from ..diagnosis.sweep import trace
from ..errors import BadInput
from ..options import Options
from ..report import pages
from ..results.sweep import Sweep
from ..tracking.models import parameter_name, show
from ..tracking.runs import FOLDER, as_metrics, logging_run
from ..tracking.versions import resolve
from ..values import literals
from .workspace import workspace

CURVES = ("expected_loss", "bias_squared", "variance", "validation_loss")


def sweep(
    model_uri: str, data: Any, test_data: Any, param: str | Mapping[str, Iterable[Any]], options: Options
) -> Sweep:
    name, values = _values(param)
    with workspace(options) as space:
        [case] = space.prepare(
            [resolve(space.store, model_uri)],
            data,
            test_data,
            vet=lambda cases: parameter_name(cases[0].model.estimator, name),
        )
        model, pin = case.model, case.tables.pin.info
        name = parameter_name(model.estimator, name)
        with logging_run(space.store, f"sweep {model.info.label} {name}") as logged:
            space.pool.cache = Cache(f"{case.key}-sweep")
            result = Sweep(
                model=model.info.label,
                parameter=name,
                points=trace(case.job, model.estimator, name, values),
                test_set=pin.hash,
            )
            settings = {f"bv.{key}": value for key, value in case.settings.items()}
            points = []
            for step, point in enumerate(result.points):
                metrics = point.decomposition.metrics | {"bv/validation_loss": point.validation_loss}
                logged.log(as_metrics({f"bv_sweep/{key}": metrics[f"bv/{key}"] for key in CURVES}, step))
                with logging_run(space.store, f"{name}={point.value}", logged) as child:
                    hyperparameters = model.info.hyperparameters | {name: show(point.value)}
                    tags = {"bv.test_set": pin.hash, "bv.best": str(point is result.best).lower()}
                    child.log(
                        as_metrics(metrics), settings | {f"model.{k}": v for k, v in hyperparameters.items()}, tags
                    )
                points.append(point.model_copy(update={"run_id": child.id}))

            result = result.model_copy(update={"points": points, "run_id": logged.id, "url": logged.url})
            stored = {"sweep.json": result.model_dump_json(fallback=repr).encode()}
            space.store.upload(logged.id, FOLDER, stored | pages.files(result, "sweep.md"))
            best = show(result.best.value)
            logged.log(params=settings | {"bv.param": name}, tags={"bv.test_set": pin.hash, "bv.best": best})
            logged.describe(pages.escape(f"The best value of {name} is {best}."))
            space.pool.cache.clear()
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
