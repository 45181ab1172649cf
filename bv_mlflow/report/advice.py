"""What the reports say to do about a diagnosis."""

import shlex
from pathlib import PurePath

from ..results.analysis import Analysis
from ..results.applied import Applied
from ..results.diagnosis import Diagnosis, is_mostly
from ..results.remedy import Remedy
from ..results.verdict import Verdict
from ..values import number, percent
from .document import Block, Bullets, Cell, Code, Document, Section, Table, Text

DIAGNOSES = {
    Verdict.UNDERFIT: ("high", "high", "underfit: bias", "more capacity, weaker regularisation, better features"),
    Verdict.OVERFIT: (
        "low",
        "high",
        "overfit: variance",
        "more data, stronger regularisation, bagging, a simpler model",
    ),
    Verdict.BOTH: ("high", "higher still", "both", "fix the larger term first; better features help both"),
    Verdict.BALANCED: ("low", "low", "balanced", "see whether noise is what is left"),
    Verdict.MISMATCH: (
        "high",
        "lower",
        "mismatch",
        "look for leakage, another metric, other preprocessing, failed optimisation",
    ),
}
INTERVENTIONS = (
    ("more capacity", "down", "up"),
    ("stronger regularisation", "up", "down"),
    ("more rows", "same or down", "down"),
    ("better features", "down", "same or down"),
    ("early stopping", "up", "down"),
    ("bagging", "same", "down"),
    ("boosting", "down", "either way"),
)


def general_move(diagnosis: Diagnosis) -> str:
    """That of the verdict's row in the table, unless more is known."""
    verdict = diagnosis.verdict
    if verdict == Verdict.INCONCLUSIVE:
        return "pin a larger test set"
    if verdict == Verdict.UNDERFIT and diagnosis.share_of_total is not None:
        return "fit the target as it is, or rescale the predictions to the real total"
    if verdict == Verdict.UNDERFIT and is_mostly(diagnosis.miscalibration, diagnosis.bias_above_floor):
        return "recalibrate its probabilities, if they are used as probabilities"
    if verdict == Verdict.BALANCED and diagnosis.remedies:
        return "little is left to gain: take a remedy if it is worth its cost"
    return DIAGNOSES[verdict][3]


def next_move(diagnosis: Diagnosis) -> str:
    if diagnosis.remedies:
        return str(diagnosis.remedies[0])
    return "no change to the model is called for" if diagnosis.verdict == Verdict.BALANCED else general_move(diagnosis)


def what_to_try(diagnosis: Diagnosis) -> list[Block]:
    blocks: list[Block] = []
    if diagnosis.remedies:
        blocks.append(Bullets([in_full(remedy) for remedy in diagnosis.remedies], numbered=True))
        blocks.append(Text("Ranked on the training rows, then measured on the test rows.", minor=True))

    if diagnosis.verdict == Verdict.BALANCED:
        lead = "Little is left to gain." if diagnosis.remedies else "No change to the model is called for."
        blocks.append(Text(f"{lead} To go lower, look for features that explain more. With {diagnosis.more_data}."))
    elif diagnosis.verdict == Verdict.MISMATCH:
        failed = [check for check in diagnosis.checks if check.state == "failed"]
        blocks.append(Bullets([f"{check.code}: {check.detail}" for check in failed]))
    elif all(remedy.kind in ("reference", "blend", "more data") for remedy in diagnosis.remedies):
        tried_own = any(remedy.kind == "hyperparameter" for remedy in diagnosis.tried)
        outcome = "No change of this model's hyperparameters helped. " if tried_own else ""
        blocks.append(Text(f"{outcome}In general: {general_move(diagnosis)}."))
    return blocks


def in_full(remedy: Remedy) -> Cell:
    costs = ""
    if remedy.fit_cost is not None and remedy.serve_cost is not None:
        costs = f"It takes {_times(remedy.fit_cost)} the time to fit, and {_times(remedy.serve_cost)} to predict."
    return Cell(remedy.change, " ".join(filter(None, [f"{remedy.effect}.", costs, remedy.note])))


def command(name: str, model_uri: str, analysis: Analysis, *more: str) -> Code:
    data = analysis.data if PurePath(analysis.data).suffix else "FILE"  # rows may have come from memory
    return Code(shlex.join(["bv-mlflow", name, model_uri, "--data", data, *more]), "sh")


def _times(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def code_sections(diagnosis: Diagnosis) -> list[Section]:
    lead = Text(
        "Here, model is your estimator. The command bv-mlflow apply fits a remedy and registers it for you.", minor=True
    )
    return [
        Section(f"Code for remedy {at}", [Code(remedy.code), lead], folded=True)
        for at, remedy in enumerate(diagnosis.remedies, 1)
        if remedy.code
    ]


def diagnosis_table(diagnosis: Diagnosis) -> list[Block]:
    train, test, verdict = number(diagnosis.train_loss), number(diagnosis.basis.expected_loss), diagnosis.verdict
    rows = [
        (
            Cell(name, f"training error {own}, test error {held_out}"),
            general_move(diagnosis) if kind == verdict else move,
        )
        for kind, (own, held_out, name, move) in DIAGNOSES.items()
    ]
    marked = [at for at, kind in enumerate(DIAGNOSES) if kind == verdict]
    text = (
        f"Training error is {train} and test error {test}; a constant prediction has {number(diagnosis.constant_loss)}."
    )
    has_gap = diagnosis.train_loss < 0.7 * diagnosis.test_loss
    if has_gap and verdict in (Verdict.BALANCED, Verdict.UNDERFIT):
        text += (
            " The gap is no sign of overfitting here: the model follows its own rows closely, "
            "yet refits on other rows predict much the same."
        )
    elif not has_gap and verdict == Verdict.OVERFIT:
        text += " The gap is small, yet refits on other rows disagree: the variance measures that directly."
    return [Table(("Verdict, and its usual signs", "Next move"), rows, marked=marked), Text(text)]


def tried(diagnosis: Diagnosis) -> list[Block]:
    if not diagnosis.tried:
        return [Text("Nothing was tried.")]
    rows = [
        (
            r.change,
            "failed" if r.validation_change is None else percent(r.validation_change),
            "" if r.loss_change is None else percent(r.loss_change),
        )
        for r in diagnosis.tried
    ]
    method = "Changes are chosen on left-out training rows. The best are then measured on the test rows."
    notes = [Text(f"{r}. {r.note}") for r in diagnosis.tried if r.kind == "bagging" and r.note]
    return [
        Table(("Change", "On left-out rows", "On the test rows"), rows, numeric=(1, 2)),
        *notes,
        Text(method, minor=True),
    ]


def of_applied(applied: Applied) -> Document:
    analysis = applied.analysis
    gate = command("gate", applied.model_uri, analysis, "--promote", "champion")
    sections = [
        Section("What changed", [Bullets([in_full(applied.remedy)])], brief=True),
        Section("Next", [Text("No alias has moved. To judge it against the champion:"), gate], brief=True),
    ]
    scope = f"from {analysis.model.label} · fitted on {analysis.diagnosis.basis.n_train:,} training rows"
    return Document(f"Registered {applied.name} v{applied.version}", scope, sections=sections, url=analysis.url)
