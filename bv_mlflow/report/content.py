"""What the report on one model says."""

from dataclasses import replace

from ..diagnosis.measures import LOSS_NAMES
from ..results.analysis import Analysis
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis, Profile
from ..values import number
from . import advice
from .decisions import gate_section
from .document import Block, Bullets, Document, Plot, Section, Table, Text, span
from .figures import drawing

ORIGINS = {
    "test-data": "given as",
    "split": "cut before training from",
    "cut": "cut by a first run from",
    "newest": "the newest of",
}


def of_decomposition(result: Decomposition) -> Document:
    plot = Plot("decomposition", "The terms of the loss", drawing("terms", result))
    sections = [Section("", [plot, _terms(result)], brief=True), *notes_section(result.notes)]
    return Document("Bias and variance", scope(result, result.n_refits), sections=sections)


def of_diagnosis(diagnosis: Diagnosis, notes: list[str] | None = None) -> Document:
    result = diagnosis.decomposition
    plot = Plot("decomposition", "The terms of the loss, and the noise floor", drawing("diagnosis", diagnosis))
    curve = Plot("learning_curve", "Both terms against training rows", drawing("learning_curve", diagnosis.basis))
    curve_note = "The smaller sizes are exact. At full size the loss is measured, and its split is carried over."
    sections = [
        Section("Where the loss comes from", [plot, _terms(result, diagnosis)], brief=True, half=True),
        Section("What to try", advice.what_to_try(diagnosis), brief=True, half=True),
        *_scores(diagnosis),
        *notes_section(
            list(dict.fromkeys([*diagnosis.findings, *(notes or ()), *result.notes, *diagnosis.basis.notes]))
        ),
        *advice.code_sections(diagnosis),
        Section("Diagnosis", advice.diagnosis_table(diagnosis)),
        Section(
            "Learning curve", [curve, Text(curve_note, minor=True), Text(f"With {diagnosis.more_data}.")], half=True
        ),
        Section("Noise floor", _floor(diagnosis), half=True),
        *_where_it_errs(diagnosis),
        Section(
            "Interventions",
            [Table(("Change", "Bias", "Variance"), advice.INTERVENTIONS), Text("These are tendencies.", minor=True)],
            half=True,
        ),
        Section("Everything that was tried", advice.tried(diagnosis), half=True),
        Section("Checks", [_checks(diagnosis)]),
    ]
    return Document(
        "Bias and variance", scope(result, diagnosis.n_refits), [diagnosis.verdict], diagnosis.reason, sections
    )


def of_analysis(analysis: Analysis) -> Document:
    document, gate = of_diagnosis(analysis.diagnosis, analysis.notes), analysis.gate
    target = f"target {', '.join(analysis.pin.roles.target)} ({analysis.target_from})"
    reused = " · reused from a stored analysis" if analysis.reused else ""
    return replace(
        document,
        title=analysis.model.label,
        subtitle=f"{analysis.model.estimator} · {target} · {document.subtitle}{reused}",
        badges=[*document.badges, *([f"gate {gate.outcome}"] if gate else ())],
        sections=[
            *([gate_section(gate)] if gate else ()),
            *document.sections,
            *_how_it_was_made(analysis),
        ],
        url=analysis.url,
    )


def scope(result: Decomposition, n_refits: int) -> str:
    loss = LOSS_NAMES[result.loss_name]
    if result.loss_parameter is not None:
        loss += f" at {result.loss_parameter:g}"
    if result.positive_class is not None and result.loss == "squared":
        loss = f"Brier score of the probability of {result.positive_class!r}"
    rows = f"{result.n_train:,} training and {result.n_test:,} test rows"
    return f"{loss} · {rows} · {n_refits:,} refits ({result.resampler})"


def _terms(result: Decomposition, diagnosis: Diagnosis | None = None) -> Table:
    def row(label: str, value: float, term: str = "") -> tuple[str, ...]:
        share = f"{value / result.expected_loss:z.0%}" if result.expected_loss else ""
        return label, number(value), span(result.intervals[term]) if term else "", share

    rows = [
        row("Expected loss", result.expected_loss, "expected_loss"),
        row(result.bias_label.capitalize(), result.bias_squared, "bias_squared"),
    ]
    if diagnosis and not diagnosis.disjoint and result.noise is None:
        rows += [row("· noise floor", diagnosis.noise_floor), row("· removable bias²", diagnosis.bias_above_floor)]
    rows.append(row("Variance", result.variance, "variance"))
    rows += [
        row(label, value)
        for label, value in (("Net variance", result.net_variance), ("Noise", result.noise))
        if value is not None
    ]
    return Table(("Term", "Value", "95% interval", "Share"), rows, numeric=(1, 2, 3))


def notes_section(notes: list[str]) -> list[Section]:
    return [Section("Notes", [Bullets(notes)], brief=True)] if notes else []


def _scores(diagnosis: Diagnosis) -> list[Section]:
    rows = [(name, number(score.value), span((score.low, score.high))) for name, score in diagnosis.scores.items()]
    return (
        [Section("Your measures", [Table(("Measure", "Value", "95% interval"), rows, numeric=(1, 2))], brief=True)]
        if rows
        else []
    )


def _floor(diagnosis: Diagnosis) -> list[Block]:
    text = f"The floor is {number(diagnosis.noise_floor)}, from {diagnosis.floor_source}."
    if not diagnosis.references:
        return [Text(text)]
    bounds = sorted(
        (diagnosis.references | {"the model itself": diagnosis.basis.bias_squared}).items(), key=lambda item: item[1]
    )
    text += (
        " No learner's bias² + noise can be under the noise, so the lowest is a bound on it. "
        "The removable bias is thus a lower bound: a better learner might show more."
    )
    return [
        Table(
            ("Learner", "Bias² + noise"), [(name, number(bound)) for name, bound in bounds], numeric=(1,), marked=(0,)
        ),
        Text(text),
    ]


def _where_it_errs(diagnosis: Diagnosis) -> list[Section]:
    bias, sections = diagnosis.basis.bias_label, []
    names = {"bias_squared": bias, "variance": "variance"}
    found = [
        f"{profile.column} {region.label}: {names[term]} is {number(getattr(region, term))}, "
        f"against {number(getattr(diagnosis.basis, term))} overall ({region.rows:,} rows)"
        for profile in (*diagnosis.slices, *diagnosis.features)
        for region in profile.regions
        for term in region.stands_out
    ]
    if diagnosis.features or diagnosis.slices:
        blocks: list[Block] = [
            Bullets(list(dict.fromkeys(found))) if found else Text("No region stands out beyond chance.")
        ]
        if diagnosis.features:
            blocks.append(Plot("regions", "Both terms along the main features", drawing("regions", diagnosis)))
        sections.append(Section("Where it errs", blocks))
    sections += [
        Section(f"By {profile.column}", [_slices(profile, bias)], brief=True, half=True) for profile in diagnosis.slices
    ]
    if rows := diagnosis.unstable_rows:
        header = ("Test row", *rows[0].features, bias.capitalize(), "Variance")
        cells = [(row.row, *row.features.values(), number(row.bias_squared), number(row.variance)) for row in rows]
        sections.append(Section("Least stable test rows", [Table(header, cells, numeric=range(1, len(header)))]))
    return sections


def _slices(profile: Profile, bias: str) -> Table:
    rows = [(r.label, f"{r.rows:,}", number(r.bias_squared), number(r.variance)) for r in profile.regions]
    marked = [at for at, region in enumerate(profile.regions) if region.stands_out]
    return Table(("Slice", "Rows", bias.capitalize(), "Variance"), rows, numeric=(1, 2, 3), marked=marked)


def _checks(diagnosis: Diagnosis) -> Table:
    rows = [(check.code, check.title, check.state, check.detail) for check in diagnosis.checks]
    return Table(
        ("Code", "Check", "State", "Detail"), rows, marked=[at for at, row in enumerate(rows) if row[2] == "failed"]
    )


def _how_it_was_made(analysis: Analysis) -> list[Section]:
    pin = analysis.pin
    rows = [
        ("Model id", analysis.model.model_id or ""),
        ("Training data", f"{analysis.data} (hash {analysis.train_hash})"),
        ("Test set", f"{pin.n_rows:,} rows, {ORIGINS[pin.origin]} {pin.source} (hash {pin.hash})"),
        ("Settings", ", ".join(f"{name}={value}" for name, value in analysis.settings.items())),
        ("Libraries", ", ".join(f"{name} {version}" for name, version in analysis.versions.items())),
    ]
    hyperparameters = Table(("Name", "Value"), list(analysis.model.hyperparameters.items()))
    return [
        Section("How it was made", [Table(("What", "Which"), rows)]),
        Section("Hyperparameters", [hyperparameters], folded=True),
    ]
