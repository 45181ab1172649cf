"""The function that looks back over a model's versions."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..results.history import History


def history(model_name: str) -> History:
    """Show all the versions of a model, from stored results alone, and log that page to MLflow.

    Parameters
    ----------
    model_name : str
        The name of the registered model.

    Returns
    -------
    History
        Each version's loss, terms, verdict and gate decisions, and the test sets that they were measured on.

    Examples
    --------
    >>> [version.figures for version in history("churn").versions]  # doctest: +SKIP
    """
    from ..steps.history import history

    return history(model_name)
