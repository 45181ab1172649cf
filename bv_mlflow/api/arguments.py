"""From a public function's arguments to its options."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..errors import BadInput
from ..options import DECLARED, Options, refuse_unknown

Names = str | Iterable[str]
Scoring = str | Callable[..., Any] | Iterable[str | Callable[..., Any]] | None
FilePath = str | os.PathLike[str]


def options_from(arguments: Mapping[str, Any]) -> Options:
    """`arguments` are the function's `locals()`. Its `**unknown` catches misspelt names, to suggest the right one."""
    refuse_unknown(arguments["unknown"], arguments.keys() - {"unknown"})
    options = Options.parse(arguments)
    _refuse_idle(options, has_test_rows=any(arguments.get(name) is not None for name in ("X_test", "test_data")))
    return options


def _refuse_idle(options: Options, has_test_rows: bool) -> None:
    """An option that another one overrules would be ignored in silence."""
    estimate = options.estimate
    if has_test_rows and options.table.test_size != DECLARED["test_size"].default:
        raise BadInput("test_size has no effect where the test rows are given. Leave one of the two out.")
    has_fixed_splits = estimate.n_resamples and isinstance(estimate.resampler, str) and estimate.resampler == "disjoint"
    if has_fixed_splits and estimate.precision != DECLARED["precision"].default:
        raise BadInput("precision has no effect where n_resamples sets the number of splits. Leave one of the two out.")
