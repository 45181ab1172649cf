"""What the report on one model says. The reader's question comes first: the decision, the slices or the verdict."""

from dataclasses import replace

from ..results.analysis import Analysis
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis
from ..values import capital, number, share
from . import advice, charts, decisions, regions
from .document import Block, Bullets, Cell, Document, Section, Table, Text, span, with_interval
from .key import SERVED, key


def of_decomposition(result: Decomposition) -> Document:
    sections = [Section("", [charts.terms(result), _terms(result)], brief=True), *notes_section(result.notes)]
    return Document("Bias and variance", scope(result, result.n_refits), sections=sections)


def of_diagnosis(diagnosis: Diagnosis, notes: list[str] | None = None) -> Document:
    result = diagnosis.basis
    curve_note = "The smaller sizes are exact. At full size the loss is measured, and its split is carried over."
    curve: list[Block] = [
        charts.learning_curve(result),
        Text(curve_note, minor=True),
        Text(f"With {diagnosis.more_data}."),
    ]
    terms: list[Block] = [charts.terms_with_floor(diagnosis), _terms(result, diagnosis)]
    sections = [
        *regions.slices(diagnosis),
        Section("What to try", advice.what_to_try(diagnosis), brief=True, half=True),
        Section("Where the loss comes from", terms, brief=True, half=True),
        *_as_asked(diagnosis),
        *_scores(diagnosis),
        *notes_section([*diagnosis.findings, *(notes or ()), *diagnosis.decomposition.notes, *result.notes]),
        *advice.code_sections(diagnosis),
        *regions.where_it_errs(diagnosis),
        Section("Learning curve", curve, half=True),
        Section("Noise floor", _floor(diagnosis), half=True),
        Section("Diagnosis", advice.diagnosis_table(diagnosis)),
        Section("Everything that was tried", advice.tried(diagnosis), folded=True),
        Section("What changes tend to do", [Table(("Change", "Bias", "Variance"), advice.INTERVENTIONS)], folded=True),
        Section("Checks of the data", [_checks(diagnosis)], folded=True),
    ]
    badge = Cell(str(diagnosis.verdict))
    return Document("Bias and variance", scope(result, diagnosis.n_refits), badge, diagnosis.reason, sections)


def of_analysis(analysis: Analysis) -> Document:
    document, gate = of_diagnosis(analysis.diagnosis, analysis.notes), analysis.gate
    target = f"target {', '.join(analysis.pin.roles.target)} ({analysis.target_from})"
    reused = " · reused from a stored analysis" if analysis.reused else ""
    document = replace(
        document,
        title=analysis.model.label,
        subtitle=f"{analysis.model.estimator} · {target} · {document.subtitle}{reused}",
        sections=[*document.sections, *_how_it_was_made(analysis), key(*([SERVED, decisions.LIMITS] if gate else ()))],
        url=analysis.url,
    )
    if gate is None:
        return document
    verdict = Section(f"Verdict: {analysis.verdict}", [Text(document.lead)], brief=True)
    sections = [*decisions.gate_sections(analysis, gate), verdict, *document.sections]
    return replace(document, badge=decisions.badge(gate), lead=decisions.reason_for(gate), sections=sections)


def scope(result: Decomposition, n_refits: int) -> str:
    loss = result.loss_title
    if result.positive_class is not None and result.loss == "squared":
        loss += f" of the probability of {result.positive_class!r}"
    resampler = "" if result.resampler == "disjoint" else f" on {result.resampler} samples"
    return f"{loss} · {result.n_train:,} training and {result.n_test:,} test rows · {n_refits:,} refits{resampler}"


def notes_section(notes: list[str]) -> list[Section]:
    return [Section("Notes", [Bullets(list(dict.fromkeys(notes)))], brief=True)] if notes else []


def _terms(result: Decomposition, diagnosis: Diagnosis | None = None) -> Table:
    def row(label: str, value: float, term: str = "") -> tuple[str | Cell, ...]:
        part = share(value / result.expected_loss) if result.expected_loss else ""
        return capital(label), Cell(number(value), span(result.intervals[term]) if term else ""), part

    rows = [row(label, getattr(result, term), term) for term, label in charts.term_labels(result).items()]
    if diagnosis and result.noise is None:
        rows[2:2] = [
            row("· noise floor", diagnosis.noise_floor),
            row(f"· removable {result.bias_name}", diagnosis.bias_above_floor),
        ]
    others = {"net variance": result.net_variance, "noise": result.noise}
    rows += [row(label, value) for label, value in others.items() if value is not None]
    return Table(("Term", "Value", "Share"), rows, numeric=(1, 2))


def _as_asked(diagnosis: Diagnosis) -> list[Section]:
    """Without shares, which would be a second answer to the verdict's question."""
    if diagnosis.disjoint is None:
        return []
    result = diagnosis.decomposition
    table = Table(("Term", "Value"), [row[:2] for row in _terms(result).rows], numeric=(1,))
    note = Text("These are the figures that are logged as metrics. The verdict rests on those above.", minor=True)
    return [Section(f"The {result.loss_title} on {result.resampler} samples, as asked", [table, note], brief=True)]


def _scores(diagnosis: Diagnosis) -> list[Section]:
    rows = [(name, with_interval(score, number)) for name, score in diagnosis.scores.items()]
    return [Section("Your measures", [Table(("Measure", "Value"), rows, numeric=(1,))], brief=True)] if rows else []


def _floor(diagnosis: Diagnosis) -> list[Block]:
    text, result = f"The floor is {number(diagnosis.noise_floor)}, from {diagnosis.floor_source}.", diagnosis.basis
    if not diagnosis.references:
        return [Text(text)]
    bounds = diagnosis.references | {"the model itself": result.bias_squared}
    rows = [(name, number(bound)) for name, bound in sorted(bounds.items(), key=lambda item: item[1])]
    text += (
        " No learner can go under the noise, so the lowest is a bound on it. A better learner might show a lower one."
    )
    return [Text(text), Table(("Learner", capital(result.bias_label)), rows, numeric=(1,), marked=(0,))]


def _checks(diagnosis: Diagnosis) -> Table:
    rows = [(Cell(f"{check.title} ({check.code})", check.detail), check.state) for check in diagnosis.checks]
    return Table(("Check", "State"), rows, marked=[at for at, row in enumerate(rows) if row[1] == "failed"])


def _how_it_was_made(analysis: Analysis) -> list[Section]:
    rows = [
        ("Model id", analysis.model.model_id or ""),
        ("Training data", f"{analysis.data} (hash {analysis.train_hash})"),
        ("Test set", f"{analysis.pin.in_words} (hash {analysis.pin.hash})"),
        ("Settings", ", ".join(f"{name}={value}" for name, value in analysis.settings.items())),
        ("Libraries", ", ".join(f"{name} {version}" for name, version in analysis.versions.items())),
    ]
    if analysis.gate:
        policy = analysis.gate.policy.model_dump(mode="json", exclude={"format_version"})
        rows.append(
            ("Policy", ", ".join(f"{name}: {value}" for name, value in policy.items() if value not in ({}, [])))
        )
    hyperparameters = Table(("Name", "Value"), list(analysis.model.hyperparameters.items()))
    return [
        Section("How it was made", [Table(("What", "Which"), rows)], folded=True),
        Section("Hyperparameters", [hyperparameters], folded=True),
    ]
