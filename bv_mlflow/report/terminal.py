"""The brief sections of a report, in a terminal."""

import io
import re
from typing import Any

from rich import box, console, table, text

from ..values import capital
from .document import Block, Bullets, Cell, Code, Table, Text, as_cell
from .reports import document_of

COLOURS = {"": "", "good": "green", "bad": "red", "doubt": "magenta"}
WIDTH_OFF_TERMINAL = 120


def show(result: Any, out: console.Console | None = None) -> None:
    out = out or console.Console()
    if not out.is_terminal:
        out.width = WIDTH_OFF_TERMINAL
    document = document_of(result)
    out.print(_plain(document.title, "bold"), _plain(document.subtitle, "dim"), sep="\n", soft_wrap=True)
    if document.lead:
        badge = document.badge and _plain(f"{capital(document.badge.text)}. ", f"bold {COLOURS[document.badge.tone]}")
        out.print(text.Text.assemble("\n", badge or "", _plain(document.lead)), soft_wrap=True)
    for section in (section for section in document.sections if section.brief):
        out.print()
        if section.title:
            out.print(_plain(section.title, "bold"))
        for block in section.blocks:
            _print(block, out)
    if document.url:
        out.print(_plain(f"\nReport: {document.url}"), soft_wrap=True)


def as_text(result: Any) -> str:
    buffer = io.StringIO()
    show(result, console.Console(file=buffer, force_terminal=False, force_jupyter=False))
    return buffer.getvalue().rstrip()


def _plain(words: str, style: str = "") -> text.Text:
    """Neither rich's markup nor a terminal's escape codes."""
    return text.Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", words), style)


def _cell(given: str | Cell, form: str = " ({})") -> text.Text:
    cell = as_cell(given)
    return _plain(cell.text, COLOURS[cell.tone]) + _plain(cell.note and form.format(cell.note))


def _print(block: Block, out: console.Console) -> None:
    if isinstance(block, Text):
        out.print(_plain(f"  {block.text}", "dim" if block.minor else ""), soft_wrap=True)
    elif isinstance(block, Bullets):
        for at, item in enumerate(block.items, 1):
            out.print(f"  {f'{at}.' if block.numbered else '-'}", _cell(item, ": {}"), soft_wrap=True, highlight=False)
    elif isinstance(block, Code):
        for line in block.source.splitlines():
            out.print(_plain(f"    {line}"), soft_wrap=True)
    elif isinstance(block, Table):
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 2), header_style="dim")
        for column, name in enumerate(block.header):
            grid.add_column(_plain(name), justify="right" if column in block.numeric else "left", overflow="fold")
        for at, row in enumerate(block.rows):
            grid.add_row(*map(_cell, row), style="bold" if at in block.marked else "")
        out.print(grid)
