"""Values from text, as MLflow stores them and people type them, and numbers as text."""

import ast
import json
import math
import re
from typing import Any

from .errors import BadInput

_WORDS = {"true": True, "false": False, "null": None, "none": None, "nan": math.nan, "inf": math.inf}


def literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return _WORDS.get(text.strip().lower(), text.strip())


def _items(text: str) -> list[str]:
    """Split at the commas that are not inside brackets."""
    return [item for item in re.split(r",(?![^(\[{]*[)\]}])", text) if item.strip()]


def literals(text: str) -> list[Any]:
    return [literal(item) for item in _items(text)]


def assignments(text: str) -> dict[str, Any]:
    """`a=1,b=(2, 3)`, or a JSON object."""
    try:
        if text.lstrip().startswith("{"):
            return json.loads(text)
        return {name.strip(): literal(value) for name, value in (item.split("=", 1) for item in _items(text))}
    except ValueError:
        raise BadInput(
            f"{text!r} is neither NAME=VALUE,NAME=VALUE nor a JSON object. Write it as one of those."
        ) from None


def number(value: float | None) -> str:
    if value is None:
        return ""
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:z.3g}").replace("-", "−")


def percent(change: float, sign: str = "%", digits: int = 0) -> str:
    return f"{100 * change:+z.{digits}f}{sign}".replace("-", "−")
