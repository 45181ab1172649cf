"""What a report says about a gate's decision."""

from functools import partial

from ..results.decision import Decision, GateCheck
from ..values import number, percent
from .document import Block, Section, Table, Text, span


def reason_for(gate: Decision) -> str:
    """The first check that did not pass, in a sentence."""
    if gate.passed:
        return gate.note
    check = gate.deciding[0]
    against = f" against {check.against}" if check.against else ""
    figures = (
        f": {_shown(check, check.value)}, where the limit is {_shown(check, check.limit)}"
        if check.value is not None
        else ""
    )
    detail = f" {check.detail[0].upper()}{check.detail[1:].rstrip('.')}." if check.detail else ""
    return f"{check.name}{against}{figures}.{detail}"


def gate_section(gate: Decision) -> Section:
    checks = [*gate.deciding, *(check for check in gate.checks if check.outcome == "passed")]
    has_several_rivals = len({check.against for check in checks} - {None}) > 1

    def row(check: GateCheck) -> tuple[str, ...]:
        name = f"{check.name}, against {check.against}" if has_several_rivals and check.against else check.name
        outcome = f"{check.outcome}: {check.detail}" if check.detail else check.outcome
        interval = span(check.interval or (), partial(_shown, check))
        return name, _shown(check, check.value), interval, _shown(check, check.limit), outcome

    blocks: list[Block] = [] if gate.passed else [Text(reason_for(gate))]
    promoted = f" The alias {gate.promoted!r} now points to this version." if gate.promoted else ""
    settings = gate.policy.model_dump(mode="json", exclude={"format_version"})
    policy = ", ".join(f"{name}: {value}" for name, value in settings.items() if value not in ({}, []))
    blocks += [
        Text(gate.note + promoted),
        Table(
            ("Check", "Value", "Interval", "Limit", "Outcome"),
            list(map(row, checks)),
            numeric=(1, 2, 3),
            marked=range(len(gate.deciding)),
        ),
        Text(f"Policy: {policy}", minor=True),
    ]
    return Section(f"Gate: {gate.outcome}", blocks, brief=True)


def _shown(check: GateCheck, value: float | str | None) -> str:
    if isinstance(value, str):
        return value
    return percent(value, digits=1) if check.relative and value is not None else number(value)
