"""What the report on a sweep says."""

from ..results.record import Estimate
from ..results.sweep import Point, Sweep
from ..values import capital, lower_or_higher, number, percent
from . import charts
from .content import notes_section, scope
from .document import Cell, Document, Section, Table, span, with_interval
from .key import key


def of_sweep(sweep: Sweep) -> Document:
    points = sweep.with_present
    results = [point.decomposition for point in points]

    def row(point: Point) -> tuple[str | Cell, ...]:
        result, roles = point.decomposition, {"chosen": sweep.best, "present": sweep.present}
        role = ", ".join(name for name, other in roles.items() if other and other.value == point.value)
        terms = f"{result.bias_label} {number(result.bias_squared)}, variance {number(result.variance)}"
        loss = Cell(number(result.expected_loss), terms)
        return Cell(str(point.value), role), loss, with_interval(point.change), number(point.validation_loss)

    header = ("Value", capital(results[0].loss_title), f"Change in {sweep.measure}", "On left-out rows")
    marked = [at for at, point in enumerate(points) if point is sweep.best]
    sections = [
        Section("Trade-off", [charts.trade_off(sweep)], half=True),
        Section("Values", [Table(header, list(map(row, points)), (1, 2, 3), marked)], brief=True, half=True),
        *notes_section([note for result in results for note in result.notes]),
        key("Changes are from the present value, on the test rows."),
    ]
    subtitle = scope(results[0], sum(result.n_refits for result in results))
    return Document(
        f"{sweep.model}: sweep of {sweep.parameter}", subtitle, None, conclusion(sweep), sections, sweep.url
    )


def conclusion(sweep: Sweep) -> str:
    best, now = sweep.best, sweep.present
    assert now is not None
    if best.change is None:
        words = f"Keep the present value, {now.value}: it does best on left-out training rows."
    else:
        choice = "is the best of these values" if now.validation_loss < best.validation_loss else "does best"
        words = (
            f"{best.value} {choice} on left-out training rows. On the test rows, its {sweep.measure} is "
            f"{_gap(best.change, f'that of the present value, {now.value}')}."
        )
    lower = [(p.behind_best, p) for p in sweep.points if p.behind_best and p.behind_best.value < 0]
    if lower:
        gap, lowest = min(lower, key=lambda pair: pair[0].value)
        words += f" The test rows choose nothing, but there {lowest.value} is {_gap(gap, str(best.value))}."
    return words


def _gap(change: Estimate, other: str) -> str:
    interval = span((change.low, change.high), percent)
    return f"{lower_or_higher(change.value)} ({interval}) than {other}, which is {change.chance}"
