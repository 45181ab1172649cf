"""Reports as Markdown."""

import re
from collections.abc import Iterator

from ..values import capital
from .document import Block, Bullets, Cell, Code, Document, Table, Text, as_cell

_SPECIAL = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_+|_+(?![^\W_])|^[-+=]")


def escape(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _SPECIAL.sub(lambda match: "".join(f"\\{character}" for character in match[0]), text)


def markdown(document: Document) -> str:
    """For a pull request, so without charts, and with the detail folded away."""
    badge = f"**{capital(document.badge.text)}.** " if document.badge else ""
    parts = [f"## {escape(document.title)}", badge + escape(document.lead), escape(document.subtitle)]
    for brief in (True, False):
        sections = [
            (section.title, [text for block in section.blocks for text in _block(block)])
            for section in document.sections
            if section.brief == brief
        ]
        body = [part for title, texts in sections if texts for part in (f"### {escape(title)}", *texts)]
        parts += body if brief or not body else ["<details><summary>More</summary>", *body, "</details>"]
    return "\n\n".join(parts) + "\n"


def _cell(given: str | Cell, form: str = "{} ({})", bold: bool = False) -> str:
    cell = as_cell(given)
    text = f"[{escape(cell.text)}]({cell.link})" if cell.link else escape(cell.text)
    text = f"**{text}**" if bold and text else text
    return form.format(text, escape(cell.note)) if cell.note else text


def _block(block: Block) -> Iterator[str]:
    if isinstance(block, Text):
        yield escape(block.text)
    elif isinstance(block, Bullets):
        yield "\n".join(
            f"{f'{at}.' if block.numbered else '-'} {_cell(item, '{}: {}')}" for at, item in enumerate(block.items, 1)
        )
    elif isinstance(block, Code):
        fence = "`" * max(3, block.source.count("`") + 1)
        yield f"{fence}{block.language}\n{block.source}\n{fence}"
    elif isinstance(block, Table):
        rows = [[_cell(cell, bold=at in block.marked) for cell in row] for at, row in enumerate(block.rows)]
        rule = ["--:" if column in block.numeric else "---" for column in range(len(block.header))]
        yield "\n".join(f"| {' | '.join(row)} |" for row in (list(map(escape, block.header)), rule, *rows))
