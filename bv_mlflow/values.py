"""Values from text, as MLflow stores them and people type them, and numbers as text."""

import ast
import json
import math
import re
from datetime import UTC, datetime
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


def share(part: float) -> str:
    return f"{part:z.0%}" if abs(part) >= 0.0995 or abs(part) < 0.0005 else f"{part:.1%}"


def percent(relative: float) -> str:
    """With a sign, and with a decimal where it is small."""
    return ("−" if relative <= -0.0005 else "+") + share(abs(relative))


def lower_or_higher(relative: float) -> str:
    return f"{share(abs(relative))} {'lower' if relative < 0 else 'higher'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: object, most: int) -> str:
    """Names that are alike differ at their end more often than in their middle."""
    text, head = " ".join(str(text).split()), (most - 1) // 2
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def day(time_ms: int) -> str:
    return f"{datetime.fromtimestamp(time_ms / 1000, UTC):%Y-%m-%d}"
