"""What the charts of each result show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import BadInput
from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis, Profile
from ..results.sweep import Sweep
from ..values import capital, number
from .shapes import Axis, Bar, Bars, Mark, Plot, Role, Series

ROLES: dict[str, Role] = {"expected_loss": "loss", "bias_squared": "bias", "variance": "variance"}


def term_labels(result: Decomposition) -> dict[str, str]:
    return dict(zip(ROLES, (result.loss_title, result.bias_label, "variance"), strict=True))


def terms(result: Decomposition) -> Bars:
    bars = [
        Bar(capital(label), {ROLES[term]: getattr(result, term)}, number(getattr(result, term)), result.intervals[term])
        for term, label in term_labels(result).items()
    ]
    return Bars("The terms of the loss", bars, {}, file="decomposition")


def terms_with_floor(diagnosis: Diagnosis) -> Bars:
    chart, result = terms(diagnosis.basis), diagnosis.basis
    if result.noise is not None:
        return chart
    loss, bias, variance = chart.bars
    bias = replace(
        bias, parts={"noise": result.bias_squared - diagnosis.bias_above_floor, "bias": diagnosis.bias_above_floor}
    )
    legend: dict[Role, str] = {"noise": "noise floor", "bias": f"removable {result.bias_name}"}
    return replace(chart, bars=[loss, bias, variance], legend=legend)


def stacked(title: str, labels: Sequence[str], points: Sequence[Any], like: Decomposition) -> Bars:
    """Each point has a `bias_squared` and a `variance`."""
    bars = [
        Bar(label, {"bias": p.bias_squared, "variance": p.variance}, number(p.bias_squared + p.variance))
        for label, p in zip(labels, points, strict=True)
    ]
    return Bars(title, bars, {"bias": like.bias_label, "variance": "variance"})


def regions(profile: Profile, result: Decomposition) -> Bars:
    chart = stacked(profile.column, [region.label for region in profile.regions], profile.regions, result)
    bars = [replace(bar, marked=bool(r.stands_out)) for bar, r in zip(chart.bars, profile.regions, strict=True)]
    return replace(chart, bars=bars)


def curves(title: str, x: Axis, points: dict[float, Any], labels: dict[str, str]) -> Plot:
    """The loss and both terms, of points by their position."""
    series = [
        Series(ROLES[term], label, [(at, getattr(point, term)) for at, point in points.items()])
        for term, label in labels.items()
    ]
    return Plot(title, x, Axis.from_zero("", [y for each in series for _, y in each.points]), series)


def learning_curve(result: Decomposition) -> Plot:
    if not result.learning_curve:
        raise BadInput("Only disjoint splits give a learning curve. Use the default resampler.")
    points: dict[float, Any] = {point.rows: point for point in result.learning_curve}
    x = Axis("training rows", 0.85 * min(points), 1.05 * max(points), [(rows, f"{rows:,}") for rows in points])
    return replace(curves("Both terms against training rows", x, points, term_labels(result)), file="learning_curve")


def trade_off(sweep: Sweep) -> Plot:
    points, values = sweep.with_present, [point.value for point in sweep.with_present]
    results: dict[float, Any] = {at: point.decomposition for at, point in enumerate(points)}
    chart = curves(
        "Both terms along the hyperparameter", Axis.of_labels(sweep.parameter, values), results, term_labels(results[0])
    )
    if sweep.measure == results[0].loss_title:
        losses = [point.validation_loss for point in points]
        chosen_by = Series("loss", "on left-out training rows", list(enumerate(losses)), "dashed")
        chart = replace(chart, series=[*chart.series, chosen_by], y=Axis.from_zero("", [chart.y.high / 1.05, *losses]))
    marks = {values.index(point.value): Mark(label, values.index(point.value))
             for label, point in (("present", sweep.present), ("chosen", sweep.best)) if point}  # fmt: skip
    return replace(chart, marks=list(marks.values()), file="trade_off")
