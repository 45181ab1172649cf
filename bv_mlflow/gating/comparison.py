"""Several analyses side by side, ranked by loss and paired against the best."""

from collections.abc import Sequence

from ..errors import BadInput
from ..results.analysis import Analysis
from ..results.comparison import TERMS, Comparison, Entry
from ..results.record import Estimate
from ..values import number
from .paired import paired_terms, why_incomparable


def side_by_side(analyses: Sequence[Analysis]) -> Comparison:
    for other in analyses[1:]:
        if reason := why_incomparable(analyses[0], other):
            raise BadInput(f"{reason} Such results are never ranked together: analyse them on the same ones.")
    measure = next(
        (name for name in analyses[0].diagnosis.scores if all(name in a.diagnosis.scores for a in analyses)), None
    )
    ranked = sorted(analyses, key=lambda analysis: _rank(analysis, measure))
    one_name = len({analysis.model.name for analysis in ranked}) == 1 and ranked[0].model.version
    entries = []
    for analysis in ranked:
        this, best = paired_terms(analysis.diagnosis, ranked[0].diagnosis)
        behind = {} if analysis is ranked[0] else {t: Estimate.of(getattr(this, t) - getattr(best, t)) for t in TERMS}
        entries.append(
            Entry(
                label=f"v{analysis.model.version}" if one_name else analysis.model.label,
                analysis=analysis,
                behind=behind,
            )
        )

    settings = [{"estimator": a.model.estimator, **a.model.hyperparameters} for a in ranked]
    values = {name: [of.get(name, "") for of in settings] for of in settings for name in of}
    # Unlike learners share few names, and listing all the others would bury those that they share.
    differing = {
        name: row
        for name, row in values.items()
        if (len(set(row) - {""}) > 1 and row != values["estimator"]) or (name == "estimator" and len(set(row)) > 1)
    }
    return Comparison(entries=entries, why=_why(entries[0], entries[1], measure), differing=differing)


def _rank(analysis: Analysis, measure: str | None) -> float:
    """By a team's own measure, or else by the loss."""
    if measure is None:
        return analysis.diagnosis.basis.expected_loss
    score = analysis.diagnosis.scores[measure]
    return -score.value if score.greater_is_better else score.value


def _why(best: Entry, second: Entry, measure: str | None) -> str:
    if measure:
        ahead, behind = (number(entry.analysis.diagnosis.scores[measure].value) for entry in (best, second))
        return f"{best.label} has the best {measure}: {ahead}, against {behind} for {second.label}."
    loss, bias, variance = (second.behind[term] for term in TERMS)
    if loss.low <= 0:
        return f"{best.label} and {second.label} cannot be told apart: their gap in loss is within chance."
    if bias.value < 0:
        how = f"trades {number(-bias.value)} of bias² for {number(variance.value)} of variance"
    elif variance.value < 0:
        how = f"trades {number(-variance.value)} of variance for {number(bias.value)} of bias²"
    else:
        how = f"has {number(bias.value)} less bias² and {number(variance.value)} less variance"
    return f"{best.label} {how}, and so beats {second.label} by {number(loss.value)} in loss."
