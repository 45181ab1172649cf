"""Checking a target against the classes that a model was trained on."""

import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..errors import BadInput, listing
from .names import fold

YES_OR_NO = {"yes", "no", "y", "n", "true", "false", "t", "f", "1", "0"}

log = logging.getLogger(__name__)


def check_labels(target: pd.Series, classes: Sequence[Any], source: str, warn: bool) -> None:
    """A new class is no fault, since data may gain one after a model was trained. An old one respelt is."""
    is_known = target.isin(classes)
    if not is_known.any():
        raise BadInput(
            f"The model predicts {listing(classes, 5)}, but the target {target.name!r} holds "
            f"{listing(target.unique(), 5)}. Give --target, with the labels that it was trained on."
        )
    if not (unknown := list(target[~is_known].unique())):
        return
    found = f"The model predicts {listing(classes, 5)}, but the target {target.name!r} of {source} also holds"
    if respelt := [label for label in unknown if isinstance(label, str) and _is_respelt(label, classes)]:
        raise BadInput(
            f"{found} {listing(respelt, 5)}, first in data row {target.isin(respelt).idxmax() + 1:,}. "
            "Write each class as it was written in training."
        )
    if warn:
        log.warning("%s %s, which it has never seen. Each counts as a class of its own.", found, listing(unknown, 5))


def _is_respelt(label: str, classes: Sequence[Any]) -> bool:
    word, known = _bare(label), set(map(_bare, classes))
    is_short_for_one = word.isalpha() and len(word) <= 3 and any(name.startswith(word) for name in known)
    return is_short_for_one or {word, *known} <= YES_OR_NO or word in known


def _bare(label: Any) -> str:
    return fold(label).strip(".'\" ")
