"""One adapter for each model library. To add a library, write its adapter and list it here."""

from __future__ import annotations

from typing import Any

from ..parts import package_of
from .base import Adapter
from .catboost import CatBoost
from .lightgbm import LightGBM
from .scikit_learn import ScikitLearn
from .xgboost import XGBoost

ADAPTERS = [XGBoost(), LightGBM(), CatBoost(), ScikitLearn()]
"""scikit-learn is last, since the other libraries' classes derive from its own."""
BY_FLAVOR = {adapter.package: adapter for adapter in reversed(ADAPTERS)}
"""MLflow's flavors that need no factory. Of a model with several, the first is loaded."""


def adapter_of(part: Any) -> Adapter:
    return next((adapter for adapter in ADAPTERS if adapter.owns(part)), Adapter())


def is_foreign(thing: Any) -> bool:
    """Whether its class is from none of these libraries, so that nothing is known of its ways."""
    return package_of(type(thing)) not in BY_FLAVOR
