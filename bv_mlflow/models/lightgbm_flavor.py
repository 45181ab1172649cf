"""LightGBM's native Booster as a scikit-learn estimator. Its wrappers need nothing: they keep their hyperparameters."""

from typing import Any

import numpy as np

from ..errors import BadInput
from .estimators import is_a

ALIASES = {
    "boosting": "boosting_type", "min_data_in_leaf": "min_child_samples", "min_sum_hessian_in_leaf": "min_child_weight",
    "bagging_fraction": "subsample", "bagging_freq": "subsample_freq", "feature_fraction": "colsample_bytree",
    "lambda_l1": "reg_alpha", "lambda_l2": "reg_lambda", "min_gain_to_split": "min_split_gain",
    "bin_construct_sample_cnt": "subsample_for_bin",
}  # fmt: skip
NOT_REFITTED = ("num_iterations", "num_threads", "num_class", "metric", "verbosity", "early_stopping", "categorical_f")


def recover(model: Any) -> tuple[Any, Any]:
    """The estimator to refit, and the fitted one."""
    if not is_a(model, "Booster"):
        return model, model
    import lightgbm

    stored = lightgbm.Booster(model_str=model.model_to_string()).params  # every setting, under its main name
    objective = stored.get("objective", "custom")
    if objective in ("lambdarank", "rank_xendcg", "custom"):
        raise BadInput(f"The objective {objective!r} is neither regression nor classification. Give --factory.")
    kept = (name for name in stored if not name.startswith(NOT_REFITTED) and not name.endswith("seed"))
    params = {ALIASES.get(name, name): stored[name] for name in kept}
    params |= {"n_estimators": model.current_iteration(), "verbosity": -1}
    if stored.get("categorical_feature") and not model.pandas_categorical:
        params["categorical_feature"] = stored["categorical_feature"]
    if objective in ("binary", "multiclass", "multiclassova"):
        return lightgbm.LGBMClassifier(**params), _FittedClassifier(model)
    return lightgbm.LGBMRegressor(**params), _Fitted(model)


class _Fitted:
    def __init__(self, booster: Any) -> None:
        self.booster_, self.predict = booster, booster.predict
        self.feature_names_in_, self.n_features_in_ = booster.feature_name(), booster.num_feature()


class _FittedClassifier(_Fitted):
    @property
    def classes_(self) -> Any:
        return np.arange(max(self.booster_.num_model_per_iteration(), 2))

    def predict_proba(self, X: Any) -> Any:
        scores = self.predict(X)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])
