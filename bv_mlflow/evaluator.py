"""The plugin for `mlflow.models.evaluate`. MLflow imports it for every evaluation, so it loads nothing until asked."""

from typing import Any

from mlflow.models.evaluation import EvaluationResult, ModelEvaluator


class BiasVarianceEvaluator(ModelEvaluator):
    """The evaluation data is the test set. The config holds `training_data`, and any option of `bv_mlflow.run`."""

    @classmethod
    def can_evaluate(cls, *, model_type: Any, evaluator_config: dict[str, Any], **kwargs: Any) -> bool:
        # MLflow offers each installed evaluator every call that names none.
        return "training_data" in (evaluator_config or {})

    def evaluate(
        self, *, dataset: Any, run_id: str, evaluator_config: dict[str, Any], model: Any = None, **kwargs: Any
    ) -> EvaluationResult:
        from .steps.evaluate import evaluate

        return EvaluationResult(evaluate(model, dataset, **evaluator_config).metrics, {}, run_id)
