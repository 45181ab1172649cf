"""The plots. Colours are Okabe and Ito's, and differ in lightness too, for colour-blind readers."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import BadInput, nearest
from ..values import number

if TYPE_CHECKING:
    from ..results.comparison import Comparison
    from ..results.decomposition import Decomposition
    from ..results.diagnosis import Diagnosis, Profile
    from ..results.sweep import Sweep

BIAS, VARIANCE, NOISE, INK = "#0072B2", "#E69F00", "#D0D4DA", "#22272E"
SIZE = (6, 3.2)
SIZES = {"terms": (6, 1.8), "diagnosis": (6, 1.8), "regions": (12, 4.2)}
FONT = 9


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT)
    return ax


def _plain(text: object, most: int = 24) -> str:
    """Users' text: no mathematics between dollar signs."""
    text = " ".join(str(text).split())
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")


def _legend(ax: Axes) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize=FONT,
        borderaxespad=0.2,
        handlelength=1.4,
    )


def terms(result: "Decomposition", ax: Axes | None = None, floor: float | None = None) -> Axes:
    ax = _axes(ax)
    names = ("expected_loss", "bias_squared", "variance")
    values = np.array([getattr(result, name) for name in names])
    ax.barh(range(3), values, 0.62, color=[INK, BIAS, VARIANCE])
    if floor is not None:
        ax.barh(1, floor, 0.62, color=NOISE, label="noise floor")
        ax.barh(1, 0, color=BIAS, label="removable bias²")
        _legend(ax)
    ends = np.array([result.intervals[name] for name in names]).T
    ax.errorbar(values, range(3), xerr=np.abs(ends - values), fmt="none", ecolor="#777F89", capsize=3, lw=1.2)
    ax.set_yticks(range(3), ["expected loss", result.bias_label, "variance"])
    ax.set_ylim(2.5, -0.5)
    ax.set_xlim(left=0)
    return ax


def diagnosis(result: "Diagnosis", ax: Axes | None = None) -> Axes:
    floor_is_inside = result.disjoint is None and result.decomposition.noise is None
    return terms(result.decomposition, ax, result.noise_floor if floor_is_inside else None)


def _curves(ax: Axes, x: Sequence[float], points: Sequence[object], bias_label: str) -> None:
    lines = (
        ("expected_loss", "expected loss", INK, "o"),
        ("bias_squared", bias_label, BIAS, "s"),
        ("variance", "variance", VARIANCE, "^"),
    )
    for term, label, colour, marker in lines:
        ax.plot(x, [getattr(point, term) for point in points], marker=marker, color=colour, label=label, clip_on=False)
    ax.set_ylim(bottom=0)


def learning_curve(result: "Decomposition", ax: Axes | None = None) -> Axes:
    if not result.learning_curve:
        raise BadInput("Only disjoint splits give a learning curve. Use the default resampler.")
    ax, rows = _axes(ax), [point.rows for point in result.learning_curve]
    _curves(ax, rows, result.learning_curve, result.bias_label)
    ax.set_xticks(rows, [f"{count:,}" for count in rows])
    ax.set_xlabel("training rows", fontsize=FONT)
    _legend(ax)
    return ax


def trade_off(sweep: "Sweep", ax: Axes | None = None) -> Axes:
    ax, results = _axes(ax), [point.decomposition for point in sweep.points]
    x = range(len(results))
    _curves(ax, x, results, results[0].bias_label)
    low, high = zip(*(result.intervals["expected_loss"] for result in results), strict=True)
    ax.fill_between(x, low, high, color=INK, alpha=0.08, lw=0)
    ax.set_ylim(0, 1.05 * max(high) or 1)
    ax.axvline([point is sweep.best for point in sweep.points].index(True), color=INK, ls=":", label="best")
    ax.set_xticks(x, [_plain(point.value, 10) for point in sweep.points])
    ax.set_xlabel(_plain(sweep.parameter, 60), fontsize=FONT)
    _legend(ax)
    return ax


def _stacked(ax: Axes, labels: Sequence[str], points: Sequence[object], bias_label: str) -> None:
    bias, variance = ([getattr(point, term) for point in points] for term in ("bias_squared", "variance"))
    ax.barh(range(len(labels)), bias, 0.7, color=BIAS, label=bias_label)
    ax.barh(range(len(labels)), variance, 0.7, left=bias, color=VARIANCE, label="variance")
    ax.set_yticks(range(len(labels)), labels)
    ax.invert_yaxis()


def comparison(result: "Comparison", ax: Axes | None = None) -> Axes:
    ax, results = _axes(ax), [entry.analysis.diagnosis.basis for entry in result.entries]
    _stacked(ax, [_plain(entry.label) for entry in result.entries], results, results[0].bias_label)
    for at, each in enumerate(results):
        ax.annotate(
            number(each.expected_loss),
            (each.bias_squared + each.variance, at),
            (4, 0),
            textcoords="offset points",
            va="center",
            fontsize=FONT,
        )
    ax.margins(x=0.1)
    _legend(ax)
    return ax


def _profile(profile: "Profile", bias_label: str, ax: Axes) -> None:
    labels = [("▶ " if region.stands_out else "") + _plain(region.label, 20) for region in profile.regions]
    _stacked(ax, labels, profile.regions, bias_label)
    ax.set_title(_plain(profile.column, 36), fontsize=FONT + 1, loc="left", fontweight="bold", y=1)
    ax.locator_params(axis="x", nbins=3)


def regions_of(result: "Diagnosis", column: str | None, ax: Axes | None = None) -> Axes:
    profiles = {profile.column: profile for profile in (*result.slices, *result.features)}
    if (column := column or next(iter(profiles), None)) not in profiles:
        raise BadInput(f"There are no regions for {column!r}: name it in `slices`. {nearest(column, profiles)}")
    _profile(profiles[column], result.basis.bias_label, ax := _axes(ax))
    ax.legend(frameon=False, fontsize=FONT)
    return ax


def regions(result: "Diagnosis", figure: Figure) -> None:
    rows = math.ceil(len(result.features) / 3)
    figure.set_figheight(2.1 * rows + 0.3)
    figure.set_layout_engine("none")  # fitting six panels to their labels takes longer than drawing them
    figure.subplots_adjust(0.12, 0.14 / rows, 0.99, 1 - 0.24 / rows, 0.6, 0.45)
    longest = max(region.bias_squared + region.variance for profile in result.features for region in profile.regions)
    for at, profile in enumerate(result.features, 1):
        _profile(profile, result.basis.bias_label, ax := _axes(figure.add_subplot(rows, 3, at)))
        ax.set_xlim(0, 1.05 * longest or 1)
    figure.legend(*ax.get_legend_handles_labels(), loc="upper right", ncols=2, frameon=False, fontsize=FONT)
