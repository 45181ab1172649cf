"""What the report on several models says."""

from dataclasses import replace

from ..results.comparison import Comparison, Entry
from ..values import capital, number
from . import charts
from .advice import next_move
from .content import notes_section, scope
from .document import Block, Bullets, Cell, Document, Section, Table, Text, with_interval
from .key import SERVED, key


def of_comparison(comparison: Comparison) -> Document:
    entries, baseline = comparison.entries, comparison.baseline
    results = [entry.analysis.diagnosis.basis for entry in entries]

    def name(entry: Entry) -> Cell:
        analysis = entry.analysis
        return Cell(entry.label, f"{analysis.model.estimator}, {analysis.verdict}", analysis.url)

    ranking = [
        (name(entry), number(entry.value), with_interval(next(iter(entry.changes.values()), None))) for entry in entries
    ]
    gaps = [(Cell(entry.label), *map(with_interval, entry.term_gaps.values())) for entry in entries if entry.term_gaps]
    terms: list[Block] = [
        Text("The loss of each one's refits:", minor=True),
        replace(charts.stacked("Both terms", [e.label for e in entries], results, results[0]), file="comparison"),
        Text(f"The terms against those of {baseline}, as shares of its {results[0].loss_title}:", minor=True),
        Table(("Model", capital(results[0].bias_label), "Variance"), gaps, numeric=(1, 2)),
    ]
    changes = [(e.label, check, with_interval(change)) for e in entries for check, change in e.changes.items()]
    differing = [
        (parameter, "; ".join(f"{e.label}: {value}" for e, value in zip(entries, row, strict=True) if value))
        for parameter, row in comparison.differing.items()
    ]
    header = ("Model", f"{capital(comparison.measure)} as served", f"Against {baseline}")
    sections = [
        Section("Ranking", [Table(header, ranking, numeric=(1, 2), marked=(0,))], brief=True, half=True),
        Section("Why they differ", terms, brief=True, half=True),
        Section(
            "One change for each",
            [Bullets([Cell(e.label, next_move(e.analysis.diagnosis)) for e in entries])],
            brief=True,
        ),
        Section(
            "Hyperparameters that differ",
            [Table(("Name", "Values"), differing) if differing else Text("None.")],
            brief=True,
        ),
        *notes_section([f"{e.label}: {e.analysis.exposure.note}" for e in entries if e.analysis.exposure.note]),
        Section("By each of the gate's measures", [Table(("Model", "Measure", f"Against {baseline}"), changes, (2,))]),
        key(SERVED),
    ]
    names = ", ".join(dict.fromkeys(entry.analysis.model.name or entry.label for entry in entries))
    subtitle = scope(results[0], sum(entry.analysis.diagnosis.n_refits for entry in entries))
    return Document(f"Comparison: {names}", subtitle, lead=comparison.why, sections=sections, url=comparison.url)
