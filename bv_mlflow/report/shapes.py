"""The two kinds of chart, which a page draws as HTML and `plots` draws with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from ..values import number, shortened

Role = Literal["loss", "bias", "variance", "noise"]
"""What a colour means. It means the same in every chart."""
MOST_TICKS = 6
LETTERS_ON_AN_AXIS = 42
LOG_SCALE_FROM = 20


@dataclass(frozen=True)
class Bar:
    label: str
    parts: dict[Role, float]
    figure: str
    interval: tuple[float, float] | None = None
    marked: bool = False


@dataclass(frozen=True)
class Bars:
    title: str
    bars: Sequence[Bar]
    legend: dict[Role, str]
    file: str = ""
    """The name under which it is also stored as an image."""

    @property
    def longest(self) -> float:
        return max(max(sum(bar.parts.values()), *(bar.interval or (0,))) for bar in self.bars) or 1


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    is_log: bool = False

    def percent(self, value: float) -> float:
        """How far along it a value lies."""
        low, value, high = (math.log(x) if self.is_log else x for x in (self.low, value, self.high))
        return round(100 * (value - low) / (high - low), 2)

    @classmethod
    def from_zero(cls, title: str, values: Sequence[float]) -> Self:
        return cls._linear(title, 0, 1.05 * max(values) or 1)

    @classmethod
    def around(cls, title: str, values: Sequence[float]) -> Self:
        low, high = min(values), max(values)
        if low > 0 and high > LOG_SCALE_FROM * low:
            powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
            ticks = [(10.0**power, number(10.0**power)) for power in powers[:: math.ceil(len(powers) / MOST_TICKS)]]
            return cls(f"{title}, on a log scale", low / 1.3, high * 1.3, ticks, is_log=True)
        margin = 0.06 * max(high - low, 0.05 * high) or 1
        return cls._linear(title, max(low - margin, 0), high + margin)

    @classmethod
    def of_labels(cls, title: str, labels: Sequence[object]) -> Self:
        """For points at 0, 1, 2 and so on. Labels that would become alike are numbered instead."""
        shown = range(0, len(labels), math.ceil(len(labels) / MOST_TICKS))
        texts = [shortened(labels[at], LETTERS_ON_AN_AXIS // len(shown)) for at in shown]
        if len(set(texts)) < len(texts):
            texts = [f"#{at + 1}" for at in shown]
        return cls(title, -0.4, len(labels) - 0.6, list(zip(shown, texts, strict=True)))

    @classmethod
    def _linear(cls, title: str, low: float, high: float) -> Self:
        unit = 10 ** math.floor(math.log10((high - low) / 5))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= high - low)
        values = [step * at for at in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return cls(title, low, high, [(value, number(value)) for value in values])


@dataclass(frozen=True)
class Series:
    role: Role
    label: str
    points: Sequence[tuple[float, float]]
    line: Literal["solid", "dashed", "none"] = "solid"


@dataclass(frozen=True)
class Mark:
    """A ring round a point, or without `y` a line across the plot."""

    label: str
    x: float
    y: float | None = None


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    marks: Sequence[Mark] = ()
    file: str = ""
