"""Charts on matplotlib's axes. Colours are Okabe and Ito's, and differ in lightness too, for colour-blind readers."""

import io
import textwrap
import warnings
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .shapes import Bars, Plot

COLOURS = {"loss": "#22272E", "bias": "#0072B2", "variance": "#E69F00", "noise": "#C4C9D0"}
MARKERS = {"loss": "o", "bias": "s", "variance": "^", "noise": "o"}
LINES = {"solid": "-", "dashed": "--", "none": ""}
SIZE, DOTS_PER_INCH, FONT = (6, 3.2), 130, 9


def png(chart: Bars | Plot) -> bytes:
    """Without pyplot, whose global state is the caller's."""
    content = io.BytesIO()
    with style.context("default"), warnings.catch_warnings(action="ignore"):  # glyphs that the font lacks
        size = (SIZE[0], 0.8 + 0.4 * len(chart.bars)) if isinstance(chart, Bars) else SIZE
        figure = Figure(size, dpi=DOTS_PER_INCH, layout="tight")
        draw(chart, figure.add_subplot())
        figure.savefig(content, format="png", pil_kwargs={"compress_level": 3})
    return content.getvalue()


def draw(chart: Bars | Plot, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT)
    if isinstance(chart, Bars):
        _bars(chart, ax)
    else:
        _plot(chart, ax)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=FONT, borderaxespad=0.2)
    return ax


def _plain(text: str, width: int = 70) -> str:
    """Users' text: no mathematics between dollar signs."""
    return textwrap.fill(text, width).replace("$", r"\$")


def _bars(chart: Bars, ax: Axes) -> None:
    for at, bar in enumerate(chart.bars):
        left, legend = 0.0, dict(chart.legend) if bar.parts.keys() == chart.legend.keys() else {}
        for role, value in bar.parts.items():
            is_listed = legend.get(role) in ax.get_legend_handles_labels()[1]
            ax.barh(at, value, 0.65, left, color=COLOURS[role], label=None if is_listed else legend.get(role))
            left += value
        if bar.interval:
            ax.plot(bar.interval, (at, at), marker="|", color="#777F89", lw=1.2)
    ax.set_yticks(range(len(chart.bars)), [("▶ " if bar.marked else "") + _plain(bar.label, 34) for bar in chart.bars])
    ax.set(xlim=(0, 1.03 * chart.longest), ylim=(len(chart.bars) - 0.5, -0.5))
    ax.set_title(_plain(chart.title, 36), fontsize=FONT + 1, loc="left", fontweight="bold")


def _plot(chart: Plot, ax: Axes) -> None:
    for series in chart.series:
        look: dict[str, Any] = {
            "color": COLOURS[series.role],
            "marker": MARKERS[series.role],
            "ls": LINES[series.line],
            "ms": 4,
        }
        ax.plot(*zip(*series.points, strict=True), label=series.label, clip_on=False, **look)
    for mark in chart.marks:
        if mark.y is None:
            ax.axvline(mark.x, color=COLOURS["loss"], ls=":", lw=1)
        place = (mark.x, chart.y.high if mark.y is None else mark.y)
        ax.annotate(_plain(mark.label), place, (4, -10), textcoords="offset points", fontsize=FONT)
    for axis, drawn in ((chart.x, ax.xaxis), (chart.y, ax.yaxis)):
        letter = drawn.axis_name  # type: ignore[attr-defined]
        ax.set(**{f"{letter}scale": "log" if axis.is_log else "linear", f"{letter}lim": (axis.low, axis.high)})
        drawn.set_ticks([value for value, _ in axis.ticks], [_plain(label) for _, label in axis.ticks])
        drawn.set_ticks([], minor=True)
        drawn.set_label_text(_plain(axis.title), fontsize=FONT)
