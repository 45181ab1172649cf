"""Reports as HTML, and the files in which a report is stored."""

from functools import cache
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ..results.formats import ReadFile
from .document import Document, as_cell
from .markdown import markdown
from .reports import document_of
from .shapes import Bars, Plot


def pages(result: Any, markdown_name: str) -> dict[str, bytes]:
    document = document_of(result)
    return {"report.html": _html(document, whole=True).encode(), markdown_name: markdown(document).encode()}


def images(result: Any, drawn_before: ReadFile) -> dict[str, bytes]:
    """MLflow can show these side by side for several runs. Loading matplotlib takes longer than a reused analysis."""

    def png(chart: Bars | Plot) -> bytes:
        from . import plots

        return plots.png(chart)

    charts = {f"{chart.file}.png": chart for chart in document_of(result).charts if chart.file}
    return {name: drawn_before(name) or png(chart) for name, chart in charts.items()}


def files(result: Any, markdown_name: str, drawn_before: ReadFile = lambda name: None) -> dict[str, bytes]:
    return pages(result, markdown_name) | images(result, drawn_before)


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
