"""A report before it has a format. All text here is plain: each format escapes it in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..values import number


@dataclass(frozen=True)
class Text:
    text: str
    minor: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Code:
    source: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    """Columns to align right."""
    marked: Sequence[int] = ()
    """Rows to draw the eye to."""


@dataclass(frozen=True)
class Plot:
    name: str
    description: str
    draw: Callable[[], bytes]
    """Gives a PNG."""


Block = Text | Bullets | Code | Table | Plot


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
    badges: Sequence[str] = ()
    lead: str = ""
    sections: Sequence[Section] = field(default_factory=list)
    url: str | None = None

    @property
    def plots(self) -> list[Plot]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Plot)]


def span(interval: Sequence[float], show: Callable[[float], str] = number) -> str:
    return " to ".join(map(show, interval))
