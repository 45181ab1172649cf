"""A report before it has a format. All text here is plain: each format escapes it in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..results.record import Estimate
from ..values import number, percent
from .shapes import Bars, Plot

Tone = Literal["", "good", "bad", "doubt"]
"""Only a gate's outcomes have one, so that each colour has one meaning."""


@dataclass(frozen=True)
class Cell:
    """A few words, with lesser ones under them."""

    text: str
    note: str = ""
    link: str | None = None
    tone: Tone = ""


@dataclass(frozen=True)
class Text:
    text: str
    minor: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str | Cell]
    numbered: bool = False


@dataclass(frozen=True)
class Code:
    source: str
    language: str = "python"


@dataclass(frozen=True)
class Table:
    """Four columns at most fit on a phone."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    numeric: Sequence[int] = ()
    """Columns to align right."""
    marked: Sequence[int] = ()
    """Rows to draw the eye to."""


Block = Text | Bullets | Code | Table | Bars | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    brief: bool = False
    """Whether a terminal and a notebook show it too."""
    half: bool = False
    folded: bool = False


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str = ""
    badge: Cell | None = None
    lead: str = ""
    sections: Sequence[Section] = field(default_factory=list)
    url: str | None = None

    @property
    def charts(self) -> list[Bars | Plot]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Bars | Plot)]


def as_cell(given: str | Cell) -> Cell:
    return given if isinstance(given, Cell) else Cell(given)


def span(interval: Sequence[float], show: Callable[[float], str] = number) -> str:
    return " to ".join(map(show, interval))


def with_interval(estimate: Estimate | None, show: Callable[[float], str] = percent) -> Cell:
    return Cell(show(estimate.value), span((estimate.low, estimate.high), show)) if estimate else Cell("")


def first_and_rest(title: str, table: Table, most: int, before: Sequence[Block] = ()) -> list[Section]:
    """A long table's first rows, and the others folded away."""
    first = Section(title, [*before, Table(table.header, table.rows[:most], table.numeric, table.marked)], brief=True)
    rest = Table(table.header, table.rows[most:], table.numeric, [at - most for at in table.marked])
    return [first, Section(f"The other {len(rest.rows):,}", [rest], folded=True)] if rest.rows else [first]
