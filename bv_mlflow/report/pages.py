"""Reports as HTML, and the files in which a report is stored."""

from functools import cache
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from .document import Document, as_cell
from .markdown import markdown
from .reports import document_of


def pages(result: Any, markdown_name: str) -> dict[str, bytes]:
    document = document_of(result)
    return {"report.html": _html(document, whole=True).encode(), markdown_name: markdown(document).encode()}


def images(result: Any) -> dict[str, bytes]:
    """MLflow can show these side by side for several runs."""
    from .plots import png

    return {f"{chart.file}.png": png(chart) for chart in document_of(result).charts if chart.file}


def files(result: Any, markdown_name: str) -> dict[str, bytes]:
    return pages(result, markdown_name) | images(result)


def notebook(result: Any) -> str:
    return _html(document_of(result), whole=False)


def _html(document: Document, whole: bool) -> str:
    return _template().render(document=document, whole=whole)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"kind": lambda block: type(block).__name__, "as_cell": as_cell, "pairwise": pairwise}
    return environment.get_template("report.html")
