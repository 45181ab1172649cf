"""What MLflow's own pages say of a result. Each text starts in plain words, since a table shows its Markdown raw."""

from ..results.analysis import Analysis, ModelInfo
from ..results.decision import Decision
from ..results.trials import TrialComparison
from ..values import capital, number, shortened
from .decisions import badge, reason_for, short_reason
from .markdown import escape

LONGEST_NAME = 32


def run_name(model: ModelInfo, *more: str) -> str:
    """The model and its version come first, so that runs sort by them and a narrow column shows them."""
    short = model.model_copy(update={"name": shortened(model.name, LONGEST_NAME)})
    return " ".join([short.label, *more])[:250]


def of_analysis(analysis: Analysis, pin_link: str | None) -> str:
    result = analysis.diagnosis.decomposition
    terms = f"{result.bias_label} {number(result.bias_squared)}, variance {number(result.variance)}"
    return (
        f"{capital(analysis.verdict)}. {capital(result.loss_title)} {number(result.expected_loss)}: {terms}. "
        f"Measured on {_test_set(analysis, pin_link)}: {escape(analysis.pin.in_words)}."
    )


def of_decision(analysis: Analysis, gate: Decision, pin_link: str | None) -> str:
    outcome = f"{capital(badge(gate).text)}: {escape(short_reason(gate))}."
    return f"{outcome} {escape(reason_for(gate))} Outcome on {_test_set(analysis, pin_link)}: {gate.outcome}."


def of_trials(comparison: TrialComparison) -> str:
    """With links, which MLflow does not follow from inside a report's frame."""
    picks = {trial.name: trial for trial in (comparison.best, comparison.simplest, *comparison.trials[:3])}
    return f"{escape(comparison.why)} Open {', '.join(f'[{escape(name)}]({t.url})' for name, t in picks.items())}."


def _test_set(analysis: Analysis, link: str | None) -> str:
    name = f"the test set {analysis.pin.hash[:8]}"
    return f"[{name}]({link})" if link else name
