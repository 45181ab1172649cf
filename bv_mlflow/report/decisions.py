"""What a report says about a gate's decision: which rule decided, by how much, against whom, and what to do."""

from functools import partial

from ..results.analysis import Analysis
from ..results.decision import Decision, GateCheck
from ..results.remedy import Remedy
from ..values import capital, lower_or_higher, number, percent, share
from . import advice
from .document import Block, Cell, Section, Table, Text, Tone, span

TONES: dict[str, Tone] = {
    "promoted": "good", "passed": "good", "rejected": "bad", "failed": "bad", "could not run": "bad",
    "could not judge": "doubt",
}  # fmt: skip
LIMITS = (
    "Where the loss is mostly noise, the policy's limit is a share of what the rival gains over a constant, and so it "
    "shows here as a smaller one. The more checks a gate makes, the wider it draws their ranges."
)
NEXT_STEPS = {
    "recall": "It gives up on a class. Train it with class weights, or lower that class's threshold.",
    "slice": "It does worse on some rows than the policy allows. Give it more rows or better features there.",
    "constant": "It has learnt no more than a constant has. Check its features and its target.",
}


def badge(gate: Decision) -> Cell:
    return Cell(word := "promoted" if gate.promoted else gate.outcome, tone=TONES[word])


def reason_for(gate: Decision) -> str:
    """The first check that did not pass, or else the main one, in a sentence."""
    promoted = f"The alias {gate.promoted!r} was moved to this version. " if gate.promoted else ""
    if (check := _leading(gate)) is None:
        return f"{promoted}It passed every check. {gate.note}"
    detail = f" {capital(check.detail).rstrip('.')}." if check.detail and check.rule != "constant" else ""
    return promoted + _finding(check) + detail


def short_reason(gate: Decision) -> str:
    """For MLflow's table of versions, which shows 32 letters."""
    if (check := _leading(gate)) is None:
        return "every check passed"
    if check.rule != "rival" or not isinstance(check.value, float):
        return check.name[0].lower() + check.name[1:] if check.rule != "constant" else "no gain over a constant"
    rival, (_, high) = str(check.against).rpartition(" ")[2], check.interval or (0, 0)
    if gate.passed:
        return f"{share(-check.value)} better than {rival}" if high < 0 else f"no worse than {rival}"
    return f"{share(check.value)} worse than {rival}" if check.value > 0 else f"may be worse than {rival}"


def _leading(gate: Decision) -> GateCheck | None:
    return next(iter([*gate.deciding, *(check for check in gate.checks if check.rule == "rival")]), None)


def _finding(check: GateCheck) -> str:
    if check.rule in ("rival", "constant") and isinstance(check.value, float):
        size = f"{lower_or_higher(check.value)} ({span(check.interval or (), percent)})"
        if check.rule == "constant":
            return f"It does not beat a constant prediction beyond chance: its {check.subject} is {size}."
        limit = "" if check.outcome == "passed" else f", where the limit is {_shown(check, check.limit)}"
        return f"{check.name} is {size} than that of {check.against}{limit}."
    against = f", against {check.against}" if check.against else ""
    if check.value is None:
        return f"The check “{check.name}”{against and against + ','} did not pass."
    return f"{check.name}{against}: {_shown(check, check.value)}, where the limit is {_shown(check, check.limit)}."


def gate_sections(analysis: Analysis, gate: Decision) -> list[Section]:
    checks = [*gate.deciding, *(check for check in gate.checks if check.outcome == "passed")]
    has_several_rivals = len({check.against for check in checks} - {None}) > 1

    def row(check: GateCheck) -> tuple[str | Cell, ...]:
        name = f"{check.name}, against {check.against}" if has_several_rivals and check.against else check.name
        value = Cell(_shown(check, check.value), span(check.interval or (), partial(_shown, check)))
        return (
            Cell(name, check.detail),
            value,
            _shown(check, check.limit),
            Cell(check.outcome, tone=TONES[check.outcome]),
        )

    table = Table(("Check", "Value", "Limit", "Outcome"), list(map(row, checks)), (1, 2), range(len(gate.deciding)))
    sections = [Section("Checks of the gate", [table, Text(gate.note, minor=True)], brief=True)]
    if gate.outcome == "rejected":
        sections.insert(0, Section("What to do", _what_to_do(analysis, gate, gate.deciding[0]), brief=True))
    return sections


def _what_to_do(analysis: Analysis, gate: Decision, failed: GateCheck) -> list[Block]:
    """About the rule that failed, which need not be what the diagnosis is about."""
    diagnosis, model = analysis.diagnosis, analysis.model
    if failed.rule == "evidence":
        return [Text("Mend the cause that is named above, and gate the new version.")]
    words = [NEXT_STEPS[failed.rule]] if failed.rule in NEXT_STEPS else []
    if failed.rule in ("rival", "variance") and any(gap.low > 0 for gap in gate.term_gaps.values()):
        bias, variance = (gap.value for gap in gate.term_gaps.values())
        words.append(
            f"Beside v{gate.against} it has too much {'bias' if bias > variance else 'variance'} "
            f"(bias {percent(bias)} and variance {percent(variance)}, as shares of that one's loss)."
        )

    remedies = [remedy for remedy in diagnosis.remedies if remedy.kind != "more data"]
    if failed.rule == "variance" or (failed.rule == "metric" and "variance" in failed.name):
        remedies = sorted((r for r in remedies if (r.variance_part or 0) < 0), key=lambda r: r.variance_part or 0)
    if failed.rule in ("recall", "slice"):
        return [Text(" ".join(words))]
    if not remedies:
        return [
            Text(
                " ".join(
                    [*words, f"No change that was tried mends that. In general: {advice.general_move(diagnosis)}."]
                )
            )
        ]

    remedy, position = remedies[0], str(diagnosis.remedies.index(remedies[0]) + 1)
    chosen_by = remedy.measure or diagnosis.basis.loss_title
    failed = next((check for check in gate.deciding if (check.rule, check.subject) == ("rival", chosen_by)), failed)
    words.append(f"Try remedy {position}, {remedy.change}. {_outlook(remedy, failed, chosen_by)}")
    apply = advice.command("apply", f"models:/{model.name}/{model.version}", analysis, "--remedy", position)
    return [Text(" ".join(words).strip()), *([] if model.what_if else [apply])]


def _outlook(remedy: Remedy, failed: GateCheck, chosen_by: str) -> str:
    if failed.rule != "rival" or not isinstance(failed.value, float) or not isinstance(failed.limit, float):
        return f"Its effect is {remedy.effect}."
    if failed.subject != chosen_by:
        return f"It was chosen by the {chosen_by}. To choose by another measure, give --scoring."
    is_enough = (1 + failed.value) * (1 + (remedy.loss_change or 0)) <= 1 + failed.limit
    outlook = "would be enough" if is_enough else "would not be enough alone"
    return f"It takes {share(-(remedy.loss_change or 0))} off the {failed.subject}, which {outlook}."


def _shown(check: GateCheck, value: float | str | None) -> str:
    if isinstance(value, str):
        return value
    return percent(value) if check.relative and value is not None else number(value)
