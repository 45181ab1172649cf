"""Several models side by side, by the same figures as a gate would give."""

from collections import Counter
from collections.abc import Sequence

from ..data.train_test import TrainTest
from ..diagnosis.measures import Measure
from ..diagnosis.paired import paired_terms, term_gaps
from ..results.analysis import Analysis
from ..results.comparison import TERMS, Comparison, Entry
from ..results.record import Estimate
from ..stats.terms import negligible
from ..values import lower_or_higher, percent
from .contender import Contender
from .rivalry import change_in, pairings


def side_by_side(
    analyses: Sequence[Analysis], contenders: Sequence[Contender], measures: Sequence[Measure], data: TrainTest
) -> Comparison:
    """Given oldest first, and ranked by the first measure that all of them have.

    As at a gate, every change is from an older model to a newer one.
    """
    losses = {m.name: [loss.value for c in contenders if (loss := m.over_seeds(c.honest))] for m in measures}
    measures = [measure for measure in measures if len(losses[measure.name]) == len(contenders)]
    values, labels = losses[measures[0].name], _labels(analyses)
    order = sorted(range(len(analyses)), key=values.__getitem__)

    def changes(one: int, base: int) -> dict[str, Estimate]:
        return _changes(contenders[one], contenders[base], measures, data) if one != base else {}

    def entry(at: int) -> Entry:
        result, least = analyses[at].diagnosis.basis, negligible(analyses[at].diagnosis.constant_loss)
        this, best = paired_terms(result, analyses[order[0]].diagnosis.basis)
        return Entry(
            label=labels[at],
            analysis=analyses[at],
            value=values[at],
            behind={t: Estimate.of(getattr(this, t) - getattr(best, t)) for t in TERMS if at != order[0]},
            changes=changes(at, 0),
            term_gaps=term_gaps(result, analyses[0].diagnosis.basis, least) if at else {},
        )

    best, second = order[:2]
    lead = changes(max(best, second), min(best, second))
    why = [f"{labels[best]} is best." if next(iter(lead.values())).is_beyond_chance else f"{labels[best]} leads."]
    if 0 not in (best, second):
        why.append(_in_words(labels[best], labels[0], changes(best, 0)))
    why.append(_in_words(labels[max(best, second)], labels[min(best, second)], lead))
    return Comparison(
        entries=list(map(entry, order)),
        why=" ".join(why),
        measure=measures[0].name,
        baseline=labels[0],
        differing=_differing([analyses[at] for at in order]),
    )


def _changes(one: Contender, base: Contender, measures: Sequence[Measure], data: TrainTest) -> dict[str, Estimate]:
    """Weights that saw the test rows are left out, as those flatter them."""
    paired = pairings(one, base, data, refits_only=False)[-1 if one.exposure.refits_stand_in else 0 :]
    found = ((pairing.name(m.name), change_in(m, one, base, pairing)) for m in measures for pairing in paired)
    return {name: Estimate.of_change(change.log_ratio) for name, change in found if change}


def _in_words(label: str, base: str, changes: dict[str, Estimate]) -> str:
    """The main measure, and another if that shows what the main one does not."""

    def sentence(name: str, change: Estimate) -> str:
        interval = f"{percent(change.low)} to {percent(change.high)}"
        size = lower_or_higher(change.value)
        return f"{name} is {size} for {label} than for {base} ({interval}), which is {change.chance}."

    (name, main), *others = changes.items()
    news = [(n, c) for n, c in others if c.is_beyond_chance and (not main.is_beyond_chance or c.value * main.value < 0)]
    return " ".join(sentence(*each) for each in [(name, main), *news[:1]])


def _labels(analyses: Sequence[Analysis]) -> list[str]:
    models = [analysis.model for analysis in analyses]
    if len({model.name for model in models}) == 1 and models[0].version:
        return [f"v{model.version}" for model in models]
    counts = Counter(model.label for model in models)
    return [m.label if counts[m.label] == 1 else f"{m.label} ({m.model_id or m.source_run_id})" for m in models]


def _differing(ranked: Sequence[Analysis]) -> dict[str, list[str]]:
    """Unlike learners share few names, and listing all the others would bury those that they share."""
    settings = [{"estimator": a.model.estimator, **a.model.hyperparameters} for a in ranked]
    values = {name: [of.get(name, "") for of in settings] for of in settings for name in of if name != "class"}
    return {
        name: row
        for name, row in values.items()
        if (len(set(row) - {""}) > 1 and row != values["estimator"]) or (name == "estimator" and len(set(row)) > 1)
    }
