"""Reports as HTML and Markdown."""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ..values import number
from .decisions import reason_for
from .document import Block, Bullets, Code, Document, Table, Text
from .reports import document_of

if TYPE_CHECKING:
    from ..results.analysis import Analysis

_MARKDOWN = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_+|_+(?![^\W_])|^[-+=]")


def files(result: Any, markdown_name: str) -> dict[str, bytes]:
    document = document_of(result)
    images = {plot.name: plot.draw() for plot in document.plots}
    page = _html(document, images, whole=True)
    return {"report.html": page.encode(), markdown_name: markdown(document).encode()} | {
        f"{n}.png": png for n, png in images.items()
    }


def notebook(result: Any) -> str:
    document = document_of(result)
    return _html(document, {plot.name: plot.draw() for plot in document.plots[:1]}, whole=False)


def one_line(analysis: "Analysis") -> str:
    result = analysis.diagnosis.decomposition
    return (
        f"**{analysis.verdict}**. Expected loss {number(result.expected_loss)}: {result.bias_label} "
        f"{number(result.bias_squared)}, variance {number(result.variance)}."
    )


def gate_line(analysis: "Analysis") -> str:
    if analysis.gate is None:
        return ""
    return f"**{analysis.gate.outcome}** on the test set {analysis.pin.hash[:8]}. {escape(reason_for(analysis.gate))}"


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")


def _html(document: Document, images: Mapping[str, bytes], whole: bool) -> str:
    encoded = {name: base64.b64encode(png).decode() for name, png in images.items()}
    return _template().render(document=document, images=encoded, whole=whole, kind=lambda block: type(block).__name__)


def escape(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKDOWN.sub(lambda match: "".join(f"\\{character}" for character in match[0]), text)


def markdown(document: Document) -> str:
    """For a pull request, so without images, and with the detail folded away."""
    verdict = "".join(f"**{badge}.** " for badge in map(str.capitalize, document.badges))
    parts = [f"## {escape(document.title)}", verdict + escape(document.lead), escape(document.subtitle)]
    for brief in (True, False):
        sections = [
            (section.title, [text for block in section.blocks for text in _markdown(block)])
            for section in document.sections
            if section.brief == brief
        ]
        body = [part for title, texts in sections if texts for part in (f"### {escape(title)}", *texts)]
        parts += body if brief or not body else ["<details><summary>More</summary>", *body, "</details>"]
    return "\n\n".join(parts) + "\n"


def _markdown(block: Block) -> Iterator[str]:
    if isinstance(block, Text):
        yield escape(block.text)
    elif isinstance(block, Bullets):
        yield "\n".join(
            f"{f'{at}.' if block.numbered else '-'} {escape(item)}" for at, item in enumerate(block.items, 1)
        )
    elif isinstance(block, Code):
        fence = "`" * max(3, block.source.count("`") + 1)
        yield f"{fence}python\n{block.source}\n{fence}"
    elif isinstance(block, Table):
        rows = [
            [f"**{escape(cell)}**" if at in block.marked and cell else escape(cell) for cell in row]
            for at, row in enumerate(block.rows)
        ]
        rule = ["--:" if column in block.numeric else "---" for column in range(len(block.header))]
        yield "\n".join(f"| {' | '.join(row)} |" for row in (list(map(escape, block.header)), rule, *rows))
