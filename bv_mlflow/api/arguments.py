"""From a public function's arguments to its options."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..options import Options, refuse_unknown

Names = str | Iterable[str]
Scoring = str | Callable[..., Any] | Iterable[str | Callable[..., Any]] | None
FilePath = str | os.PathLike[str]


def options_from(arguments: Mapping[str, Any]) -> Options:
    """`arguments` are the function's `locals()`. Its `**unknown` catches misspelt names, to suggest the right one."""
    refuse_unknown(arguments["unknown"], arguments.keys() - {"unknown"})
    return Options.parse(arguments)
