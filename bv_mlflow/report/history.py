"""What the page on a model's versions says."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..results.decision import DecisionEntry
from ..results.history import History, Version
from ..values import capital, day, number
from . import charts
from .decisions import TONES
from .document import Cell, Document, Section, Table, first_and_rest
from .key import key
from .shapes import Axis, Mark, Plot

ROWS_SHOWN = 20
MARKS_LABELLED = 3


def of_history(history: History) -> Document:
    numbers = {pin.hash: at for at, pin in enumerate(history.pins, 1)}
    newest_first = history.versions[::-1]
    versions = Table(("Version", "Loss", "Verdict", "Gate"), [_row(v, numbers) for v in newest_first], numeric=(1,))
    entries = sorted((e for v in history.versions for e in v.decisions), key=lambda entry: -entry.time)
    decisions = [
        (Cell(f"v{e.version}", f"{day(e.time)}, test set {numbers.get(e.test_set or '', '?')}"), _outcome(e), e.reason)
        for e in entries
    ]
    pins = [(str(at), Cell(pin.in_words, f"hash {pin.hash}")) for at, pin in enumerate(history.pins, 1)]

    sections = [Section("Over time", [plot])] if (plot := _over_time(history, numbers)) else []
    sections += first_and_rest("Versions", versions, ROWS_SHOWN)
    if decisions:
        sections += first_and_rest("Decisions", Table(("Version", "Outcome", "Reason"), decisions), ROWS_SHOWN)
    if pins:
        sections += first_and_rest("Test sets", Table(("Number", "Rows"), pins[::-1]), ROWS_SHOWN)
    sections.append(key("Losses on different test sets cannot be compared."))
    n_analysed = sum(version.figures is not None for version in history.versions)
    subtitle = f"{len(history.versions):,} versions · {n_analysed:,} analysed · from stored results alone"
    return Document(f"History of {history.name}", subtitle, None, standing(history), sections, history.url)


def standing(history: History) -> str:
    held = [f"v{version.version} is the {alias!r}" for version in history.versions[::-1] for alias in version.aliases]
    words = [f"{', and '.join(held[:3])}." if held else "No version has an alias."]
    counts = Counter(_outcome(version.decisions[-1]).text for version in history.versions if version.decisions)
    if counts:
        words.append(f"At the gate: {', '.join(f'{count} {outcome}' for outcome, count in counts.most_common())}.")
    if (changes := len(history.pins) - 1) > 0:
        words.append(f"The test set changed {'once' if changes == 1 else f'{changes} times'}.")
    return " ".join(words)


def _row(version: Version, pins: dict[str, int]) -> tuple[str | Cell, ...]:
    figures, note = version.figures, " ".join([*(f"@{alias}" for alias in version.aliases), day(version.created_ms)])
    gate = _outcome(version.decisions[-1]) if version.decisions else ""
    if figures is None:
        return Cell(f"v{version.version}", note), "", "not analysed", gate
    terms = f"{figures.loss_title}; bias {number(figures.bias_squared)}, variance {number(figures.variance)}"
    verdict = Cell(figures.verdict, f"test set {pins.get(figures.test_set, '?')}")
    return Cell(f"v{version.version}", note, figures.url), Cell(number(figures.expected_loss), terms), verdict, gate


def _outcome(entry: DecisionEntry) -> Cell:
    """The first format did not record whether a pass was promoted."""
    word = "promoted" if entry.promoted and entry.format_version > 1 else entry.outcome
    return Cell(word, tone=TONES[word])


def _over_time(history: History, pins: dict[str, int]) -> Plot | None:
    """The versions that were analysed under the commonest loss."""
    analysed = [(version, version.figures) for version in history.versions if version.figures]
    if not analysed:
        return None
    [(loss, _)] = Counter(figures.loss for _, figures in analysed).most_common(1)
    analysed = [(version, figures) for version, figures in analysed if figures.loss == loss]
    title = analysed[-1][1].loss_title
    points: dict[float, Any] = {at: figures for at, (_, figures) in enumerate(analysed)}
    labels = {"expected_loss": title, "bias_squared": "bias", "variance": "variance"}
    x = Axis.of_labels("version", [f"v{version.version}" for version, _ in analysed])

    promotions = [
        Mark("promoted", at, figures.expected_loss)
        for at, (version, figures) in enumerate(analysed)
        if any(_outcome(entry).text == "promoted" for entry in version.decisions)
    ]
    changes = [
        Mark(f"test set {pins.get(new.test_set, '?')}", at + 0.5)
        for at, (old, new) in enumerate(pairwise(points.values()))
        if old.test_set != new.test_set
    ]
    marks = [
        replace(mark, label="") if len(kind) > MARKS_LABELLED and mark is not kind[-1] else mark
        for kind in (changes, promotions)
        for mark in kind
    ]
    return replace(charts.curves(f"{capital(title)} by version", x, points, labels), marks=marks, file="history")
