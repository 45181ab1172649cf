"""Hyperparameters by name and as text, with their secrets masked."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ..errors import BadInput, listing, nearest, redact
from .parts import is_estimator

MASK = "[masked]"
LONGEST_TEXT = 1000
SHORTEST_SECRET = 6
"""Shorter values are masked under their own name, but not searched for in other text."""
SECRET_WORDS = {"password", "passwd", "passphrase", "pwd", "secret", "credential", "credentials", "apikey"}
SECRET_LAST_WORDS = {"key", "keys", "token", "auth", "authorization", "cookie", "dsn", "sas", "webhook"}
"""As last words only: token_pattern and key_column hold no secret."""

_HOLDS_MODELS = re.compile(r"(^|__)(steps|transformers|transformer_list|estimators)$")
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]+)['"]?\s*[=:]\s*(?=b?'([^']+)'|b?"([^"]+)"|([^\s'",;&(){}\[\]]+))""")
_KNOWN_FORMS = re.compile(
    r"(?:Bearer|Basic) ([\w.~+/=-]{8,})|://[^/\s:]*:(\S+)@|\b((?:sk-|ghp_|hf_|xox.-|AKIA)[\w-]{12,})"
)


def is_secret(name: object) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name).rpartition("__")[2])
    words = [word.lower() for word in words] or [""]
    return words[-1] in SECRET_LAST_WORDS or not SECRET_WORDS.isdisjoint(words)


def secrets_in_text(text: str) -> set[str]:
    """Values that are assigned to a secret's name, as in a dict, a repr or a DSN, or that have a secret's form."""
    assigned = ("".join(values) for name, *values in _ASSIGNMENT.findall(text) if is_secret(name))
    formed = ("".join(groups) for groups in _KNOWN_FORMS.findall(text))
    return {*assigned, *formed} - {"None", "True", "False"}


def secrets_in(params: Mapping[Any, Any]) -> set[str]:
    found = set()
    for name, value in params.items():
        if isinstance(value, Mapping):
            found |= secrets_in(value)
        if is_secret(name):
            found |= set(_strings_in(value))
        if not is_estimator(value) and not _HOLDS_MODELS.search(str(name)):
            found |= secrets_in_text(str(value))
    return found


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, (str, bytes)):
        yield os.fsdecode(value)
    elif isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings_in(item)


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    known = {secret for secret in secrets if len(secret) >= SHORTEST_SECRET}
    text = redact(text)
    for secret in sorted(known | secrets_in_text(text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def show(name: str, value: Any, secrets: Iterable[str] = ()) -> str:
    if is_estimator(value):
        return type(value).__name__
    if is_secret(name) and value is not None and not isinstance(value, bool):
        return MASK
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
    return masked(text, {*secrets, *secrets_in({name: value})})[:LONGEST_TEXT]


def hyperparameters_of(estimator: Any, secrets: Iterable[str]) -> dict[str, str]:
    params = estimator.get_params(deep=True)
    shown = {name: show(name, value, secrets) for name, value in params.items() if not _HOLDS_MODELS.search(name)}
    return {"class": type(estimator).__name__, **shown}


def full_name(name: str, known: Collection[str]) -> str:
    """Inside a Pipeline, the last part of a name is enough where it is unique."""
    matches = [name] if name in known else [full for full in known if full.endswith(f"__{name}")]
    if len(matches) != 1:
        hint = f"Choose from: {listing(matches)}." if matches else nearest(name, known)
        raise BadInput(f"{name!r} names no single hyperparameter of this model. {hint}")
    return matches[0]
