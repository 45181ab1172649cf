"""Getting sample weights, and whatever else `fit` takes, to the parts that were given them in training."""

from __future__ import annotations

import inspect
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import sklearn

from .adapters import adapter_of
from .parts import is_a, parts


def is_routed(estimator: Any) -> bool:
    """The setting is not saved with a model, but the requests of its parts are, and can be made only under it."""
    return bool(sklearn.get_config().get("enable_metadata_routing") or _weight_requests(estimator))


def has_weight_requests(estimator: Any) -> bool:
    return bool(_weight_requests(estimator))


def routing_of(estimator: Any) -> AbstractContextManager[Any]:
    return sklearn.config_context(enable_metadata_routing=True) if is_routed(estimator) else nullcontext()


def weight_names(estimator: Any) -> list[str]:
    """The keywords under which `fit` takes sample weights."""
    if requests := _weight_requests(estimator):
        return sorted({"sample_weight" if request is True else request for request in requests if request})
    return [name] if (name := _weight_name(estimator)) else []


def library_arguments(estimator: Any) -> dict[str, Any]:
    """What the adapter of the last step wants its `fit` to be given."""
    if not is_a(estimator, "Pipeline"):
        return adapter_of(estimator).fit_arguments(estimator)
    step, last = estimator.steps[-1]
    if is_routed(estimator):  # it would refuse what the step has not asked for
        return {}
    return {f"{step}__{name}": value for name, value in library_arguments(last).items()}


def _weight_requests(estimator: Any) -> list[Any]:
    """Of the inner parts that have said: True, False, or another name for the weights."""
    asked = (vars(part).get("_metadata_request") for prefix, part in parts(estimator) if prefix)
    # A part that routes in its turn keeps its own wishes one level down.
    own = (getattr(request, "_self_request", request) for request in asked)
    requests = (request.fit.requests.get("sample_weight") for request in own if hasattr(request, "fit"))
    return [request for request in requests if request is not None]


def _weight_name(estimator: Any) -> str:
    if is_a(estimator, "Pipeline") and not is_routed(estimator):
        step, last = estimator.steps[-1]
        name = _weight_name(last)
        return name and f"{step}__{name}"
    if is_a(estimator, "VotingClassifier", "VotingRegressor") and any(
        is_a(m, "Pipeline") for _, m in estimator.estimators
    ):
        return ""  # they hand the weights on under a name that a Pipeline refuses
    if is_a(estimator, "TransformedTargetRegressor") and estimator.regressor is not None:
        return _weight_name(estimator.regressor)
    parameters = inspect.signature(estimator.fit).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return "sample_weight" if "sample_weight" in parameters or takes_any else ""
