"""What the reports on several models say: comparisons and sweeps."""

from ..results.comparison import TERMS, Comparison
from ..results.sweep import Sweep
from ..values import number
from .advice import next_move
from .content import notes_section, scope
from .document import Bullets, Document, Plot, Section, Table, Text, span
from .figures import drawing


def of_comparison(comparison: Comparison) -> Document:
    entries = comparison.entries
    best, results = entries[0], [entry.analysis.diagnosis.basis for entry in entries]
    header = ("Expected loss", results[0].bias_label.capitalize(), "Variance")
    terms = [
        (
            entry.label,
            entry.analysis.model.estimator,
            str(entry.analysis.verdict),
            *(number(getattr(result, t)) for t in TERMS),
        )
        for entry, result in zip(entries, results, strict=True)
    ]
    gaps = [
        (e.label, *(f"{number(g.value)} ({span((g.low, g.high))})" for g in e.behind.values())) for e in entries[1:]
    ]
    sections = [
        Section("Terms", [Plot("comparison", "The terms of each model", drawing("comparison", comparison))], half=True),
        Section(
            "Ranking",
            [Table(("Model", "Estimator", "Verdict", *header), terms, numeric=(3, 4, 5), marked=(0,))],
            brief=True,
        ),
        Section(
            f"Difference from {best.label}, paired, with 95% intervals",
            [Table(("Model", *header), gaps, numeric=(1, 2, 3))],
            brief=True,
        ),
        Section(
            "One change for each",
            [Bullets([f"{e.label}: {next_move(e.analysis.diagnosis)}" for e in entries])],
            brief=True,
        ),
        Section(
            "Hyperparameters that differ",
            [
                Table(
                    ("Name", *(e.label for e in entries)), [(name, *row) for name, row in comparison.differing.items()]
                )
                if comparison.differing
                else Text("None.")
            ],
            brief=True,
        ),
    ]
    subtitle = (
        f"{scope(results[0], sum(e.analysis.diagnosis.n_refits for e in entries))} · test set {best.analysis.pin.hash}"
    )
    names = ", ".join(dict.fromkeys(entry.analysis.model.name or entry.label for entry in entries))
    return Document(f"Comparison: {names}", subtitle, lead=comparison.why, sections=sections, url=comparison.url)


def of_sweep(sweep: Sweep) -> Document:
    results = [point.decomposition for point in sweep.points]
    header = (
        sweep.parameter,
        "Expected loss",
        "95% interval",
        results[0].bias_label.capitalize(),
        "Variance",
        "Validation loss",
    )
    rows = [
        (
            str(p.value),
            number(r.expected_loss),
            span(r.intervals["expected_loss"]),
            number(r.bias_squared),
            number(r.variance),
            number(p.validation_loss),
        )
        for p, r in zip(sweep.points, results, strict=True)
    ]
    marked = [at for at, point in enumerate(sweep.points) if point is sweep.best]
    notes = list(dict.fromkeys(note for result in results for note in result.notes))
    sections = [
        Section(
            "Trade-off",
            [Plot("trade_off", "The terms along the hyperparameter", drawing("trade_off", sweep))],
            half=True,
        ),
        Section("Values", [Table(header, rows, numeric=range(1, 6), marked=marked)], brief=True),
        *notes_section(notes),
    ]
    lead = f"The best value is {sweep.best.value}, chosen on left-out training rows."
    subtitle = scope(results[0], sum(result.n_refits for result in results))
    return Document(f"Sweep of {sweep.parameter}: {sweep.model}", subtitle, lead=lead, sections=sections, url=sweep.url)
